import gzip
import json
import re
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import ks_2samp

import rankwise as rw
from rankwise.forecast.skill import r2
from rankwise.monitoring import monitor
from rankwise.monitoring.accuracy import skill_checks
from rankwise.monitoring.drift import distance
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.shop import generate_shop
from tests.reports.test_commands import text_in


@cache
def trained():
    documents = generate_documents(500)[0]
    return rw.Forecaster(rw.RankSVM(c=1), method_settings={"trees": 20}).fit(documents)


def day(seed, count=200):
    return generate_documents(count, seed=seed)[0]


def regraded(documents):
    """The same lists, but what is relevant no longer follows the features."""
    return replace(documents, grade=np.random.default_rng(0).permutation(documents.grade))


def broken(found):
    return {check.figure for check in found.skills if check.verdict == "broken"}


def test_the_distance_is_scipys_with_ties_too():
    rng = np.random.default_rng(0)
    usual, today = (np.sort(rng.poisson(mean, 150)).astype(np.float32) for mean in (3, 4))
    assert distance([usual], today) == pytest.approx(ks_2samp(usual, today).statistic)
    assert distance([usual, today + 1], today) == 0


def test_unchanged_days_raise_no_alarm():
    verdicts = [monitor(trained(), day(seed), truth=day(seed)).verdict for seed in range(1, 9)]
    assert "broken" not in verdicts and verdicts.count("holds") >= 4


def test_a_few_lists_are_too_little_to_tell():
    for seed in range(1, 9):
        found = monitor(trained(), day(seed, 12), truth=day(seed, 12))
        assert found.verdict != "holds" and "look like" not in repr(found)
        assert "hold" not in repr(found)


def checked(said, real, skill=0.3):
    """Return the verdicts on these forecasts, had training printed this skill on 500 lists."""
    predictor = trained().predictors_[0]
    printed = predictor.skills[0] | {"r2": skill, "kendall": None, "mean": 0.5}
    forecasts = monitor(trained(), day(1, len(real)), truth=day(1, len(real))).judged.forecasts
    forecasts = replace(forecasts, forecast=said[:, None])
    found = skill_checks(replace(predictor, skills=[printed]), forecasts, real[:, None])
    return {check.figure: check.verdict for check in found}


def test_lost_skill_bias_and_worse_lists_are_each_told_apart():
    signal, other, noise = np.random.default_rng(0).normal(0, 0.1, (3, 300))
    said, real = 0.5 + signal, 0.5 + signal + 1.5 * noise
    assert [checked(said, real)[figure] for figure in ("R²", "bias", "mean")] == ["holds"] * 3
    noisier = said + 1.1 * other
    assert 0 < r2(noisier, real) < 0.1 and checked(noisier, real)["R²"] == "broken"
    assert checked(said + 0.05, real)["bias"] == "broken"
    both_lower = checked(said - 0.1, real - 0.1)
    assert (both_lower["bias"], both_lower["mean"]) == ("holds", "broken")
    assert checked(said + 1.7 * other, real, skill=-0.5)["R²"] == "broken"


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_what_was_not_checked_gets_no_all_clear():
    assert "forecasts themselves were not checked" in repr(monitor(trained(), day(1)))
    log = generate_shop(users=200, items=60, events=6000)[0]
    cut = log["time"].max() - timedelta(days=14)
    model = rw.Forecaster(rw.Again(horizon="14d", repeats=True), method="mean")
    model.fit(log.filter(pl.col("time") <= cut))
    later = log.filter(pl.col("time") > cut)
    found = monitor(model, truth=later)
    assert "Drift was not checked" in repr(found) and set(found.to_frame()["check"]) == {"skill"}
    early = monitor(model, truth=later.filter(pl.col("time") < cut + timedelta(days=6)))
    assert early.verdict == "too little to tell" and "horizon" in repr(early)
    with pytest.raises(rw.RankwiseError, match="Give all of its events"):
        early.recalibrated()


@pytest.mark.parametrize("factor", [0, 2, np.nan])
@pytest.mark.parametrize("column", [0, 4, 11])
def test_a_broken_feature_is_named(column, factor):
    today = day(1)
    today.values[:, column] *= factor
    moved = monitor(trained(), today).moved
    assert {name.split(":")[0] for name in moved if ":" in name} == {f"feature {column + 1}"}


