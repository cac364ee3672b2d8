from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel

from rankwise.core.errors import InputError
from rankwise.measures.evaluation import evaluate
from tests.measures.builders import run_of, truth_of
from tests.twins import random_items

MEASURES = ["ndcg@3", "ild@3", "coverage@2"]
ITEMS = random_items(30, untagged=0)[0]


def lists(queries, seed):
    rng = np.random.default_rng(seed)
    return {query: rng.permutation(30)[:4].tolist() for query in queries}


GRADES = {
    query: dict.fromkeys(listed + list(range(8)), 1)
    for query, listed in lists(range(40), 0).items()
}
RUNS = {"old": lists(range(2, 43), 1), "new": lists(range(41), 2)}
SEGMENTS = {"low": range(15), "even": range(0, 44, 2), "unjudged": [99]}


def compared(only=range(100), **options):
    def kept(rows):
        return {query: row for query, row in rows.items() if query in only}

    runs = {name: run_of(kept(run)) for name, run in RUNS.items()}
    return evaluate(truth_of(kept(GRADES)), runs, MEASURES, items=ITEMS, **options)


@pytest.mark.parametrize(
    ("name", "queries"),
    [
        ("(all)", range(100)),
        ("low", range(15)),
        ("even", range(0, 44, 2)),
        ("(none)", range(15, 40, 2)),
    ],
)
def test_a_segment_is_measured_as_if_its_queries_were_all_there_is(name, queries):
    whole, alone = compared(segments=SEGMENTS), compared(queries)
    for table in ("means", "significance", "worst"):
        found = getattr(whole, table)().filter(segment=name).drop("segment", "p_holm", strict=False)
        assert found.equals(getattr(alone, table)().drop("p_holm", strict=False))
    each = whole.per_query().filter(segment=name).drop("segment")
    assert each.is_empty() if name == "(all)" else each.equals(alone.per_query())
    assert whole.segments[name]["new", "ndcg@3"] == alone["new", "ndcg@3"]


def test_p_values_are_corrected_for_the_number_of_segments():
    comparison = compared(segments=SEGMENTS)
    rows = comparison.significance().filter(measure="ndcg@3")
    assert rows["segment"].to_list() == ["(all)", "low", "even", "(none)"]
    low = [comparison.runs[run].values[:15, 0] for run in RUNS]
    assert rows["p"][1] == pytest.approx(ttest_rel(*low).pvalue)
    assert rows["p_holm"][0] == rows["p"][0]
    assert rows["p_holm"][1:].min() == pytest.approx(min(3 * rows["p"][1:].min(), 1))
    assert "no query that is measured: unjudged" in repr(comparison)
    assert r"even & new &" in comparison.to_latex()


@pytest.mark.parametrize(
    ("segments", "fragment"),
    [
        ({"a": ["x"]}, "they have 'x'"),
        ({"(all)": [1]}, "Rename"),
        ({1: "head"}, "each one's queries"),
        (pl.DataFrame({"query": [1], "device": ["a"], "land": ["b"]}), "segment=NAME"),
        (pl.DataFrame({"query": range(1001), "text": range(1001)}), "limit is 1,000"),
        (pl.DataFrame({"query": [1], "segment": [" "]}), "names no segment"),
    ],
)
def test_segments_that_cannot_be_meant_are_refused(segments, fragment):
    with pytest.raises(InputError, match=fragment):
        compared(segments=segments)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("query,segment\na,head\nb,tail\nc,tail\n", []),
        ("user_id;device\r\na;head\r\nb; tail\r\nc;tail\r\nz;\r\n", []),
        ("a\thead\nb\ttail\nc\ttail\n", []),
        ("qid,text,kind\na,x,head\nb,y,tail\nc,z,tail\n", ["--columns", "segment=kind"]),
    ],
)
def test_the_command_names_the_query_that_each_segment_lost_most_on(cli, text, flags):
    Path("segments.csv").write_text(text)
    Path("truth.csv").write_text("query,item,grade\na,1,1\nb,1,1\nc,1,1\n")
    Path("old.csv").write_text("query,item,rank\na,2,1\nb,1,1\nc,1,1\n")
    Path("new.csv").write_text("query,item,rank\na,1,1\nb,2,1\nb,1,2\nc,2,1\n")
    files = ["truth.csv", "old.csv", "new.csv", "--segments", "segments.csv"]
    finished = cli("evaluate", *files, "-m", "rr", *flags)
    rows = finished.table.filter(run="new").select("segment", "value", "difference", "worst_query")
    assert rows.rows() == [
        ("(all)", 0.5, pytest.approx(-1 / 6), "c"),
        ("head", 1, 1, None),
        ("tail", 0.25, -0.75, "c"),
    ]
    assert "Hurt most by new in rr: c (tail) -1.0000, b (tail) -0.5000." in finished.err
