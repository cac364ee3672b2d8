import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rankwise.core.errors import InputError, RankwiseWarning, SettingError
from rankwise.measures.evaluation import evaluate
from tests.measures.builders import history_of, items_of, run_of, truth_of
from tests.twins import random_items

ITEMS = items_of({1: "a", 2: "b", 3: "a", 4: "c"})
TRUTH = truth_of({"q1": {1: 1}, "q2": {2: 1}, "q3": {3: 1}, "q4": {4: 1}})
OLD = run_of({"q1": [1, 2], "q2": [2, 1], "q3": [1, 3], "q4": [4, 1]})
NEW = run_of({"q1": [2, 1], "q2": [3, 1], "q3": [3, 1], "q4": [4, 2]})


def test_unjudged_lists_leave_every_mean_and_missing_lists_score_0():
    run = run_of({"q1": [1, 3], "q2": [1, 2], "stranger": [4, 2]})
    comparison = evaluate(TRUTH, run, ["RR", "ild", "coverage"], items=ITEMS)
    assert comparison.means().drop("sd_from_random", "value_low", "value_high").rows() == [
        ("run", "RR", 1.5 / 4, 4, 1, 2),
        ("run", "ild", 0.5, 2, 1, 2),
        ("run", "coverage", 0.75, 2, 1, 2),
    ]
    assert "1 query that nobody judged" in str(comparison)
    assert "2 queries judged but with no list" in str(comparison)
    assert evaluate(TRUTH, run, "rr", convention="trec")["rr"] == 1.5 / 2


def test_diversity_needs_no_truth():
    runs = {"a": run_of({7: [1, 3], 8: [1, 2]}), "b": run_of({"8": [1, 3], "x": [1]})}
    comparison = evaluate(None, runs, "ild", items=ITEMS)
    expected = [("a", "7", "ild", 0), ("a", "8", "ild", 1), ("b", "8", "ild", 0)]
    assert comparison.per_query().rows() == expected
    assert comparison.significance().select("difference", "p").rows() == [(-1, None)]


def test_coverage_gini_and_novelty():
    history = history_of({"u": [1, 2], "v": [1, 3], "w": [1, 2], "x": [1]})
    run = run_of({"u": [2, 4, 3], "v": [2, 1]})
    found = evaluate(None, run, ["coverage@2", "gini@2", "novelty@2"], items=ITEMS, history=history)
    counts = np.array([1, 2, 0, 1])
    assert found["coverage@2"] == 0.75
    assert found["gini@2"] == np.abs(counts[:, None] - counts).sum() / (2 * 3 * counts.sum())
    assert found.per_query()["value"].to_list() == [(1 + 2) / 2, (1 + 0) / 2]
    assert evaluate(None, run, "coverage@1", history=history)["coverage@1"] == 1 / 3


def test_standard_deviations_from_random_lists():
    # A random pair is alike, with ILD 0, one time in six.
    means = evaluate(None, run_of({"q": [1, 3]}), "ild@2", items=ITEMS).means()
    assert means["sd_from_random"][0] == pytest.approx(-np.sqrt(5), abs=0.15)


def test_differences_their_significance_and_the_worst_queries():
    comparison = evaluate(TRUTH, {"new": NEW, "old": OLD, "copy": OLD}, "rr", baseline="old")
    new, copy = comparison.significance().iter_rows(named=True)
    theirs = stats.ttest_rel([0.5, 0, 1, 1], [1, 1, 0.5, 1])
    assert (new["difference"], new["gain"], new["lose"], new["level"]) == (-0.25, 0.25, 0.5, 0.25)
    assert (new["low"], new["high"]) == pytest.approx(theirs.confidence_interval())
    assert (new["p"], new["p_holm"]) == pytest.approx((theirs.pvalue, min(2 * theirs.pvalue, 1)))
    assert (copy["p"], copy["level"]) == (1, 1)
    assert comparison.worst(5).rows() == [
        ("new", "q2", "rr", 0, 1, -1),
        ("new", "q1", "rr", 0.5, 1, -0.5),
    ]
    assert comparison.worst(1)["query"].to_list() == ["q2"]
    assert comparison.to_frame()["difference"].to_list() == [-0.25, None, 0]


def test_the_other_two_tests():
    def p(test):
        return evaluate(TRUTH, [OLD, NEW], "rr", test=test).significance()["p"][0]

    welch = stats.ttest_ind([0.5, 0, 1, 1], [1, 1, 0.5, 1], equal_var=False)
    assert p("unpaired") == pytest.approx(2 * stats.norm.sf(abs(welch.statistic)))
    assert p("randomisation") == 6 / 8


