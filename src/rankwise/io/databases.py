"""A database as a source of rows: a server's store, or a team's own table."""

import io
from dataclasses import dataclass

import polars as pl

from rankwise.core.errors import InputError
from rankwise.io.source import Source
from rankwise.store.location import Location

_SAMPLE_ROWS = 100
_EVENT_COLUMNS = ["user", "item", "time", "event"]


@dataclass(eq=False, kw_only=True)
class OwnTable(Source):
    """A table in a database. Its content is the first rows, which are enough to tell its kind."""

    location: Location

    def whole(self) -> Source:
        """Return all of its rows."""
        return Source(self.name, _own_rows(self.location, None))


@dataclass(eq=False, kw_only=True)
class StoredLog(Source):
    """A store's events up to a position. Its content only shows that it is a log."""

    location: Location
    store_name: str
    position: int


def database_source(location: Location, wants_log: bool) -> Source:
    """Open a database. Unless a table is named, a store gives whichever its reader needs.

    Args:
        location: Where it is.
        wants_log: Whether the reader learns from what users did. For a recommender that is the
            events. For a search model, as for any other reader, it is the lists with their clicks.
    """
    from rankwise.store import frames
    from rankwise.store.store import Store

    store = Store.find(location.address) if location.table in (None, "events", "lists") else None
    if store is None:
        return OwnTable(str(location), _own_rows(location, _SAMPLE_ROWS), location=location)
    with store:
        by_default = "events" if wants_log and not frames.serves_search(store) else "lists"
        if (location.table or by_default) == "events":
            sample = _parquet(pl.DataFrame(schema=dict.fromkeys(_EVENT_COLUMNS, pl.String)))
            position = store.head().position
            return StoredLog(
                str(location), sample, location=location, store_name=store.name, position=position
            )
        lines = b"".join(frames.log_lines(store))
    if not lines:
        raise InputError(f"{location} holds no lists yet. Serve some with --store.")
    return Source(str(location), lines, "utf-8")


def _own_rows(location: Location, limit: int | None) -> bytes:
    from rankwise.store.database import Database
    from rankwise.store.frames import table_frame

    with Database(location) as database:
        return _parquet(table_frame(database, location.table, limit))


def _parquet(frame: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    frame.write_parquet(content, compression="uncompressed")
    return content.getvalue()
