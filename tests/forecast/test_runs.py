"""Other systems' runs: agreement with those beside, few judged queries, and routing."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.forecast import skill
from rankwise.forecast.predictors.routing import routing_skill
from rankwise.forecast.signals.agreement import agreement

pytestmark = pytest.mark.filterwarnings("ignore:The forecaster does not beat")

FEW_TREES = {"trees": 10}


@cache
def systems(count, seed):
    """Return judgments, and three runs that are noisy on the same queries and so disagree there.

    The first run's scores are widely spread on some queries, which says nothing of its quality.
    """
    rng = np.random.default_rng(seed)
    merit, noise = rng.normal(size=(count, 30)), rng.uniform(0.1, 3, (count, 1))
    keys = {"query": np.repeat(np.arange(count), 30), "item": np.tile(np.arange(30), count)}
    truth = rw.Judgments.from_frame(keys | {"grade": (merit > 0.8).ravel().astype(int)})

    def run(score, stretch=1):
        standard = (score - score.mean(axis=1, keepdims=True)) / score.std(axis=1, keepdims=True)
        return rw.Run.from_frame(keys | {"score": (20 + standard * stretch).ravel()})

    noisy = [merit + noise * rng.normal(size=merit.shape) for _ in range(3)]
    runs = {
        "ours": run(noisy[0], rng.uniform(1, 3, (count, 1))),
        "telling": run(noisy[0], 4 - noise),
        "second": run(noisy[1]),
        "third": run(noisy[2]),
        "steady": run(merit + rng.normal(size=merit.shape)),
    }
    return truth, runs


def ndcg(truth, run):
    return rw.evaluate(truth, run, "ndcg@10").per_query().sort("query")["value"].to_numpy()


def test_agreement_equals_its_definition_and_a_missing_list_is_no_disagreement():
    runs = systems(60, 0)[1]
    ours, other = runs["ours"], runs["second"].top(12).take(np.arange(59, 0, -1))
    found = agreement(ours, other)
    for query in range(1, 60):
        shared = [
            (i, other[query].index(x)) for i, x in enumerate(ours[query]) if x in other[query]
        ]
        overlap = sum(0.9 ** (i + j) for i, j in shared) / sum(0.81**i for i in range(30))
        assert found[query] == pytest.approx(overlap)
    assert np.isnan(found[0])


def test_runs_beside_find_what_the_scores_cannot_and_are_optional_later(tmp_path):
    (truth, old), (later, new) = systems(120, 0), systems(300, 1)
    model = rw.Forecaster(method_settings=FEW_TREES)
    model.fit(run=old["ours"], truth=truth, beside=[old["second"], old["third"]])
    model.save(tmp_path / "m.rw")
    model, real = rw.load(tmp_path / "m.rw"), ndcg(later, new["ours"])
    assert model.skill_["best_signal"].to_list() == ["agreement"]

    beside = model.predict(new["ours"], beside=[new["third"], new["second"].to_frame()])
    with pytest.warns(rw.RankwiseWarning, match="No run is given beside"):
        alone = model.predict(new["ours"])
    with_tau, alone_tau = (skill.kendall(t["forecast"].to_numpy(), real) for t in (beside, alone))
    assert with_tau > 0.4 and abs(alone_tau) < 0.15
    with pytest.raises(rw.RankwiseError, match=r"trained with 2 run"):
        model.predict(new["ours"], beside=new["second"])
    renamed = new["second"].to_frame().with_columns(item=pl.format("doc{}", "item"))
    with pytest.raises(rw.RankwiseError, match="Run 2 beside has no item in common"):
        model.predict(new["ours"], beside=[new["third"], renamed])


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_with_thirty_queries_the_blend_is_level_with_the_best_simple_signal(seed):
    (truth, old), (later, new) = systems(30, seed), systems(300, 1)
    model = rw.Forecaster(method_settings=FEW_TREES).fit(run=old["telling"], truth=truth)
    real, spread = ndcg(later, new["telling"]), new["telling"].score.reshape(300, 30).std(axis=1)
    said = model.predict(new["telling"])["forecast"].to_numpy()
    assert skill.kendall(said, real) > skill.kendall(spread, real) - 0.03


def test_routing_figures_equal_those_of_sorting_by_hand():
    rng = np.random.default_rng(0)
    gain = rng.normal(0.02, 0.2, 200)
    said = gain + rng.normal(0, 0.2, 200)
    row = routing_skill(said, gain, 0)["routing"][1]
    assert row["by_forecast"] == pytest.approx(gain[np.argsort(-said)[:50]].sum() / 200)
    assert row["oracle"] == pytest.approx(np.sort(gain)[-50:].sum() / 200)
    assert row["at_random"] == pytest.approx(gain.mean() / 4)
    assert 0 < row["over_random_low"] < row["over_random"] < row["over_random_high"]
    constant = routing_skill(np.zeros(200), gain, 0)
    assert constant["routing"][1]["over_random"] == pytest.approx(0, abs=1e-12)
    assert not constant["beats_random"]


def test_the_gain_of_another_run_is_forecast_in_its_own_units():
    (truth, old), (later, new) = systems(200, 0), systems(300, 1)
    model = rw.Forecaster(method_settings=FEW_TREES)
    model.fit(run=old["telling"], truth=truth, route_to=old["steady"])
    gain = ndcg(later, new["steady"]) - ndcg(later, new["telling"])
    table = model.predict(new["telling"], below=0)
    said, low, high = (table[name].to_numpy() for name in ("forecast", "low", "high"))
    assert "warning" not in model.summary() and said.min() < -0.05 and skill.r2(said, gain) > 0.3
    assert skill.coverage(low, high, gain) == pytest.approx(0.9, abs=0.06)
    assert table["chance_below"].mean() == pytest.approx(np.mean(gain < 0), abs=0.08)
    assert model.routing_.filter(sent=0.5)["over_random_low"].item() > 0


def test_a_hard_query_is_not_one_that_gains_so_routing_is_advised_against():
    truth, runs = systems(200, 0)
    with pytest.warns(rw.RankwiseWarning, match="Do not route"):
        rw.Forecaster(method="nqc").fit(run=runs["telling"], truth=truth, route_to=runs["second"])
    with pytest.raises(rw.RankwiseError, match="no list for 100 of the 200"):
        half = runs["second"].take(np.arange(100))
        rw.Forecaster().fit(run=runs["telling"], truth=truth, route_to=half)


def test_the_commands_take_runs_beside_and_a_run_to_route_to(cli):
    truth, runs = systems(120, 0)
    rw.write(truth, "all.qrels")
    for name, run in runs.items():
        rw.write(run, f"{name}.trec")
    train = "train", "all.qrels", "--forecast", "ndcg@10", "--set", "forecaster.trees=10"
    both = "--beside", "second.trec", "third.trec"
    assert "signal, agreement" in cli(*train, "--from", "ours.trec", *both, "--out", "m.rw").err
    repeated = "--beside", "second.trec", "--beside", "third.trec"
    table = cli("forecast", "m.rw", "ours.trec", *both).table
    assert table.height == 120 and table.equals(
        cli("forecast", "m.rw", *repeated, "ours.trec").table
    )
    assert "skill without the runs beside" in cli("info", "m.rw").out

    said = cli(*train, "--from", "telling.trec", "--route-to", "steady.trec", "--out", "r.rw").err
    assert "at random" in said and "oracle" in said
    check = "monitor", "r.rw", "telling.trec", "--truth", "all.qrels"
    assert "routes to" in cli(*check, status=2).err
    assert "forecasts hold" in cli(*check, "--route-to", "steady.trec").err
    cli(*train, "--from", "ours.trec", *both, "--out", "third.trec", status=2)
    assert rw.read_run("third.trec")[0] == runs["third"][0]


def test_a_run_on_arrays_alone_gets_the_forecasts_of_predict():
    truth, runs = systems(30, 0)
    model = rw.Forecaster(method="nqc").fit(run=runs["telling"], truth=truth)
    on_arrays = model.predict_run(runs["telling"], level=0.8, below=0.3)
    table = model.predict(runs["telling"], level=0.8, below=0.3)
    for name in ("forecast", "low", "high", "chance_below"):
        assert np.array_equal(getattr(on_arrays, name).ravel(), table[name])


@pytest.mark.parametrize("form", ["judgments", "frame", "file"])
def test_a_least_rating_holds_for_judgments_in_any_form(form, tmp_path):
    truth, runs = systems(30, 0)
    grades = truth.to_frame().with_columns(pl.col("grade") + 1)
    grades.write_csv(path := tmp_path / "grades.csv")
    given = {"judgments": rw.Judgments.from_frame(grades), "frame": grades, "file": path}[form]
    settings = {"from_": runs["telling"], "forecast": "p@5", "forecaster": "nqc"}
    cut, plain = rw.train(given, min_rating=2, **settings), rw.train(truth, **settings)
    assert cut.predict(runs["telling"]).equals(plain.predict(runs["telling"]))