def test_users_text_stays_text():
    truth = truth_of({query: {1: 1} for query in range(9)})
    runs = {"[a]_50%\n\\input{x}": run_of({query: [2, 1] for query in range(9)})}
    runs["<b>&\x1b[31m"] = run_of({query: [1] for query in range(9)})
    comparison = evaluate(truth, runs, "rr")
    assert comparison.to_latex().splitlines()[5:7] == [
        r"{[}a]\_50\%\textbackslash{}n\textbackslash{}input\{x\} & 0.5000 \\",
        r"\textless{}b\textgreater{}\&\textbackslash{}x1b{[}31m & "
        r"\textbf{1.0000} ($+0.5000^{*}$) \\",
    ]
    assert "\x1b" not in str(comparison) and "1.0000 (+0.5000*)" in str(comparison)
    assert "<b>" not in comparison._repr_html_()


def test_ids_that_never_match_are_pointed_out():
    with pytest.raises(InputError, match="share no query: the run has 'Q1', and the truth"):
        evaluate(TRUTH, run_of({"Q1": [1]}), "rr")
    with pytest.raises(InputError, match="the history share no item"):
        evaluate(None, run_of({"q1": [1]}), "novelty", history={"user": ["q1"], "item": ["x"]})
    with pytest.warns(RankwiseWarning, match="share no item: the run has '001'"):
        evaluate(TRUTH, run_of({"q1": ["001"]}), "rr")
    with pytest.warns(RankwiseWarning) as caught:
        means = evaluate(None, run_of({"q1": [8, 9]}), "ild", items=ITEMS).means()
    assert "the items table share no item" in str(caught[0].message)
    assert means["value"].to_list() == [None]


@pytest.mark.parametrize(
    ("truth", "measure", "options", "fragment"),
    [
        (None, "ndcg", {}, "needs the truth"),
        (None, "eild(rel=1)", {"items": ITEMS}, "needs the truth"),
        (TRUTH, "ild", {}, "--items"),
        (TRUTH, "epd", {"items": ITEMS}, "--history"),
        (TRUTH, "gini", {}, "catalogue"),
        (TRUTH, "rr", {"baseline": "absent"}, "baseline"),
        (TRUTH, "rr", {"convention": "trek"}, "'trec'"),
        (TRUTH, "rr", {"test": "z"}, "paired"),
    ],
)
def test_a_missing_input_is_named(truth, measure, options, fragment):
    with pytest.raises(SettingError, match=fragment):
        evaluate(truth, OLD, measure, **options)


LISTS = st.lists(st.lists(st.integers(0, 11), min_size=2, max_size=8, unique=True), min_size=3)
BOUNDED = ["ndcg@3", "p@3", "recall", "rr", "err@5", "map", "ild@4", "eild", "eild(rel=1)"]
BOUNDED += ["epd@4", "epd(rel=2,discount=none)", "coverage@3", "gini@3"]


@pytest.mark.filterwarnings("ignore::rankwise.core.errors.RankwiseWarning")
@given(LISTS, st.integers(0, 99), st.sampled_from(["00{}", "{} é", "={}e1"]))
def test_row_order_and_id_spelling_change_no_measure(lists, seed, spelling):
    def rows(offset, last):
        cells = [
            (query, item, place + 1)
            for query in range(len(lists))
            for place, item in enumerate(lists[query - offset])
        ]
        return pl.DataFrame(cells, ["query", "item", last], orient="row")

    def measured(truth, run, history, items):
        history = history.select(user="query", item="item")
        comparison = evaluate(truth, run, [*BOUNDED, "novelty"], items=items, history=history)
        return comparison.means()["value"].to_list()

    def respelt(frame):
        names = [name for name in ("query", "item") if name in frame.columns]
        spelt = frame.with_columns(pl.format(spelling, 99 - pl.col(n)).alias(n) for n in names)
        return spelt.sample(fraction=1, shuffle=True, seed=seed)

    items = random_items(12, untagged=0)[0].to_frame()
    frames = rows(1, "grade"), rows(0, "rank"), rows(2, "rank"), items
    values = measured(*frames)
    assert measured(*map(respelt, frames)) == pytest.approx(values, abs=1e-12)
    assert all(0 <= value <= 1 + 1e-12 for value in values[:-1])
    assert 0 <= values[-1] <= np.log2(len(lists))


def test_one_run_alone_has_students_interval():
    from scipy import stats

    hit = np.arange(40) % 3 == 0
    truth = {"query": np.arange(40), "item": np.where(hit, 1, 2), "grade": np.ones(40)}
    run = {"query": np.arange(40), "item": np.ones(40, int), "rank": np.ones(40, int)}
    found = evaluate(truth, pl.DataFrame(run), "p@1")
    low, high = stats.ttest_1samp(hit.astype(float), 0).confidence_interval()
    assert found.means().select("value_low", "value_high").row(0) == pytest.approx((low, high))
    assert f"({low:.4f} to {high:.4f})" in repr(found)