def test_the_real_skill_is_that_of_evaluate_and_predict():
    today = day(1)
    real = rw.evaluate(today, trained().rank(today), "ndcg@10").per_query()
    table = real.join(trained().predict(today), "query")
    found = dict(monitor(trained(), today, truth=today).to_frame()["name", "today"].iter_rows())
    error = ((table["forecast"] - table["value"]) ** 2).mean()
    assert found["ndcg@10: R²"] == pytest.approx(1 - error / table["value"].var(ddof=0))
    covered = table["value"].is_between(table["low"], table["high"]).mean()
    assert found["ndcg@10: coverage"] == pytest.approx(covered)


def test_only_the_truth_shows_a_change_in_relevance_and_new_intervals_cover_it():
    today, tomorrow = regraded(day(1, 500)), regraded(day(2, 1000))
    assert not monitor(trained(), today).alarm
    found = monitor(trained(), today, truth=today)
    assert broken(found) == {"R²", "coverage", "Kendall's τ", "bias", "mean"}
    assert all(re.search(r"\. (Check|Train|Set) .*\.$", line) for line in found.findings()[1:])
    anew = found.recalibrated()
    covered = monitor(anew, tomorrow, truth=tomorrow).skills[1].real
    assert covered == pytest.approx(0.9, abs=0.04)
    assert (
        "does not beat the mean" in anew.summary()["warning"]
        and "warning" not in trained().summary()
    )


def test_the_command_prints_reports_and_exits_for_a_scheduled_job(cli):
    trained().save("m.rw")
    zeroed = day(1)
    zeroed.values[:, 4] = 0
    for name, documents in [("same", day(1)), ("broken", zeroed), ("other", regraded(day(1)))]:
        rw.write(documents, f"{name}.txt")
    assert not cli("monitor", "m.rw", "same.txt").table["alarm"].any()
    finished = cli("monitor", "m.rw", "broken.txt", "--out", "report", status=1)
    assert finished.table["name"][0].startswith("feature 5") and "Alarm" in finished.err
    assert "feature 5: mean" in Path("report/report.html").read_text(encoding="utf-8")
    assert (
        text_in("report", "<code>(.*?)</code>") == "rankwise train DATA --previous m.rw --out m.rw"
    )

    anew = "--truth", "other.txt", "--recalibrate"
    cli("monitor", "m.rw", "other.txt", *anew, "new.rw", "--out", "report", status=1)
    assert rw.load("new.rw").skill_["width"][0] > trained().skill_["width"][0] + 0.1
    before = Path("m.rw").read_bytes()
    cli("monitor", "m.rw", "other.txt", *anew, "m.rw", status=2)
    assert Path("m.rw").read_bytes() == before
    assert (
        "without --truth" in cli("monitor", "m.rw", "same.txt", "--recalibrate", "x", status=2).err
    )
    assert "nothing to check" in cli("monitor", "m.rw", status=2).err


def test_a_file_from_format_1_can_be_checked_only_against_the_truth():
    old = rw.load(Path(__file__).parents[1] / "format-1" / "forecast-blend.rw")
    today = generate_documents(40, 3, seed=1)[0]
    with pytest.raises(rw.RankwiseError, match="Train it again"):
        monitor(old, today)
    with pytest.warns(rw.RankwiseWarning, match="only its skill"):
        assert set(monitor(old, today, truth=today).to_frame()["check"]) == {"skill"}


def test_the_servers_log_gives_what_its_documents_give(cli):
    from fastapi.testclient import TestClient

    today = day(1, 60)
    today.values[:, 4] = 0
    rw.write(today, "today.txt")
    trained().save("m.rw")
    with TestClient(rw.create_app(trained(), log="served.jsonl")) as client:
        for _ in range(2):  # a query that is asked again is no new evidence
            client.post("/rank", json={"letor": Path("today.txt").read_text()}).raise_for_status()
    whole = Path("served.jsonl").read_bytes()
    Path("served.jsonl.gz").write_bytes(gzip.compress(whole + b'{"time":"2026-01-3'))
    direct, logged = (
        cli("monitor", "m.rw", data, "--truth", "today.txt", status=1).table.head(8).sort("name")
        for data in ("today.txt", "served.jsonl.gz")
    )
    assert_frame_equal(direct, logged, abs_tol=1e-4)

    named = [json.loads(line) | {"model": "0123abcd"} for line in whole.splitlines()]
    Path("other.jsonl").write_text("\n".join(map(json.dumps, named)))
    assert "served none" in cli("monitor", "m.rw", "other.jsonl", status=2).err

    Path("cut.jsonl").write_bytes(whole.replace(b"\n", b"\nnot JSON\n", 1))
    with pytest.raises(rw.RankwiseError, match="line 2, is not a line of the server's log"):
        rw.read_served_log("cut.jsonl")
