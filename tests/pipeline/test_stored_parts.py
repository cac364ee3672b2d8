import copy
from dataclasses import replace

import pytest

import rankwise as rw
from tests.models import fitted


@pytest.mark.parametrize("field", ["histories", "items", "reading", "scorer", "fallback"])
def test_a_file_with_a_part_in_anothers_place_is_refused(tmp_path, field):
    model = copy.copy(fitted("popular"))
    stage = model.pipeline_.stage
    model.pipeline_ = replace(model.pipeline_, stage=replace(stage, **{field: stage.task}))
    model.save(tmp_path / "mine.rw")
    with pytest.raises(rw.RankwiseError, match=f"the {field} of a user-stage has the wrong type"):
        rw.load(tmp_path / "mine.rw")
