"""A user's own measures, and the records that every measure has."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import rankwise as rw
from rankwise.core.errors import SettingError
from rankwise.measures import registry
from rankwise.measures.accuracy import of_grades
from rankwise.measures.measure import Measure
from rankwise.synthetic.documents import generate_documents
from tests.measures.builders import run_of, truth_of

TRUTH = truth_of({"a": {1: 2, 2: 0, 9: 3}, "b": {1: 1}, "unlisted": {1: 1}})
RUN = run_of({"a": [2, 1, 3], "b": [3, 2, 1], "unjudged": [1]})


@pytest.fixture(autouse=True)
def _no_measure_outlives_its_test(monkeypatch):
    monkeypatch.setattr(registry, "_defined", {})


def my_ndcg(grades, ideal, k):
    def dcg(values):
        return (values / np.log2(np.arange(len(values)) + 2)).sum()

    return dcg(grades) / dcg(ideal[:k]) if len(ideal) else 0


def values(comparison, text):
    return dict(comparison.per_query().filter(measure=text).select("query", "value").rows())


@pytest.mark.parametrize("cut", ["", "@1", "@2"])
def test_a_function_of_grades_equals_the_measure_that_it_copies(cut):
    rw.define_measure(my_ndcg)
    rw.define_measure(lambda items, grades, ideal, k: my_ndcg(grades, ideal, k), "by-items")
    comparison = rw.evaluate(
        TRUTH, RUN, [f"{name}{cut}" for name in ("ndcg", "my_ndcg", "by-items")]
    )
    for name in ("my_ndcg", "by-items"):
        assert values(comparison, name + cut) == pytest.approx(values(comparison, f"ndcg{cut}"))


def test_a_bare_function_of_items_needs_no_truth_and_no_name():
    def revenue(query, items, scores):
        return None if query == "b" else sum(items) * 10 + scores[-1]

    comparison = rw.evaluate(None, RUN, revenue)
    assert values(comparison, "revenue") == {"a": 58, "unjudged": 10}
    assert comparison["revenue"] == 34


def test_a_number_default_is_an_option_and_a_whole_one_can_index():
    rw.define_measure(lambda grades, atPlace=0: grades[atPlace], "grade")
    assert of_grades(["grade", "grade(atPlace=1)"], np.array([3, 2]), [0, 2]).tolist() == [[3, 2]]


def test_a_function_that_changes_its_inputs_harms_no_other_measure():
    def vandal(grades, ideal):
        grades[:], ideal[:] = 9, 9
        return 0

    assert (
        rw.evaluate(TRUTH, RUN, [vandal, "ndcg"])["ndcg"] == rw.evaluate(TRUTH, RUN, "ndcg")["ndcg"]
    )


def test_where_lower_is_better_a_rise_is_the_loss_and_no_list_is_no_zero():
    rw.define_measure(lambda grades: (grades == 0).sum(), "misses", lower_is_better=True)
    runs = {"old": RUN, "new": run_of({"a": [1], "b": [4, 5, 6]})}
    comparison = rw.evaluate(TRUTH, runs, "misses")
    assert comparison.worst().select("query", "difference").rows() == [("b", 1)]
    assert comparison["old", "misses"] == 2


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_a_forecast_of_a_copied_measure_is_that_of_the_original(tmp_path):
    rw.define_measure(my_ndcg)
    documents = generate_documents(40, 3, length=6)[0]
    run = rw.RankSVM().fit(documents).rank(documents)
    ours, theirs = (
        rw.Forecaster(measures=text, method="mean").fit(run=run, truth=documents)
        for text in ("my_ndcg@3", "ndcg@3")
    )
    ours.save(tmp_path / "m.rw")
    found = rw.load(tmp_path / "m.rw").predict(run=run)["forecast"]
    assert found.to_list() == pytest.approx(theirs.predict(run=run)["forecast"].to_list())
    registry._defined.clear()
    with pytest.raises(rw.RankwiseError, match="define_measure"):
        rw.load(tmp_path / "m.rw")


def test_a_measure_reaches_a_process_that_never_defined_it():
    rw.define_measure(my_ndcg)
    sent = pickle.dumps(Measure.parse("my_ndcg@2"))
    registry._defined.clear()
    assert of_grades(pickle.loads(sent), np.array([1, 0]), [0, 2]).tolist() == [1]


@pytest.mark.parametrize(
    ("function", "name", "fragment"),
    [
        (my_ndcg, "MRR", "built-in"),
        (lambda grades: 0, None, "name is a letter"),
        (lambda relevance: 0, "x", "choose from: grades"),
        (lambda k: 0, "x", "reads no list"),
        (lambda grades: grades, "x", "one finite number"),
        (lambda grades: np.inf, "x", "one finite number"),
    ],
)
def test_a_wrong_function_is_refused(function, name, fragment):
    with pytest.raises(SettingError, match=fragment):
        rw.evaluate(TRUTH, RUN, rw.define_measure(function, name))


@pytest.mark.parametrize("text", ["judged@5", "bpref", "alpha-ndcg@5", "ild@5"])
def test_only_what_follows_from_grades_is_forecast(text):
    with pytest.raises(SettingError, match="Cannot forecast"):
        Measure.parse(text).require_forecastable()


def test_every_record_has_its_own_names_and_is_in_the_help_and_the_manual(cli):
    names = [name for record in registry.records() for name in record.names]
    assert len(names) == len(set(names))
    listed = cli("evaluate", "--list-measures").out
    manual = (Path(__file__).parents[2] / "docs/measures.md").read_text()
    for record in registry.records():
        assert record.summary in listed
        assert f"`{record.name}`" in manual
