"""A store's events as one more table of a log, beside the files that hold its earlier rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.ids import id_text, typed_ids
from rankwise.data.log.clock import Clock
from rankwise.data.log.reading import Reading
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.table import Table
from rankwise.data.tables.times import UnclearTimesError, times
from rankwise.io.databases import StoredLog
from rankwise.io.source import Source
from rankwise.store.records import EARLIEST_DATE, digest_of


def with_stored_logs(files: list[Table], logs: Sequence[StoredLog], kind: Kind) -> list[Table]:
    """Return the files' tables and then the stores'.

    A row that is in both counts once, and whoever a store has erased leaves the files too.
    """
    from rankwise.store.frames import events_frame
    from rankwise.store.store import Store

    who, tables = kind.needed[0], list(files)
    for log in logs:
        with Store(log.location.address) as store:
            events = events_frame(store, log.position)
            erased = store.erased_between(0, store.head().position)
        for table in files if erased else []:
            people = id_text(table.ids_or_null(who))
            distinct = people.drop_nulls().unique().to_list()
            gone = [name for name in distinct if digest_of(name, log.store_name) in erased]
            table.drop(people.is_in(gone).fill_null(False), "left out as erased")
        own = _table_of(events, log.name, tables, who, kind.named)
        for table in tables:
            own.drop(_also_in(own, table, who), "in both a file and the store, and counted once")
        tables.append(own)
    filled = [table for table in tables if len(table)]
    if not filled:
        raise InputError(f"{logs[0].name} has no events yet. Post some, or give a file beside it.")
    filled[0].counts = sum((each.counts for each in tables if not len(each)), filled[0].counts)
    return filled


def for_training(tables: Sequence[Table], sources: Sequence[Source], reading: Reading) -> Reading:
    """Give the stores' tables the columns that a reading needs, and note how far each was read."""
    logs = [source for source in sources if isinstance(source, StoredLog)]
    for table in tables:
        if all(table.source != log.name for log in logs):
            continue
        if reading.events is not None or reading.hide is not None:
            table.roles["event"] = "event"
        if reading.min_rating is not None:  # as in a request, an event with no rating is a like
            column = table.roles.setdefault("rating", "rating")
            table.frame = table.frame.with_columns(pl.col(column).fill_null(reading.min_rating))
    return replace(reading, store_positions={log.store_name: log.position for log in logs})


def _table_of(
    events: pl.DataFrame, name: str, others: Sequence[Table], who: str, named: Mapping[str, str]
) -> Table:
    """Lay the events out as the other tables are, so that they can be read as one log."""
    frame = events.select(
        "event",
        "rating",
        "value",
        "session",
        user=typed_ids(events["person"]),
        item=typed_ids(events["item"]),
        time=_times_like(events["time"], _times(others[0]) if others else None),
        step=events["time"].cast(pl.Int64),
    )
    roles = {who: "user", "item": "item", "time": "time"}
    roles |= {role: role for role in ("event", "rating") if frame[role].count()}
    if named.get("rating") == "value":
        roles["rating"] = "value"
    if named.get("weight"):
        ratings = {"rating", *(table.roles.get("rating") for table in others)}
        otherwise = events["rating" if named["weight"] in ratings else "value"].clip(0)
        frame = frame.with_columns(weight=events["weight"].fill_null(otherwise).fill_null(1))
        roles["weight"] = "weight"
    for role in ("basket", "step"):
        if others and all(role in table for table in others):
            roles[role] = "step"
    roles = {role: column for role, column in roles.items() if named.get(role) != ""}
    return Table(frame, roles, name, form="typed", named=frozenset(roles))


def _times_like(stored: pl.Series, other: pl.Series | None) -> pl.Series:
    if other is None or not other.count():
        are_dates = bool((stored >= EARLIEST_DATE).any())
        return _dates(stored) if are_dates else stored
    if other.dtype.is_temporal():
        return _dates(stored)
    ticks = stored * (Clock.of(other).per_second or 1)
    return ticks.round().cast(pl.Int64) if other.dtype.is_integer() else ticks


def _dates(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))


def _also_in(own: Table, other: Table, who: str) -> pl.Series:
    """Mark the rows that the other table has too, by their user, item, time and type."""
    typed = "event" in own and "event" in other
    ours, theirs = (_keys(table, who, typed) for table in (own, other))
    found = ours.with_row_index().join(theirs, ours.columns, "semi")["index"]
    return pl.int_range(len(own), eager=True).is_in(found.cast(pl.Int64).implode())


def _keys(table: Table, who: str, typed: bool) -> pl.DataFrame:
    time = _times(table)
    if time is None:
        time = pl.Series(dtype=pl.Float64).clear(len(table))
    elif time.dtype.is_temporal():
        time = time.dt.epoch("ms")
    user, item = (id_text(table.ids_or_null(role)) for role in (who, "item"))
    keys = pl.DataFrame({"user": user, "item": item, "time": time.cast(pl.Float64)})
    if typed:
        kinds = id_text(table["event"]).str.strip_chars().str.to_lowercase()
        keys = keys.with_columns(event=kinds.fill_null(""))
    # Each row matches one other at most, so that three like rows beside two make three.
    return keys.with_columns(copy=pl.int_range(pl.len()).over(keys.columns))


def _times(table: Table) -> pl.Series | None:
    try:
        return times(table) if "time" in table else None
    except UnclearTimesError:
        return None
