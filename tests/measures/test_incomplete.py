"""Measures that read more than the relevant items: bpref, judged and α-nDCG."""

from math import log2

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.measures.accuracy import per_query
from tests.measures.builders import run_of, truth_of

LISTS = st.lists(st.integers(10, 29), min_size=1, max_size=15, unique=True)


def judgments(rows, columns):
    frame = pl.DataFrame([("q", *row) for row in rows], ["query", *columns], orient="row")
    return rw.Judgments.from_frame(frame)


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@given(LISTS, st.dictionaries(st.integers(10, 29), st.integers(-1, 2), min_size=1))
def test_bpref_and_judged_equal_their_definitions(listed, grades):
    def bpref(shown, rel):
        good = {item for item, grade in grades.items() if grade >= rel}
        bad = {item for item, grade in grades.items() if 0 <= grade < rel}
        above = [len(bad & set(shown[:at])) for at, item in enumerate(shown) if item in good]
        most = min(len(good), len(bad))
        return sum(1 - min(n, len(good)) / most if n else 1 for n in above) / max(len(good), 1)

    truth, run = judgments(grades.items(), ["item", "grade"]), run_of({"q": listed})
    found = per_query(["bpref", "p@2", "bpref(rel=2)@6", "judged@6"], run, truth)[0]
    top = listed[:6]
    assert found == pytest.approx(
        [
            bpref(listed, 1),
            sum(grades.get(item, 0) >= 1 for item in listed[:2]) / 2,
            bpref(top, 2),
            sum(item in grades for item in top) / len(top),
        ]
    )


@given(
    LISTS,
    st.dictionaries(st.tuples(st.integers(10, 29), st.integers(1, 4)), st.integers(0, 2)),
    st.sampled_from([0, 0.5, 0.75, 1]),
    st.sampled_from([1, 2]),
)
def test_alpha_ndcg_equals_its_definition(listed, grades, alpha, rel):
    grades = {(10, 1): 0, (10, 2): 0} | grades
    covers = {item: set() for item in range(10, 30)}
    for (item, subtopic), grade in grades.items():
        covers[item] |= {subtopic} if grade >= rel else set()

    def gain(item, above):
        return sum((1 - alpha) ** sum(s in covers[a] for a in above) for s in covers[item])

    def dcg(items):
        return sum(gain(item, items[:at]) / log2(at + 2) for at, item in enumerate(items))

    best = []
    for _ in range(8):
        best.append(max((gain(item, best), item) for item in covers if item not in best)[1])
    truth = judgments([(*key, g) for key, g in grades.items()], ["item", "subtopic", "grade"])
    found = per_query(f"alpha-ndcg(alpha={alpha},rel={rel})@8", run_of({"q": listed}), truth)
    assert found[0, 0] == pytest.approx(dcg(listed[:8]) / dcg(best) if dcg(best) else 0)


def test_alpha_ndcg_without_subtopics_is_refused():
    with pytest.raises(InputError, match="by subtopic"):
        rw.evaluate(truth_of({"q": {1: 1}}), run_of({"q": [1]}), "alpha-ndcg@5")
