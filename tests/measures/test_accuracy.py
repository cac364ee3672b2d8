from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise.core.errors import SettingError
from rankwise.measures import accuracy
from rankwise.measures.accuracy import of_grades, per_query
from rankwise.measures.conventions import CONVENTIONS
from rankwise.measures.measure import Measure
from tests.measures.builders import run_of, truth_of

MEASURES = [
    *(f"{name}{cut}" for name in ("ndcg", "p", "recall", "rr", "err", "map") for cut in ("", "@4")),
    *("p(rel=2)@3", "recall(rel=2.5)@9", "rr(rel=3)@5", "map(rel=2)", "err(top=6)@3", "ndcg@1"),
    *("success@2", "success(rel=3)", "rprec", "rprec(rel=2)@3", "rbp", "rbp(p=0.5,rel=2)@5"),
]
GRADES = st.sampled_from([0, 0, 0.5, 1, 2, 3, 4])


def plain(text, listed, judged, top, convention):
    """Each measure straight from its definition."""
    measure = Measure.parse(text)
    k = measure.cutoff
    shown = listed[:k]
    hits = [rank for rank, grade in enumerate(shown, 1) if grade >= measure.rel]
    relevant = sum(grade >= measure.rel for grade in judged)
    nothing = float(convention == "lightgbm")

    def dcg(grades):
        gains = grades if convention in ("default", "trec") else [2**g - 1 for g in grades]
        logs = [log2(max(r, 2) if convention == "letor" else r + 1) for r in range(1, 99)]
        return sum(gain / log for gain, log in zip(gains, logs, strict=False))

    match measure.name:
        case "ndcg" if convention == "letor" and len(listed) < (k or 0):
            return 0
        case "ndcg":
            return dcg(shown) / dcg(sorted(judged)[::-1][:k]) if any(judged) else nothing
        case "p":
            return len(hits) / (len(shown) if convention == "ranklib" or not k else k)
        case "recall":
            return len(hits) / relevant if relevant else 0
        case "rr":
            return 1 / hits[0] if hits else 0
        case "success":
            return float(bool(hits))
        case "rprec":
            return sum(rank <= relevant for rank in hits) / relevant if relevant else 0
        case "rbp" if convention == "trec" and not measure.options["rel"]:
            return 0.1 * sum(grade / max(1, *judged) * 0.9**i for i, grade in enumerate(shown))
        case "rbp":
            p = measure.options["p"] or 0.8
            return (1 - p) * sum(p ** (rank - 1) for rank in hits)
        case "map":
            over = min(relevant, k or relevant) if convention == "lightgbm" else relevant
            return sum(n / rank for n, rank in enumerate(hits, 1)) / over if over else nothing
    stop = (2.0 ** np.array(shown) - 1) / 2 ** (measure.options["top"] or top)
    return sum(stop[i] / (i + 1) * np.prod(1 - stop[:i]) for i in range(len(stop)))


@pytest.mark.parametrize("convention", CONVENTIONS)
@given(
    st.lists(
        st.tuples(
            st.lists(st.integers(0, 50), min_size=1, max_size=30, unique=True),
            st.dictionaries(st.integers(0, 60), GRADES, min_size=1, max_size=60),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_values_equal_the_definitions_and_lie_between_0_and_1(convention, queries):
    run = run_of({query: listed for query, (listed, _) in enumerate(queries)})
    truth = truth_of({query: queries[query][1] for query in reversed(range(len(queries)))})
    values = per_query(MEASURES, run, truth, convention)
    for row, (listed, judged) in zip(values, queries, strict=True):
        grades = [judged.get(item, 0) for item in listed]
        known = list(judged.values()), truth.top_grade, convention
        assert row == pytest.approx([plain(text, grades, *known) for text in MEASURES])
    assert ((values >= 0) & (values <= 1)).all()


def test_lists_of_grades_equal_the_definitions_in_any_blocks(monkeypatch):
    monkeypatch.setattr(accuracy, "_SPAN_ENTRIES", 100)
    rng = np.random.default_rng(0)
    offsets = np.r_[0, np.cumsum(rng.integers(1, 90, 30))]
    grades = rng.integers(4, size=offsets[-1], dtype=np.uint8)
    values = of_grades(MEASURES, grades, offsets, convention="ranklib", top=5, threads=2)
    for row, listed in zip(values, np.split(grades.astype(float), offsets[1:-1]), strict=True):
        expected = [plain(text, list(listed), listed, 5, "ranklib") for text in MEASURES]
        assert row == pytest.approx(expected)


def test_an_unjudged_query_is_nan_and_an_empty_list_is_0(monkeypatch):
    monkeypatch.setattr(accuracy, "_SPAN_ENTRIES", 1)
    run = run_of({"a": [1], "b": [1], "c": [2, 1], "d": []})
    truth = truth_of({"d": {1: 1}, "c": {1: 1}, "a": {1: 1}})
    np.testing.assert_equal(per_query("rr", run, truth, threads=2)[:, 0], [1, np.nan, 0.5, 0])
    np.testing.assert_equal(per_query("rr", run, truth, "trec")[:, 0], [1, np.nan, 0.5, np.nan])


def test_err_takes_its_top_from_all_the_judgments():
    truth = truth_of({"a": {1: 1}, "b": {1: 3}})
    values = per_query(["err", "err(top=2)"], run_of({"a": [1], "b": [1]}), truth)
    assert values == pytest.approx(np.array([[1 / 8, 1 / 4], [7 / 8, 3 / 4]]))


def test_huge_grades_do_not_overflow():
    values = of_grades(["ndcg", "err"], np.array([4999, 5000]), [0, 2], convention="lightgbm")
    assert values[0] == pytest.approx([(0.5 + 1 / log2(3)) / (1 + 0.5 / log2(3)), 0.75])


def test_a_measure_of_diversity_is_refused():
    with pytest.raises(SettingError, match="not a measure of accuracy"):
        of_grades("ild@5", np.ones(2), [0, 2])
