"""A database's rows as tables: a store's events and lists, or a team's own table."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import polars as pl
from sqlalchemy import BigInteger, Double, MetaData, Table, Text, column, inspect, select

from rankwise.core.errors import InputError
from rankwise.data.log.vocabulary import LIKES, UNUSED, event_type
from rankwise.data.tables.columns import some
from rankwise.store.database import Database
from rankwise.store.records import ServedList
from rankwise.store.schema import events, lists
from rankwise.store.store import Store

_ROWS_AT_ONCE = 50_000
_TYPES = {BigInteger: pl.Int64, Double: pl.Float64, Text: pl.String}


def events_frame(store: Store, last: int) -> pl.DataFrame:
    """Return the events up to a position, in the order in which they came."""
    read = events.c["position", "person", "item", "time", "event", "rating", "weight", "value"]
    query = select(*read, events.c.received, events.c.session).where(events.c.position <= last)
    return _frame(store.database, query.order_by(events.c.position))


def lists_frame(store: Store) -> pl.DataFrame:
    """Return a row for each list served, oldest first, with its `entries` as JSON."""
    return _frame(store.database, select(lists).order_by(lists.c.time, lists.c.session))


def serves_search(store: Store) -> bool:
    """Whether the store's lists are a search model's."""
    route = select(lists.c.route).where(lists.c.route != "/diversify").limit(1)
    with store.database.reading() as connection:
        return connection.execute(route).scalar() in ("/rank", "/search")


def log_lines(store: Store) -> Iterator[bytes]:
    """Yield the lists as `serve --log` writes them, with a `click` on each item that was liked."""
    named = select(events.c.session, events.c.item, events.c.event).join(
        lists, lists.c.session == events.c.session
    )
    with store.database.reading() as connection:
        clicked = {
            (session, item)
            for session, item, kind in connection.execute(named)
            if kind is None or event_type(kind).meaning in (*LIKES, UNUSED)
        }
    for fields in lists_frame(store).iter_rows(named=True):
        own = {
            "query": fields["query"] or fields["person"],
            "entries": json.loads(fields["entries"]),
        }
        for row in ServedList(**fields | own).log_rows():
            row["click"] = int((row["session"], str(row["item"])) in clicked)
            yield json.dumps(row, separators=(",", ":")).encode() + b"\n"


def table_frame(database: Database, name: str | None, limit: int | None = None) -> pl.DataFrame:
    """Return a table or a view, which needs no name if it is the only one."""
    with database.reading() as connection:
        schema, _, name = (name or "").rpartition(".")
        found = inspect(connection)
        names = found.get_table_names(schema or None) + found.get_view_names(schema or None)
        if name not in names and (name or len(names) != 1):
            raise InputError(
                f"Name one of the tables in {database.location} by adding ?table=NAME. "
                f"It has: {some(names) or 'none'}."
            )
        own = Table(name or names[0], MetaData(), schema=schema or None, autoload_with=connection)
    # SQLite lets a column hold any type, so its declared one is not to be applied.
    untyped: list[Any] = [column(each.name) for each in own.columns]
    query = select(*untyped).select_from(own).order_by(*own.primary_key).limit(limit)
    return _frame(database, query)


def _frame(database: Database, query: Any) -> pl.DataFrame:
    types = {each.name: _TYPES.get(type(each.type)) for each in query.selected_columns}
    parts = [pl.DataFrame(schema={name: kind or pl.Null for name, kind in types.items()})]
    with database.explained(), database.engine.connect() as connection:
        result = connection.execution_options(yield_per=_ROWS_AT_ONCE).execute(query)
        for rows in result.partitions():
            columns = zip(types.items(), zip(*rows, strict=True), strict=True)
            parts.append(pl.DataFrame([_series(*typed, cells) for typed, cells in columns]))
    return pl.concat(parts, how="vertical_relaxed")


def _series(name: str, kind: Any, cells: Sequence[Any]) -> pl.Series:
    if kind is not None:
        return pl.Series(name, cells, kind)
    kinds = set(map(type, cells)) - {type(None)}
    if kinds & {str, UUID, Decimal, dict, bytes}:
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells, strict=False)
