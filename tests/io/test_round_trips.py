from functools import partial

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rankwise as rw

awkward = st.sampled_from(
    ["007", "7", "NA", "null", "1e3", "=1+1", "a,b", 'say "x"', "a;b", "é", "#1"]
)
words = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=6)
doubles = st.floats(allow_nan=False, allow_infinity=False)
singles = st.integers(-999, 999).map(lambda n: n / 7)  # trec_eval ties closer scores
reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
FORMATS = [".csv", ".tsv.gz", ".parquet", ".jsonl"]


def rows_of(ids, *values):
    return st.lists(
        st.tuples(ids, ids, *values), min_size=1, max_size=8, unique_by=lambda row: row[:2]
    )


def assert_survives(noun, read, path):
    rw.write(noun, path)
    try:
        read(path)
    except rw.RankwiseError as error:  # every cell may hold another separator
        assert "--separator" in str(error)
        read = partial(read, separator="tab" if ".tsv" in path.name else ",")
    before, after = (each.to_frame().cast({pl.Int64: pl.String}) for each in (noun, read(path)))
    assert_frame_equal(after, before, check_exact=True)


@reusing_the_folder
@pytest.mark.parametrize("form", FORMATS)
@given(rows_of(awkward | words, doubles))
def test_interactions(tmp_path, form, rows):
    data = rw.Interactions.from_frame(pl.DataFrame(rows, ["user", "item", "rating"], orient="row"))
    assert_survives(data, rw.read_interactions, tmp_path / f"data{form}")


@reusing_the_folder
@pytest.mark.parametrize("form", [*FORMATS, ".trec"])
@given(rows=st.data())
def test_runs(tmp_path, form, rows):
    drawn = rows.draw(
        rows_of(words, singles) if form == ".trec" else rows_of(awkward | words, doubles)
    )
    frame = pl.DataFrame(drawn, ["query", "item", "score"], orient="row")
    frame = frame.unique(["query", "score"], maintain_order=True)
    assert_survives(rw.Run.from_frame(frame), rw.read_run, tmp_path / f"run{form}")


@reusing_the_folder
@pytest.mark.parametrize("form", [".txt", ".csv", ".parquet"])
@given(rows_of(words, st.integers(0, 4), *[st.floats(width=32, allow_infinity=False)] * 2))
def test_documents(tmp_path, form, rows):
    query, item, grade, *values = map(list, zip(*rows, strict=True))
    documents = rw.Documents.from_arrays(list(zip(*values, strict=True)), query, grade, item=item)
    assert_survives(documents, rw.read_documents, tmp_path / f"documents{form}")


@reusing_the_folder
@pytest.mark.parametrize("form", FORMATS)
@given(
    st.dictionaries(
        awkward | words, st.lists(st.sampled_from(["x", "y z", "a,b"]), min_size=1), min_size=1
    )
)
def test_items(tmp_path, form, tags):
    items = rw.Items.from_frame({"item": list(tags), "tags": list(tags.values())})
    assert_survives(items, rw.read_items, tmp_path / f"items{form}")
