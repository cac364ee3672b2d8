"""One log of searches, as different systems record it, gives one result."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.data.coerce import as_documents, as_truth
from tests.clicks import simulated

pytestmark = pytest.mark.filterwarnings("error::rankwise.core.errors.RankwiseWarning")

LOG = simulated.log()
SESSION, POSITION, CLICKED = pl.col("session"), pl.col("position"), pl.col("click") == 1
FIRST = LOG["session"][0] == SESSION


def relevance(rows):
    log = as_truth(rows)
    frame = log.to_judgments().to_frame().with_columns(relevance=log.relevance())
    return frame.sort("query", "item")


def events(shown="impression", click="click", **blanked):
    clicks = LOG.filter(CLICKED).with_columns(event=pl.lit(click), **blanked)
    both = pl.concat([clicks, LOG.with_columns(event=pl.lit(shown))], how="vertical_relaxed")
    return both.drop("click")


LAYOUTS = {
    "clicks with no query": lambda: events(query=None, position=None),
    "analytics names": lambda: events("view_item_list", "select_item"),
    "a visit of many searches": lambda: (
        events().rename({"session": "search_id"}).with_columns(session_id=0)
    ),
    "searches counted in each visit": lambda: events().with_columns(
        search_id=SESSION % 2, session=SESSION // 2
    ),
    "an id for each search": lambda: events().rename(
        {"session": "query_id", "query": "user_query", "item": "object_id", "position": "ordinal"}
    ),
    "logged again on a click": lambda: pl.concat(
        [LOG.with_columns(pl.col("click") * 0), LOG.filter(CLICKED)]
    ),
    "pages": lambda: LOG.with_columns(
        page=(POSITION - 1) // 3 + 1, position=(POSITION - 1) % 3 + 1
    ),
    "pages from 0": lambda: LOG.with_columns(page=(POSITION - 1) // 3, position=(POSITION - 1) % 3),
    "pages that count on": lambda: LOG.with_columns(page=(POSITION - 1) // 3 + 1),
    "half from 0": lambda: LOG.with_columns(POSITION - SESSION % 2),
    "one list from 0": lambda: LOG.with_columns(POSITION - FIRST),
    "one first place at 0": lambda: LOG.with_columns(POSITION - (FIRST & (POSITION == 1))),
    "a stray 0": lambda: pl.concat([LOG, LOG[:1].with_columns(POSITION * 0)]),
    "a stray 0 and no lists": lambda: pl.concat([LOG, LOG[:1].with_columns(POSITION * 0)]).drop(
        "session"
    ),
    "totals": lambda: LOG.group_by("query", "item", "position").agg(
        impressions=pl.len(), clicks=pl.sum("click")
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_plain_logs_relevance(layout):
    assert_frame_equal(relevance(LAYOUTS[layout]()), relevance(LOG))


def test_a_session_that_repeats_its_search_keeps_every_impression():
    assert_frame_equal(relevance(LOG.with_columns(session=0)), relevance(LOG))


def test_what_cannot_be_told_is_refused():
    with pytest.raises(rw.RankwiseError, match="position 0"):
        relevance(LAYOUTS["half from 0"]().drop("session"))
    with pytest.raises(rw.RankwiseError, match=r"not known: poke.*--events"):
        relevance(events(click="poke"))


def test_what_follows_a_click_is_no_feature(tmp_path):
    rows = simulated.with_features(LOG).with_columns(
        dwell_ms=POSITION, revenue=0, spent=pl.when(CLICKED).then(POSITION), query_text=pl.lit("a")
    )
    rows.write_csv(tmp_path / "log.csv")
    for documents in (as_documents(rows), rw.read_documents(tmp_path / "log.csv")):
        assert documents.features.names == sorted(simulated.NAMES)
    with pytest.warns(rw.RankwiseWarning, match="vary"):
        assert rw.read_documents(tmp_path / "log.csv", features="spent").features.names == ["spent"]


def test_a_frame_that_lacks_a_named_column_is_refused_as_a_file_is():
    rows = {"query": ["q"] * 2, "item": list("ab"), "position": [1, 2], "click": [1, 0]}
    with pytest.raises(InputError, match="no column 'p'"):
        rw.train(rows | {"bm25": [2, 1]}, columns="propensity=p")
