"""From a click log's rows to one for each result shown, at a place counted from 1.

The rows may be events, results that were logged twice, or totals.
"""

from collections.abc import Sequence

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables import names as usual
from rankwise.data.tables.names import plain
from rankwise.data.tables.table import Table, blanks, counted

_FEW_REPEATS = 0.05  # of the unclicked rows; with more, a session holds several searches
# Rows at 0 for each row at 1. Counting from 0 gives 1 or more, and a few faulty rows give nearly 0.
_ALL_FROM_0, _MOST_FROM_0, _STRAYS = 0.95, 0.8, 0.1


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


def one_for_each_result(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Take the columns pair, position and value, and any others that `impressions_of` found."""
    rows = _merged_events(rows, table) if lists_events(table) else _without_twins(rows, table)
    if "impressions" in rows:
        rows = _spread_totals(rows)
    return _across_pages(_from_1(rows, table), table)


def _merged_events(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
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


def _without_twins(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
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


def _spread_totals(rows: pl.DataFrame) -> pl.DataFrame:
    """Make two weighted rows of each that sums many impressions: the clicked, and the others."""
    shown, value = pl.col("impressions"), pl.col("value")
    weight = pl.col("weight") if "weight" in rows else pl.lit(1.0)
    clicked = pl.min_horizontal(pl.max_horizontal("click", value.sign()), shown)
    halves = [
        rows.with_columns(weight=weight * clicked, value=value / clicked),
        rows.with_columns(weight=weight * (shown - clicked), value=0.0),
    ]
    return pl.concat(halves).filter(pl.col("weight") > 0)


def _from_1(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Count positions from 1, also where only some lists count from 0. Stray zeros are dropped."""
    position = pl.col("position")
    zeros, ones = (int((rows["position"] == place).sum()) for place in (0, 1))
    if not zeros:
        return rows
    has_lists = "list" in rows and 2 * rows["list"].n_unique() <= rows.height
    if zeros >= (_ALL_FROM_0 if has_lists else _MOST_FROM_0) * ones:
        table.note("positions counted from 0")
        return rows.with_columns(position + 1)
    are_few = zeros == 1 or zeros <= _STRAYS * ones
    if has_lists:
        has_0, has_1 = ((position == place).any().over("list") for place in (0, 1))
        ends_early = position.max().over("list") < position.max()
        # A list of 0, 2, 3 has only its first place wrong.
        shifted = has_0 & (position == 0 if are_few else True) & ~has_1
        shifted |= has_0 & has_1 & (ends_early if are_few else True)
        if lists := rows.filter(shifted)["list"].n_unique():
            table.note(f"positions counted from 0 in {counted(lists, 'list')}")
        rows = rows.with_columns(position + shifted)
    elif not are_few:
        raise InputError(
            f"{table.source} has {zeros:,} rows at position 0 and {ones:,} at 1, so only some of "
            "its lists count from 0. Count all alike, or name lists with --columns session=NAME."
        )
    table.count("left out at a stray position 0", int((rows["position"] == 0).sum()))
    return rows.filter(position > 0)


def _across_pages(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Where positions start again on each page, add the places of the pages before."""
    if "page" not in rows or rows["page"].count() == 0:
        return rows
    before = (pl.col("page") - pl.col("page").min().clip(upper_bound=1)).fill_null(0)
    if not rows.select(((before > 0) & (pl.col("position") == 1)).any()).item():
        return rows
    table.note(f"positions start again on each page of {rows['position'].to_numpy().max():g}")
    return rows.with_columns(pl.col("position") + before * pl.col("position").max())
