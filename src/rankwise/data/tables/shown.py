"""Click logs whose rows are not one result each: events, results logged twice, and totals."""

from collections.abc import Sequence

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables import names as usual
from rankwise.data.tables.names import plain
from rankwise.data.tables.table import Table, blanks, counted

_FEW_REPEATS = 0.05  # of the unclicked rows; with more, a session holds several searches


def lists_events(table: Table) -> bool:
    """Whether a row is one event, such as an impression or a click, and not one result."""
    return "event" in table and "click" not in table


def complete_events(tables: Sequence[Table]) -> None:
    """Give each event the query of its list. Drop those that concern no query and item."""
    for table in filter(lists_events, tables):
        _tell_searches_from_queries(table)
        if not (no_item := blanks(table["item"])).all():
            table.drop(no_item, "left out with no item")
        if "session" not in table or not (blank := blanks(table["query"])).any() or blank.all():
            continue
        query = pl.lit(table["query"].set(blank, None)).alias(table.roles["query"])
        table.frame = table.frame.with_columns(query)
        query, session = pl.col(table.roles["query"]), table.roles["session"]
        nearest = query.forward_fill().backward_fill()
        filled = pl.coalesce(nearest.over(session, table.roles["item"]), nearest.over(session))
        table.frame = table.frame.with_columns(filled)
        table.drop(table["query"].is_null(), "left out with no query")


def _tell_searches_from_queries(table: Table) -> None:
    """A query_id that is new for every search names the list, and the words are the query."""
    free = table.other_columns
    words = next((name for name in free if plain(name) in usual.QUERY_WORDS), None)
    if words is None or "query" in table.named or not plain(table.roles["query"]).endswith("id"):
        return
    if table["query"].drop_nulls().n_unique() > table.frame[words].drop_nulls().n_unique():
        table.note(f"{table.roles['query']} names each search")
        table.roles |= {"query": words, "session": table.roles["query"]}


def merged_events(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Make one impression of the events that a list had with a document."""
    if "list" not in rows:
        raise InputError(
            f"{table.source} lists events, and needs a session column to tell which "
            "impression each belongs to. Name it with --columns session=NAME."
        )
    if "visit" in rows and _is_reused(rows.filter(pl.col("value") == 0)):
        rows = rows.with_columns(list=pl.struct("list", "visit").hash())
    firsts = pl.exclude("list", "pair", "value").drop_nulls().first()
    # The impression says where a result was, even if its click was logged first.
    by_impression = rows.sort(pl.col("value") > 0, maintain_order=True)
    merged = by_impression.group_by("list", "pair", maintain_order=True).agg(
        pl.sum("value"), firsts
    )
    placed = merged.drop_nulls("position")
    if not placed.height:
        raise InputError(f"{table.source} has no row with a position. Fill them in.")
    if placed.height < merged.height:
        table.note(f"{counted(merged.height - placed.height, 'event')} never shown, left out")
    return placed


def _is_reused(shown: pl.DataFrame) -> bool:
    """Whether lists are numbered afresh in each visit."""
    return shown.drop_nulls("visit").n_unique(["list", "visit"]) > shown["list"].n_unique()


def without_twins(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """A result may be logged when it is shown, and again when it is clicked."""
    if "list" not in rows:
        return rows
    key = rows.select(pl.col("^(list|visit|pair|position|page)$")).hash_rows()
    clicked = rows["value"] > 0
    twins = ~clicked & key.is_in(key.filter(clicked).implode())
    if not twins.any():
        return rows
    unclicked = key.filter(~clicked)
    if unclicked.n_unique() < (1 - _FEW_REPEATS) * len(unclicked):
        return rows
    table.count("merged with the row of their click", int(twins.sum()))
    return rows.filter(~twins)


def spread_totals(rows: pl.DataFrame) -> pl.DataFrame:
    """Make two weighted rows of each that sums many impressions: the clicked, and the others."""
    shown, value = pl.col("impressions"), pl.col("value")
    weight = pl.col("weight") if "weight" in rows else pl.lit(1.0)
    clicked = pl.min_horizontal(pl.max_horizontal("click", value.sign()), shown)
    halves = [
        rows.with_columns(weight=weight * clicked, value=value / clicked),
        rows.with_columns(weight=weight * (shown - clicked), value=0.0),
    ]
    return pl.concat(halves).filter(pl.col("weight") > 0)
