"""Reading click logs, and learning from them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.data.coerce import as_documents
from rankwise.data.tables import click_features
from tests.clicks import simulated
from tests.rankers.samples import ndcg

pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")

CLICK, POSITION = pl.col("click"), pl.col("position")
TRAIN = ["--model", "ranksvm", "--out", "m.rw"]


def relevance(rows, **options):
    log = rw.ClickLog.from_frame(rows, **options)
    frame = log.to_judgments().to_frame().with_columns(relevance=log.relevance())
    return frame.sort("query", "item")


def weights_from(cli, *arguments):
    cli("train", *arguments, *TRAIN)
    model = rw.load("m.rw")
    return dict(zip(model.features_.names, model.weights_, strict=True))


@pytest.mark.parametrize(
    "ranker", [rw.RankSVM(), rw.LambdaMART(), rw.RankNet(width=8)], ids=lambda ranker: ranker.kind
)
def test_every_ranker_learns_relevance_and_not_the_old_order(ranker):
    rows, test = simulated.with_features(simulated.log()), simulated.documents(1)
    corrected = ndcg(ranker.clone().fit(rows), test)
    uncorrected = ndcg(ranker.clone().fit(rows.with_columns(propensity=1.0)), test)
    assert corrected > 0.9 and corrected > uncorrected + 0.02


def test_features_in_the_log_or_beside_it_give_one_model(cli):
    log, features = simulated.log(), simulated.features()
    simulated.with_features(log).with_columns(user_id=7, timestamp=POSITION).write_csv("all.csv")
    log.write_csv("log.csv")
    features.reverse().write_parquet("features.parquet")
    rw.write(simulated.documents(), "features.txt")
    Path("names.txt").write_text("\n".join(simulated.NAMES))
    names = {"session": "visit", "query": "asked", "position": "slot", "click": "label"}
    log.with_columns(POSITION - 1).rename(names).write_csv("odd.csv")
    nested = pl.struct(simulated.NAMES).alias("features")
    served = simulated.with_features(log).with_columns(nested, score=-POSITION, route=pl.lit("/"))
    served.drop(simulated.NAMES).write_ndjson("served.jsonl")
    expected = weights_from(cli, "all.csv")
    assert list(expected) == sorted(simulated.NAMES)
    for arguments in [
        ["log.csv", "features.parquet"],
        ["features.txt", "log.csv", "--feature-names", "names.txt"],
        ["odd.csv", "features.parquet", "--columns", "session=visit,query=asked,position=slot"],
        ["served.jsonl"],
    ]:
        assert weights_from(cli, *arguments) == pytest.approx(expected, abs=1e-4)


def test_features_read_a_few_at_a_time_are_those_of_the_frame(tmp_path, monkeypatch):
    rows = simulated.with_features(simulated.log()).with_columns(
        zip=pl.col("item").replace_strict({0: "007", 1: "7"}, default=None)
    )
    rows.write_csv(tmp_path / "log.csv")
    expected = as_documents(rows, ["zip"]).to_frame()
    monkeypatch.setattr(click_features, "_MOST_CELLS", 2 * rows.height)
    found = rw.read_documents(tmp_path / "log.csv", categorical="zip").to_frame()
    assert_frame_equal(found, expected, check_dtypes=False)
    assert set(found["zip"]) == {"007", "7", None}


def test_a_weight_counts_as_that_many_rows_and_a_fraction_only_compares():
    log = simulated.log().with_columns(w=pl.col("session") % 3)
    repeated = pl.concat([log.filter(pl.col("w") >= 1), log.filter(pl.col("w") == 2)])
    shown = repeated.select("query", "item").unique()
    weighted = relevance(log, columns="weight=w").join(shown, ["query", "item"], how="semi")
    assert_frame_equal(weighted, relevance(repeated))
    small, large = (log.with_columns(w=(pl.col("w") + 1) * scale) for scale in (0.001, 0.7))
    assert_frame_equal(*(relevance(part, columns="weight=w") for part in (small, large)))


def test_given_propensities_correct_a_log_in_which_nothing_moves():
    log = simulated.log(searches=400, shuffle=0).with_columns(propensity=POSITION**-1.5)
    clicks = rw.ClickLog.from_frame(log)
    np.testing.assert_allclose(clicks.looks.chance, simulated.LOOKS)
    truth = simulated.documents()
    rate = (clicks.value / clicks.exposure)[clicks.to_judgments().entries_of(truth)]
    means = [rate[truth.grade == grade].mean() for grade in range(3)]
    np.testing.assert_allclose(means, [0.1, 0.4, 1.0], rtol=0.1)


def test_a_purchase_counts_for_more_as_a_column_or_an_event_and_is_no_feature():
    log = simulated.log().with_columns(purchase=CLICK * (pl.col("item") == 5))
    plain, bought = relevance(log, events="click=1"), relevance(log)
    rise = (bought["relevance"] / plain["relevance"]).to_numpy().reshape(60, 12).mean(axis=0)
    assert rise[5] > 2 * np.delete(rise, 5).max()
    keys = ["session", "query", "item"]
    events = [
        log.select(*keys, "position", event=pl.lit("impression")),
        log.filter(CLICK == 1).select(*keys, "position", event=pl.lit("Click")),
        log.filter(pl.col("purchase") == 1).select(*keys, event=pl.lit("purchase")),
    ]
    assert_frame_equal(relevance(pl.concat(events, how="diagonal")), bought)
    renamed = log.rename({"purchase": "saved"})
    assert_frame_equal(relevance(renamed, events={"click": 1, "saved": 10}), bought)
    assert "purchase" not in rw.RankSVM().fit(simulated.with_features(log)).features_.names


def test_blank_clicks_and_booleans_read_as_0_and_1():
    log = simulated.log()
    for click in [CLICK.replace(0, None), CLICK == 1, (CLICK == 1).cast(pl.String)]:
        assert_frame_equal(relevance(log.with_columns(click=click)), relevance(log))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"click": 0}, {}, "has no clicks"),
        ({"click": 1}, {}, "Every row"),
        ({"click": -CLICK}, {}, "is no count"),
        ({"position": POSITION / 2}, {}, "row 1: the position '0.5'"),
        ({"position": POSITION.replace(3, None)}, {}, "row 3: the position is missing"),
        ({"propensity": POSITION}, {}, "inverse"),
        ({"propensity": 0}, {}, "above 0"),
        ({"w": -1}, {"columns": "weight=w"}, "negative"),
        ({"w": 1 - CLICK}, {"columns": "weight=w"}, "weight 0"),
        ({}, {"columns": "weight=w"}, "no column 'w'"),
        ({}, {"events": "click=1,cart=3"}, "no signal cart"),
    ],
)
def test_a_log_that_cannot_be_right_is_refused(change, options, cause):
    with pytest.raises(InputError, match=cause):
        rw.ClickLog.from_frame(simulated.log().with_columns(**change), **options)


def test_features_that_are_absent_or_vary_are_spoken_of(cli):
    log, features = simulated.log(), simulated.features()
    clicks = rw.ClickLog.from_frame(log)
    with pytest.warns(rw.RankwiseWarning, match="Leaving out 13 documents"):
        assert len(clicks.to_documents(features[13:])) == 59
    with pytest.raises(InputError, match="the same ids"):
        clicks.to_documents(features.with_columns(pl.col("item") + 100))
    with pytest.warns(rw.RankwiseWarning, match="vary for the same query and item: seconds"):
        rw.RankSVM().fit(simulated.with_features(log).with_columns(seconds=POSITION * 30))
    log.write_csv("log.csv")
    assert "a second file" in cli("train", "log.csv", *TRAIN, status=2).err
    assert "cannot also" in cli("train", "log.csv", "--features", "click", *TRAIN, status=2).err


def test_a_graded_table_keeps_its_features_called_position_and_clicks():
    table = simulated.documents().to_frame().rename({"noise": "position", "served": "clicks"})
    model = rw.RankSVM().fit(table)
    assert len(model.features_) == 4 and len(model.score(table.drop("grade"))) == table.height


def test_a_log_is_held_out_by_query_and_forecast(cli):
    simulated.log().with_columns(user=pl.col("session") % 9).write_csv("log.csv")
    simulated.features().write_csv("features.csv")
    cli("split", "log.csv", "--out", ".", "--test", 0.3)
    train, test = pl.read_csv("train.csv"), pl.read_csv("test.csv")
    assert train.height + test.height == simulated.log().height
    assert not set(train["query"]) & set(test["query"])
    said = cli("train", "train.csv", "features.csv", "--valid", "log.csv", *TRAIN).err
    assert "Not validating on 42 queries" in said and "Chose c" in said
    forecast = ["--forecast", "ndcg@10", "--forecaster", "nqc"]
    assert "chance of a look" in cli("train", "train.csv", "features.csv", *forecast, *TRAIN).err
    assert cli("forecast", "m.rw", "features.csv").table["forecast"].is_between(0, 1).sum() == 60
    assert json.loads(cli("info", "m.rw", "--json").out)["data"]["queries"] == 42


def test_grades_follow_relevance_and_not_place():
    truth = simulated.documents()
    graded = rw.ClickLog.from_frame(simulated.log(searches=300)).to_documents(truth)
    assert np.corrcoef(graded.grade, truth.grade)[0, 1] > 0.85
    raw = simulated.log(searches=300).with_columns(propensity=1.0)
    biased = rw.ClickLog.from_frame(raw).to_documents(replace(truth, grade=None))
    leaning = [np.corrcoef(d.relevance, truth.values[:, 3])[0, 1] for d in (graded, biased)]
    assert abs(leaning[0]) < 0.1 and leaning[1] > 0.4
