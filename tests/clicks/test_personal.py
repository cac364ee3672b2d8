import numpy as np
import polars as pl
import pytest

import rankwise as rw


@pytest.mark.parametrize("as_file", [False, True])
def test_a_feature_of_the_user_is_learned_from_each_search(tmp_path, as_file):
    """Each document suits exactly half of its searches, so the mean says nothing."""
    rng, searches = np.random.default_rng(0), 1200
    session, item = np.repeat(np.arange(searches), 4), np.tile(np.arange(4), searches)
    position = rng.permuted(item.reshape(-1, 4), axis=1).ravel() + 1
    suits, quality = (session // 10 + item) % 2, item / 3
    click = rng.random(len(item)) < (0.1 + 0.5 * suits + 0.2 * quality) / position
    columns = {"session": session, "query": session % 10, "item": item, "position": position}
    log = pl.DataFrame(columns | {"click": click, "suits": suits, "quality": quality})
    log.write_csv(tmp_path / "log.csv")
    model = rw.train(tmp_path / "log.csv" if as_file else log, set={"trees": 30}, card=False)
    asked = {"query": [1] * 4, "item": list("abcd"), "suits": [0, 0, 1, 1], "quality": [0, 1, 0, 1]}
    assert model.rank(asked)[1] == list("dcba")
