import json
import logging

import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import SettingError
from tests.formats import engines
from tests.rankers.samples import planted

VECTORS = np.random.default_rng(0).normal(size=(12, 3))


def diverse(method="mmr-max", **settings):
    documents = planted(names=list("abcd"))
    items = rw.Items.from_frame({"item": documents.items.values, "vector": VECTORS})
    return rw.Diversified(rw.RankSVM(c=1), method, strength=0.4, n=4, **settings).fit(
        documents, items=items
    )


def test_opensearch_gives_the_diverse_lists(tmp_path, caplog):
    model, new = diverse(scale=3, candidates=9), planted(20, seed=1, names=list("abcd"))
    with caplog.at_level(logging.INFO, "rankwise"):
        rw.export(model, tmp_path / "m.json", to="opensearch")
    search = json.loads(caplog.messages[-1].partition(": ")[2])
    rows = [dict(zip("abcd", row, strict=True)) for row in new.values]
    scores = engines.opensearch((tmp_path / "m.json").read_text(), rows).reshape(20, 12)
    theirs = np.ravel([engines.opensearch_mmr(search, own, VECTORS) for own in scores]).tolist()
    assert theirs == model.rank(new).item.tolist() != model.model_.rank(new, 4).item.tolist()


@pytest.mark.parametrize(
    ("settings", "options", "reason"),
    [
        ({"scale": 1}, {"to": "elasticsearch"}, "never reads a model's score"),
        ({"scale": 1}, {"to": "lightgbm"}, "each document alone"),
        ({"scale": 1}, {"to": "opensearch", "engine_version": "3.2"}, "from version 3.3"),
        ({}, {"to": "opensearch"}, "--scale 1"),
        ({"method": "msd"}, {"to": "opensearch"}, "--diversity mmr-max"),
    ],
)
def test_lists_that_the_engine_cannot_make_are_refused(settings, options, reason, tmp_path):
    with pytest.raises(SettingError, match=reason):
        rw.export(diverse(**settings), tmp_path / "m.json", **options)
    assert not list(tmp_path.iterdir())
