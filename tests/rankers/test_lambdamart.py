from dataclasses import replace

import lightgbm
import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.rankers.trees import Trees
from tests.rankers.samples import ndcg, planted


def dataset(documents, rows=slice(None)):
    sizes = np.diff(documents.offsets)
    return lightgbm.Dataset(documents.values[rows], documents.grade[rows], group=sizes)


@pytest.mark.parametrize(("gain", "gains"), [("linear", [0, 1, 2]), ("exponential", [0, 1, 3])])
def test_it_stops_and_scores_as_lightgbm_called_directly(gain, gains):
    train, valid, test = (planted(seed=seed) for seed in range(3))
    train.values[::5, 1] = test.values[::4, :2] = np.nan
    model = rw.LambdaMART(gain=gain, patience=10).fit(train, valid=valid)
    parameters = model.lightgbm_parameters(len(train.item)) | {"label_gain": gains}
    booster = lightgbm.train(
        parameters | {"seed": 0, "verbosity": -1, "num_threads": 1, "feature_pre_filter": False},
        dataset(train),
        1000,
        [dataset(valid, valid.order_by(np.zeros(len(valid.item))))],
        callbacks=[lightgbm.early_stopping(10, verbose=False)],
    )
    assert 1 < len(model.trees_) == booster.best_iteration < 900
    np.testing.assert_allclose(model.score(test), booster.predict(test.values), atol=1e-6)


def test_a_query_too_long_for_lightgbm_trains():
    model = rw.LambdaMART(trees=30).fit(planted(queries=1, length=10_050))
    assert ndcg(model, planted(seed=1)) > 0.75


def test_thousands_of_distinct_grades_train():
    data = planted(queries=300)
    model = rw.LambdaMART(trees=20).fit(replace(data, grade=np.exp(data.values[:, 2], dtype=float)))
    assert model.importance()["feature"][0] == "3"


def test_trees_give_lightgbms_classes_on_its_own_thresholds():
    data = planted()
    settings = {"objective": "multiclass", "num_class": 3, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(data.values, data.grade), 5)
    trees = Trees.from_lightgbm(booster)
    edges = trees.threshold[trees.is_split]
    edges = np.r_[edges, np.nextafter(edges, np.float32(9)), np.float32([0, np.nan, 1e-36])]
    rows = np.random.default_rng(0).choice(edges, (5001, 4))
    np.testing.assert_allclose(trees.predict(rows, 2), booster.predict(rows, raw_score=True))


@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("feature", 0, 4), ("feature", 0, -1), ("left", 0, 20), ("left", 1, 0), ("value", 0, np.nan)],
)
def test_trees_that_would_read_out_of_bounds_or_loop_are_refused(part, at, value):
    trees = rw.LambdaMART(trees=3).fit(planted()).trees_
    getattr(trees, part)[at] = value
    with pytest.raises(InputError):
        trees.verify()


def test_a_stand_in_for_many_queries_ranks_as_well_with_a_third_of_the_trees():
    many, new, model = planted(1000, 5), planted(300, seed=1), rw.LambdaMART(trees=30)
    quick = model.stand_in(many, validates=False).fit(many)
    assert len(quick.trees_) == 10
    assert ndcg(quick, new) == pytest.approx(ndcg(model.fit(many), new), abs=0.005)
    assert model.stand_in(new, validates=False).get_params() == model.get_params()
