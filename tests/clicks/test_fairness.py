"""Truth made from clicks must not favour the ranker that made the log, whoever measures by it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import SettingError
from rankwise.measures.accuracy import per_query
from rankwise.rankers.base import mean_ndcg
from rankwise.synthetic.clicks import generate_clicks
from tests.clicks import simulated


def sparse_log(length=10, seed=0, shuffle=0.5, fall=1.0):
    """Return a log of 2,000 queries asked three times each, its documents, and three rankers."""
    rng, rows = np.random.default_rng(seed), 2000 * length
    grade = rng.choice(3, rows, p=[0.7, 0.2, 0.1])
    data = rw.Documents.from_arrays(np.zeros((rows, 1)), np.arange(rows) // length, grade)
    noises = {"served": 1.5, "equal": 1.5, "better": 0.7}
    scores = {name: grade + rng.normal(0, noise, rows) for name, noise in noises.items()}
    rows = generate_clicks(
        data, scores["served"], np.arange(1, 11) ** -fall, searches=3, shuffle=shuffle, seed=seed
    )
    runs = {name: data.ranked_by(score) for name, score in scores.items()}
    return rw.ClickLog.from_frame(rows), data, runs


def run_of(**lists):
    rows = [
        (query, item, rank) for query, items in lists.items() for rank, item in enumerate(items)
    ]
    return rw.Run.from_frame(pl.DataFrame(rows, ["query", "item", "rank"], orient="row"))


def tiny_log():
    """The gains are 1, 0 and 4 for x's a, b and c, and 0, 2 and 0 for y's."""
    rows = {"query": list("xxxyyy"), "item": list("abcabc"), "position": [1, 2, 3] * 2}
    rows |= {"click": [1, 0, 1, 0, 1, 0], "propensity": [1, 0.5, 0.25] * 2}
    return rw.ClickLog.from_frame(rows).to_judgments()


@pytest.mark.parametrize("measure", ["ndcg@10", "rr", "map", "p@3", "recall@5", "err@10", "rbp"])
def test_an_equal_ranker_ties_and_a_better_one_wins(measure):
    log, _, runs = sparse_log()
    equal, better = rw.evaluate(log, runs, measure).significance().to_dicts()
    assert equal["p"] > 0.001 and abs(equal["difference"]) < better["difference"] / 2
    assert better["low"] > 0 and better["p_holm"] < 0.05


@pytest.mark.filterwarnings("ignore:.*position")
@pytest.mark.parametrize("shuffle", [0, 0.01])
def test_looks_that_the_log_cannot_measure_make_no_winner(shuffle):
    log, _, runs = sparse_log(shuffle=shuffle, fall=0.7)
    taken_as_known = replace(log, exposure_error=0 * log.exposure_error)
    assert rw.evaluate(taken_as_known, runs, "ndcg@10").significance()["p"][0] < 0.05
    assert rw.evaluate(log, runs, "ndcg@10").significance()["p"][0] > 0.05


def test_values_are_weighted_gains_over_the_mean_of_the_best_sums():
    values = per_query(["rr", "p@2"], run_of(x="abc", y="cab"), tiny_log())
    np.testing.assert_allclose(values[:, 0], np.array([1 + 4 / 3, 2 / 3]) / ((4.5 + 2) / 2))
    np.testing.assert_allclose(values[:, 1], np.array([1, 0]) / ((5 + 2) / 2))


def test_an_unshown_document_gets_the_gain_of_the_one_that_it_displaced():
    with_new = per_query("ndcg@3", run_of(x="NbM", y="aNc"), tiny_log())
    np.testing.assert_allclose(with_new, per_query("ndcg@3", run_of(x="abc", y="abc"), tiny_log()))


def test_there_is_no_verdict_where_unshown_documents_decide_it():
    log, _, runs = sparse_log(length=30)
    found = rw.evaluate(log, runs, "ndcg@10")
    equal = found.to_frame().row(1, named=True)
    assert equal["unshown"] > 0.4 and abs(equal["difference"]) < 0.05 * equal["value"]
    assert equal["p"] is None and equal["low"] < -0.1 < 0.1 < equal["high"]
    assert "No verdict on equal against served" in repr(found) and "*)" not in repr(found)


def test_a_few_unshown_documents_leave_a_clear_verdict_standing():
    log, _, runs = sparse_log(length=12)
    better = rw.evaluate(log, runs, "ndcg@10").to_frame().row(2, named=True)
    assert better["unshown"] > 0.05 and better["p"] < 0.01 and better["low"] > 0


def test_documents_made_from_the_log_judge_as_the_log_does():
    log, data, _ = sparse_log()
    documents = log.to_documents(data)
    halves = [documents.take(np.arange(first, len(documents), 2)) for first in (1, 0)]
    documents = rw.Documents.concat(halves)
    scores = np.random.default_rng(0).random(len(documents.item))
    expected = rw.evaluate(log, documents.ranked_by(scores), "ndcg@10")["ndcg@10"]
    assert mean_ndcg(documents, scores) == pytest.approx(expected)


def test_lambdamart_stops_by_the_same_estimate():
    log = rw.ClickLog.from_frame(simulated.log())
    train, valid = log.to_documents(simulated.features()).split(0.3)
    losses = []
    model = rw.LambdaMART(trees=8).learn(train, valid, lambda _, loss: losses.append(loss))
    assert -min(losses) == pytest.approx(
        rw.evaluate(valid, model.rank(valid), "ndcg@10")["ndcg@10"]
    )


@pytest.mark.parametrize("usually", [0.9, np.nan])
def test_a_policys_propensities_undo_its_choice_of_when_to_show_an_item(usually):
    # Half the visitors click anything at 0.5 and mostly get a. The rest click at 0.1 and get b.
    rng = np.random.default_rng(0)
    keen, usual = rng.random((2, 40_000)) < [[0.5], [0.9]]
    rows = {
        "query": ["home"] * len(keen),
        "item": np.where(keen == usual, "a", "b"),
        "position": np.ones(len(keen), int),
        "click": rng.random(len(keen)) < np.where(keen, 0.5, 0.1),
        "propensity": np.where(usual, usually, 0.1),
    }
    runs = {item: run_of(home=item) for item in "ab"}
    np.testing.assert_allclose(rw.evaluate(rows, runs, "p@1").means()["clicks"], 0.3, atol=0.02)


def test_a_measure_that_is_no_sum_of_gains_is_refused():
    with pytest.raises(SettingError, match="cannot judge alpha-ndcg@3 fairly"):
        rw.evaluate(tiny_log(), run_of(x="abc"), "alpha-ndcg@3")
