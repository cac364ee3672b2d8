import copy
from dataclasses import replace
from pathlib import Path

import pytest

import rankwise as rw
from rankwise.formats import migrations
from tests.models import fitted


@pytest.mark.parametrize("field", ["histories", "items", "reading", "scorer", "fallback"])
def test_a_file_with_a_part_in_anothers_place_is_refused(tmp_path, field):
    model = copy.copy(fitted("popular"))
    stage = model.pipeline_.stage
    model.pipeline_ = replace(model.pipeline_, stage=replace(stage, **{field: stage.task}))
    model.save(tmp_path / "mine.rw")
    with pytest.raises(rw.RankwiseError, match=f"the {field} of a user-stage has the wrong type"):
        rw.load(tmp_path / "mine.rw")


@pytest.mark.parametrize("field", ["items", "reading"])
def test_a_stage_that_a_migration_builds_is_checked_too(monkeypatch, field):
    lift = migrations.lift

    def damaged(kind, fields, **options):
        wrong = {field: fields["histories"].items} if kind == "pipeline" else {}
        return lift(kind, fields | wrong, **options)

    monkeypatch.setattr(migrations, "lift", damaged)
    with pytest.raises(rw.RankwiseError, match=f"the {field} of a pipeline has the wrong type"):
        rw.load(Path(__file__).parents[1] / "format-2/popular.rw")
