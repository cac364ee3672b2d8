"""Named groups of queries, such as head and tail, or phone and desktop."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import Frame
from rankwise.data.ids import Ids, as_series, id_text
from rankwise.data.tables import names as usual
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.table import Table

Segments: TypeAlias = dict[str, Ids]  # each segment's queries. A query may be in several

MAX_SEGMENTS = 1000
SEGMENTS = Kind(
    "segments",
    {
        "query": [*usual.QUERY, *usual.USER, "id"],
        "segment": ["segment", "segments", "group", "slice", "cohort", "bucket"],
    },
    needed=["query"],
    unheaded=["query", "segment"],
    uses_other_columns=True,
)


def as_segments(given: Mapping[Any, Any] | Frame) -> Segments:
    """Take a frame with query and segment columns, or a dict of each segment's queries.

    >>> segments = as_segments(pl.DataFrame({"query": [1, 2, 3], "kind": ["head", "tail", "tail"]}))
    >>> {name: queries.to_list() for name, queries in segments.items()}
    {'head': [1], 'tail': [2, 3]}
    """
    if not isinstance(given, Mapping) or {"query", "segment"} <= given.keys():
        return segments_of(Table.of(given, SEGMENTS))
    _require_few(len(given), "The dict")
    if any(isinstance(queries, str | int) for queries in given.values()):
        raise InputError("A dict of segments holds each one's queries, as in {'head': [1, 2]}.")
    return {str(name): Ids.of(queries) for name, queries in given.items()}


def segments_of(table: Table) -> Segments:
    """Group a table's queries by segment, in order of first appearance. A blank is no segment."""
    if "segment" not in table:
        if len(table.other_columns) != 1:
            remedy = "Say which with --columns segment=NAME."
            raise table.lacks("column that is plainly the segment", remedy)
        table.roles["segment"] = table.other_columns[0]
    cells = table["segment"]
    if cells.dtype.is_nested():
        raise InputError(
            f"{table.source} has {cells.dtype} values in its column {cells.name}. "
            "Give one segment a row, and repeat a query that is in several."
        )
    names = id_text(as_series(cells.fill_nan(None) if cells.dtype.is_float() else cells))
    rows = pl.DataFrame({"query": table.ids("query"), "segment": names.str.strip_chars()})
    groups = rows.filter(pl.col("segment") != "").group_by("segment", maintain_order=True).all()
    _require_few(groups.height, f"The column {cells.name} of {table.source}")
    return {name: Ids.of(groups["query"][at]) for at, name in enumerate(groups["segment"])}


def _require_few(count: int, source: str) -> None:
    if not count:
        raise InputError(f"{source} names no segment. Give each query one, such as head or tail.")
    if count > MAX_SEGMENTS:
        raise InputError(
            f"{source} has {count:,} segments, and the limit is {MAX_SEGMENTS:,}. "
            "Give a few names that queries share. For each query's own values, use --per-query."
        )
