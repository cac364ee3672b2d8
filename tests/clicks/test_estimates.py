"""Judging a run by a log that another ranker served."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.synthetic.clicks import generate_clicks
from tests.clicks import simulated


def runs():
    data = simulated.documents()
    return {"old": data.ranked_by(data.values[:, 3]), "new": data.ranked_by(data.values[:, 0])}


def test_the_estimate_is_what_the_new_run_would_really_earn():
    data = simulated.documents()
    means = rw.evaluate(simulated.log(searches=300), runs(), "ndcg@5").means()
    for row, column in zip(means.iter_rows(named=True), (3, 0), strict=True):
        options = {"searches": 300, "shuffle": 0, "seed": 9}
        live = generate_clicks(data, data.values[:, column], simulated.LOOKS[:5], **options)
        earned = live["click"].sum() / live["session"].n_unique()
        assert row["clicks"] == pytest.approx(earned, rel=0.08)
        assert row["clicks_low"] < earned < row["clicks_high"]
        assert row["value_low"] < row["value"] < row["value_high"]
    assert means["value_low"][1] > means["value_high"][0]


def test_the_command_counts_the_places_that_the_log_never_showed(cli):
    log = simulated.log().filter(pl.col("position") <= 3)
    log.write_csv("log.csv")
    for name, run in runs().items():
        rw.write(run, f"{name}.trec")
    finished = cli("evaluate", "log.csv", "old.trec", "new.trec", "-m", "ndcg@4")
    top = runs()["new"].top(4).to_frame()
    expected = top.join(log, ["query", "item"], how="anti").height / top.height
    assert 0.1 < expected == pytest.approx(finished.table["unshown"][1])
    assert f"never showed {expected:.1%}" in finished.err
    runs_read = {name: rw.read_run(f"{name}.trec") for name in runs()}
    by_judgments = rw.evaluate(rw.read_judgments("log.csv"), runs_read, "ndcg@4").means()
    for column in ["value", "unshown"]:
        np.testing.assert_allclose(by_judgments[column], finished.table[column])


def test_each_segment_has_its_own_estimates():
    segments = {"first": list(range(20)), "rest": list(range(20, 60))}
    means = rw.evaluate(simulated.log(), runs()["new"], "ndcg@5", segments=segments).means()
    whole, first, rest = means["clicks"]
    assert first != rest and min(first, rest) < whole < max(first, rest)


def test_a_log_with_no_features_trains_a_forecaster_for_a_run(cli):
    simulated.log().write_csv("log.csv")
    rw.write(runs()["old"], "old.trec")
    cli("clicks", "log.csv", "--out", "log.qrels")
    flags = ["--from", "old.trec", "--forecast", "ndcg@5", "--forecaster", "nqc", "--out", "m.rw"]
    forecasts = []
    for truth in ["log.csv", "log.qrels"]:
        cli("train", truth, *flags)
        forecasts.append(cli("forecast", "m.rw", "old.trec").table["forecast"])
    np.testing.assert_allclose(*forecasts)
