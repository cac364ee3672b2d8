"""A search list's forecast is of the list that is sent, and says when it cannot be trusted."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.core.ragged import keep_entries, place_in_row
from rankwise.forecast.predictors.floors import threshold_for
from rankwise.synthetic.documents import generate_documents

QUICK = {"method_settings": {"trees": 10, "draws": 16}, "folds": 2}


@cache
def judged(seed):
    return generate_documents(500 if seed == 0 else 1200, 6, length=16, seed=seed)[0]


@cache
def tags():
    ids = sorted({*judged(0).items.to_list(), *judged(1).items.to_list()})
    return rw.Items.from_frame({"item": ids, "tags": [f"t{at % 4}" for at in range(len(ids))]})


@cache
def plain():
    return rw.Forecaster(rw.RankSVM(c=1), **QUICK).fit(judged(0))


def assert_holds(said, run, truth):
    table = rw.evaluate(truth, run, "ndcg@10").per_query().join(said, ["query", "measure"])
    assert table["forecast"].mean() == pytest.approx(table["value"].mean(), abs=0.03)
    assert 0.86 < table["value"].is_between(table["low"], table["high"]).mean() < 0.94
    return table["value"].mean()


def test_the_forecast_is_of_the_filtered_list():
    new, model = judged(1), plain()
    rules = {"only": new.items.to_list()[::2]}
    filtered = assert_holds(model.predict(new, **rules), model.rank(new, **rules), new)
    assert filtered < model.predict(new)["forecast"].mean() - 0.1


def test_a_rule_that_changes_no_list_changes_no_forecast():
    new = judged(1).take(np.arange(1))
    last = plain().rank(new).to_frame()["item"][-1]
    assert len(new.item) > 10 and plain().predict(new, exclude=[last]).equals(plain().predict(new))


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_an_empty_list_has_no_forecast():
    assert plain().predict(judged(1).take(np.arange(3)), only=[], floor=0.1).is_empty()


def test_a_search_model_is_both_diverse_and_forecast(tmp_path):
    new, diverse = judged(1), rw.Diversified(rw.RankSVM(c=1), strength=1.0, n=5)
    rw.Forecaster(diverse, **QUICK).fit(judged(0), items=tags()).save(tmp_path / "m.rw")
    model = rw.load(tmp_path / "m.rw")
    assert model.rank(new).item.tolist() != plain().rank(new, 5).item.tolist()
    assert_holds(model.predict(new), model.rank(new), new)
    assert_holds(model.predict(new, n=9, strength=0), plain().rank(new, 9), new)
    near = model.predict(new, strength=1.01)["forecast"] - model.predict(new)["forecast"]
    assert near.abs().mean() < 0.002


def retrieved(documents):
    """Every other document is missed."""
    kept = place_in_row(documents.offsets) % 2 == 0
    rows = {name: getattr(documents, name)[kept] for name in ("item", "values", "grade")}
    return replace(documents, offsets=keep_entries(documents.offsets, kept), **rows)


def test_with_the_whole_truth_a_forecast_counts_what_retrieval_missed():
    ungraded, new = replace(retrieved(judged(0)), grade=None), retrieved(judged(1))
    model = rw.Forecaster(rw.RankSVM(c=1), **QUICK).fit(ungraded, truth=judged(0))
    whole = assert_holds(model.predict(new), model.rank(new), judged(1))
    assert whole < rw.evaluate(new, model.rank(new), "ndcg@10")["ndcg@10"] - 0.1
    assert "candidates alone" in plain().stands_for_ and "alone" not in model.stands_for_


@pytest.mark.parametrize("wrong", [100.0, np.nan])
def test_a_list_with_unfamiliar_features_is_marked_and_claims_nothing(wrong):
    new = judged(1).take(np.arange(50))
    values, usual = new.values.copy(), plain().predict(new, floor=0.1)
    values[: new.offsets[10], 1:4] *= wrong
    with pytest.warns(rw.RankwiseWarning, match="For 10 of 50 lists: The input is unlike"):
        said = plain().predict(replace(new, values=values), floor=0.1)
    assert "unfamiliar" not in usual.columns
    assert said["unfamiliar"].to_list() == said["held_back"].to_list() == [True] * 10 + [False] * 40
    assert said.head(10).select("low", "high").unique().rows() == [(0, 1)]
    assert said["forecast"][10:].to_list() == pytest.approx(usual["forecast"][10:].to_list())


def test_a_floor_holds_as_often_as_it_claims():
    rng, met = np.random.default_rng(0), []
    for _ in range(400):
        forecast = -np.sort(-rng.random((2, 300)))
        truth = rng.random((2, 300)) < forecast
        least = threshold_for(forecast[0], truth[0].astype(float), 0.65, 0.9).threshold
        met.append(truth[1][forecast[1] >= least].mean() >= 0.65)
    assert 0.87 <= np.mean(met) < 0.97


def test_the_lists_that_are_answered_meet_the_floor():
    new, model = judged(1), plain()
    scores = rw.evaluate(new, model.rank(new), "ndcg@10").per_query()
    floor = scores["value"].mean() + 0.05
    table = scores.join(model.predict(new, floor=floor), ["query", "measure"])
    [stated] = model.thresholds(floor).to_dicts()
    assert table.filter(~pl.col("held_back"))["value"].mean() >= floor
    familiar = table.filter(~table.get_column("unfamiliar", default=pl.Series([False])))
    assert (familiar["held_back"] == (familiar["forecast"] < stated["threshold"])).all()
    assert table["held_back"].mean() == pytest.approx(stated["held_back"], abs=0.08)
    with pytest.warns(rw.RankwiseWarning, match="every list is held back"):
        assert model.predict(new, floor=1.0)["held_back"].all()


def test_the_commands_take_the_truth_a_rule_and_a_floor(cli):
    documents = judged(0).take(np.arange(120))
    rw.write(retrieved(documents), "rows.csv")
    rw.write(documents.to_judgments(), "all.qrels")
    rw.write(tags(), "tags.csv")
    flags = "--model ranksvm --items tags.csv --strength 0.1 -n 5 --forecast p@5 --forecaster wig"
    cli("train", "rows.csv", *flags.split(), "--truth", "all.qrels", "--out", "m.rw")
    said = cli("forecast", "m.rw", "rows.csv", "--floor", "0.05", "--out", "all.csv")
    assert "what retrieval missed" in said.err and "mean p@5" in said.err.lower()
    cli("forecast", "m.rw", "rows.csv", "--exclude-tag", "t0", "--out", "some.csv")
    whole, some = pl.read_csv("all.csv"), pl.read_csv("some.csv")
    assert "held_back" in whole.columns and some["forecast"].mean() < whole["forecast"].mean()


def test_the_server_forecasts_the_filtered_list_and_takes_a_floor():
    new = judged(1).take(np.arange(1))
    rows = new.to_frame().drop("query", "grade").to_dicts()
    posted = [{"item": row.pop("item"), "features": row} for row in rows]
    only = plain().rank(new).to_frame()["item"][3:].to_list()
    asked = {"documents": posted, "only": only, "floor": 0.3, "explain": True}
    [sent] = TestClient(rw.create_app(plain())).post("/rank", json=asked).json()["queries"]
    [expected] = plain().predict(new, only=only, floor=0.3).drop("query").to_dicts()
    assert sent["forecasts"] == [pytest.approx(expected)]
    assert expected["forecast"] < plain().predict(new)["forecast"][0]
    assert all("because" in entry for entry in sent["items"])
