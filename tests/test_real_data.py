"""The figures that the manual relies on, on real data."""

from functools import cache

import numpy as np
import pytest

import rankwise as rw
from rankwise.forecast.skill import kendall
from rankwise.measures.distance import ild
from tests.rankers.samples import first_fold

FILES = {
    "movielens": ("ml-latest-small/ratings.csv", "ml-latest-small/movies.csv", 4),
    "anime": ("anime/anime_history.dat", "anime/anime_info.dat", None),
}


@cache
def parts(shared, name):
    ratings, items, min_rating = FILES[name]
    data = rw.read_interactions(shared / "data" / ratings, min_rating=min_rating)
    return *data.split(by="random"), rw.read_items(shared / "data" / items)


def compared(shared, name, **runs):
    _, test, items = parts(shared, name)
    found = rw.evaluate(test, runs, ["ndcg@20", "ild@20"], items=items)
    return [{run: found[run, measure] for run in runs} for measure in ("ndcg@20", "ild@20")]


@pytest.mark.parametrize("name", FILES)
def test_the_papers_methods(shared, name):
    train, _, items = parts(shared, name)
    model = rw.RankALS().fit(train, items=items)
    accuracy, spread = compared(
        shared,
        name,
        popular=rw.Popular().fit(train).rank(),
        plain=model.rank(),
        mmr=rw.diversify(model.rank(n=40), items, method="mmr", strength=0.5),
        low=rw.Diversified.around(model, "lapdq-min", gain=0.05).rank(),
        high=rw.Diversified.around(model, "lapdq-max", gain=0.05).rank(),
    )
    assert accuracy["plain"] > 1.2 * accuracy["popular"]
    assert spread["mmr"] - spread["plain"] >= (0.07 if name == "movielens" else 0.05)
    for regularised in ("low", "high"):
        assert spread[regularised] - spread["plain"] == pytest.approx(0.05, abs=0.015)


def test_msd_and_tilt_lose_less_than_mmr_and_lower_nobodys_diversity(shared):
    train, _, items = parts(shared, "movielens")
    model = rw.IALS().fit(train, items=items)
    runs = {
        method: rw.Diversified.around(model, method, gain=0.1, candidates=depth).rank()
        for method, depth in [("msd", 100), ("tilt", 100), ("mmr", 40)]
    }
    accuracy, spread = compared(shared, "movielens", plain=model.rank(), **runs)
    for method in ("msd", "tilt"):
        assert spread[method] - spread["plain"] == pytest.approx(0.1, abs=0.005)
        assert accuracy[method] > accuracy["mmr"]
        assert np.nanmin(ild(runs[method], items) - ild(model.rank(), items)) >= -1e-9


def test_the_stack_is_more_accurate_than_ials(shared):
    train, _, items = parts(shared, "movielens")
    model = rw.Stack().fit(train, items=items)
    ials = rw.IALS().fit(train)
    accuracy, _ = compared(shared, "movielens", stack=model.rank(), ials=ials.rank())
    assert accuracy["stack"] > 1.02 * accuracy["ials"]


@pytest.mark.parametrize("name", FILES)
def test_a_users_forecast_beats_the_top_score_and_the_mean(shared, name):
    train, test, _ = parts(shared, name)
    model = rw.Forecaster(rw.IALS(), "ndcg@20").fit(train)
    truth = rw.evaluate(test, model.rank(), "ndcg@20").per_query()
    table = truth.join(model.predict(), "query").join(model.rank(n=1).to_frame(), "query")
    by_forecast, by_score = (
        kendall(table[c].to_numpy(), table["value"].to_numpy()) for c in ("forecast", "score")
    )
    assert by_forecast > max(0.2, by_score)
    assert ((table["forecast"] - table["value"]) ** 2).mean() < table["value"].var()
    assert 0.86 <= table["value"].is_between(table["low"], table["high"]).mean() <= 0.96


def test_forecasts_on_mq2008s_first_fold(shared):
    train, valid, test = first_fold(shared)
    model = rw.Forecaster(rw.LambdaMART()).fit(train, valid=valid)
    truth = rw.evaluate(test, model.rank(test), "ndcg@10").per_query()
    table = truth.join(model.predict(test, below=0.3), "query")
    coverage = table["value"].is_between(table["low"], table["high"]).mean()
    # One fold is only 156 queries. The benchmark has the coverage over all five.
    assert abs(coverage - 0.9) <= 2 * (0.9 * 0.1 / table.height) ** 0.5
    assert ((table["forecast"] - table["value"]) ** 2).mean() < table["value"].var()
    failed = (table["value"] < 0.3).to_numpy()
    assert np.mean((table["chance_below"].to_numpy() - failed) ** 2) < failed.var()
