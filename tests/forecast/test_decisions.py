from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.synthetic.documents import generate_documents


@cache
def trained():
    return rw.Forecaster(rw.RankSVM(), ["ndcg@10", "p@5"]).fit(generate_documents(700)[0])


def beside_the_truth(**options):
    new = generate_documents(2000, seed=1)[0]
    truth = rw.evaluate(new, trained().rank(new), ["ndcg@10", "p@5"]).per_query()
    return (
        trained().predict(new, **options).join(truth, ["query", "measure"], maintain_order="left")
    )


@pytest.mark.parametrize("level", [0.5, 0.9, 0.97])
def test_intervals_cover_their_level_stay_in_range_and_adapt(level):
    table = beside_the_truth(level=level).filter(measure="ndcg@10")
    assert table["value"].is_between(table["low"], table["high"]).mean() == pytest.approx(
        level, abs=0.05
    )
    assert table.select(pl.col("forecast").is_between("low", "high").all()).item()
    assert table["low"].min() >= 0 and table["high"].max() <= 1
    width = table["high"] - table["low"]
    assert width.quantile(0.9) > 1.5 * width.quantile(0.1)


def test_the_chance_of_failing_is_calibrated_and_beats_the_base_rate():
    table = beside_the_truth(below=0.5).filter(measure="ndcg@10").sort("chance_below")
    failed, chance = (table["value"] < 0.5).to_numpy(), table["chance_below"].to_numpy()
    assert np.mean((chance - failed) ** 2) < 0.8 * failed.var()
    for rows in np.array_split(np.arange(len(failed)), 4):
        assert chance[rows].mean() == pytest.approx(failed[rows].mean(), abs=0.08)


def test_the_worst_are_the_lowest_forecasts_with_their_signals():
    whole, worst = (beside_the_truth(**how).filter(measure="p@5") for how in ({}, {"worst": 0.2}))
    assert (
        worst["query"].to_list()
        == whole.sort("forecast", maintain_order=True)["query"][:400].to_list()
    )
    assert worst["value"].mean() < whole["value"].mean() - 0.2
    assert worst["signals"].str.contains("usually").all()


def test_the_stored_skill_is_what_new_queries_show():
    table = beside_the_truth().filter(measure="ndcg@10")
    r2 = 1 - ((table["forecast"] - table["value"]) ** 2).mean() / table["value"].var()
    assert trained().skill_["r2"][0] == pytest.approx(r2, abs=0.08)


def test_a_forecaster_with_no_skill_says_so_whenever_it_is_used(tmp_path):
    documents = generate_documents(150)[0]
    noise = replace(documents, grade=np.random.default_rng(0).permutation(documents.grade))
    with pytest.warns(rw.RankwiseWarning, match="does not beat the mean"):
        rw.Forecaster(rw.RankSVM(c=1)).fit(noise).save(tmp_path / "weak.rw")
    with pytest.warns(rw.RankwiseWarning, match="does not beat the mean"):
        rw.load(tmp_path / "weak.rw").predict(documents)


@pytest.mark.parametrize("n", [1, 3, 7])
def test_a_list_that_is_sent_cut_short_gets_the_forecast_of_that_list(n):
    new, model = generate_documents(2000, seed=1)[0], trained()
    truth = rw.evaluate(new, model.rank(new, n), ["ndcg@10", "p@5"]).per_query()
    said = model.predict_scored(new, model.model_.score(new), n)
    for at, measure in enumerate(said.measures):
        real = truth.filter(measure=measure)["value"].to_numpy()
        assert said.forecast[:, at].mean() == pytest.approx(real.mean(), abs=0.03)
        assert np.mean((said.low[:, at] <= real) & (real <= said.high[:, at])) > 0.86
