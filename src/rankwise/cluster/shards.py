"""From files in any order to shards: the histories of consecutive users, each on some worker."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankwise.cluster.connection import Remote, Workers
from rankwise.cluster.files import Census, FileFormat, Remarks, read_file, usable_rows
from rankwise.cluster.spill import joined_on_disk
from rankwise.core.errors import InputError, warn
from rankwise.core.progress import note, track
from rankwise.core.ragged import group_by_row, offsets_of
from rankwise.core.threads import Span, weighted_spans
from rankwise.core.types import Array, Codes, PathLike, Positions
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Clock
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories, rows_of
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.reading import Reading
from rankwise.data.log.strays import without_strays
from rankwise.data.log.timeline import Timeline
from rankwise.data.tables.interactions import views_after_clicks
from rankwise.data.tables.table import counted
from rankwise.data.tables.times import in_one_unit

MOST_ENTRIES = 10_000_000  # in one shard, or one block of items

_OUTERMOST, _TIMES_SAMPLED = 1000, 100_000  # of each shard's times


@dataclass(frozen=True, eq=False)
class Shards:
    """Each part is a `Histories` whose ids are codes. `histories` is all of them, on disk."""

    parts: list[Remote]
    histories: Histories
    reading: Reading


class _Times(NamedTuple):
    """The whole log's clock, and its oldest and newest times."""

    clock: Clock
    start: float
    end: float


def balanced_spans(sizes: Array, workers: Workers) -> list[Span]:
    """Cut rows of these sizes into a span for each worker, or more to keep each one small."""
    cumulative = offsets_of(sizes)
    count = max(workers.slots, math.ceil(cumulative[-1] / MOST_ENTRIES))
    return weighted_spans(cumulative, math.ceil(cumulative[-1] / count))


def read_shards(
    workers: Workers,
    files: Sequence[str],
    form: FileFormat,
    scratch: PathLike | None = None,
    *,
    timed: bool | None = False,
) -> Shards:
    """Give the histories that one machine would train on, for all the files read as one log.

    With `timed` None, they keep their times if they have any.
    """
    read, remarks = _read_files(workers, files, form)
    read, census = _settled(workers, read)
    if timed and census.clock is None:
        remedy = "--horizon needs the events' times. Name their column with --columns time=NAME."
        raise InputError(census.time_problem or remedy)
    merged = _deal_by_user(workers, read, census)
    del read  # or the workers would keep them
    liked = np.zeros(len(census.items), np.bool_)
    for codes in workers.each(_liked_items, merged):
        liked[codes] = True
    if not liked.any():
        raise InputError("There are no likes to train on. Is --min-rating too high?")
    catalogue = workers.send(Ids.of(np.flatnonzero(liked).astype(np.int32)))
    times = None
    if census.clock is not None and timed is not False:
        times = _times_of(workers, merged, catalogue, census.clock, required=bool(timed))
    sent = workers.send(times)
    parts = [workers.submit(_histories, rows, catalogue, sent) for rows in merged]
    del merged

    items = census.items.take(np.flatnonzero(liked))
    histories = _collect(workers, parts, census.users, items, times, scratch)
    limits = histories.suggested_limits() if census.reading.is_weighted else None
    if limits is not None and limits.outliers:
        parts = [workers.submit(Histories.within, part, limits) for part in parts]
        histories = _collect(workers, parts, census.users, items, times, scratch, is_limited=True)
    histories = replace(histories, limits=limits)
    sizes = {"row": int(census.rows.sum()), "user": len(census.users), "item": len(census.items)}
    found = [
        ", ".join(counted(count, noun) for noun, count in sizes.items()),
        "columns " + ", ".join(f"{role}={name}" for role, name in census.reading.columns.items()),
        *(f"{count:,} {what}" for what, count in remarks.counts.items()),
        *remarks.guesses,
        *census.reading.decisions(),
    ]
    where = f"{counted(len(files), 'file')} into {counted(len(parts), 'shard')}"
    note(f"Read {where}: {'; '.join(found)}.")
    return Shards(parts, histories, census.reading)


def _read_files(
    workers: Workers, files: Sequence[str], form: FileFormat
) -> tuple[list[Remote], Remarks]:
    """Return the events of each file that has any."""
    sent = workers.send(form)
    both = [workers.submit(read_file, file, sent) for file in files]
    events = [workers.submit(getitem, each, 0) for each in both]
    remarks = Remarks.joined(list(workers.each(getitem, both, 1)))
    for warning in remarks.warnings:
        warn(warning)
    filled = [rows for rows, kept in zip(events, workers.each(bool, events), strict=True) if kept]
    if not filled:
        raise InputError(f"{files[0]} has no rows to use. Give a file that holds interactions.")
    return filled, remarks


def _settled(workers: Workers, read: list[Remote]) -> tuple[list[Remote], Census]:
    """Settle what rows mean from all the files together, and drop those that mean nothing."""
    census = Census.of_all(workers.each(Census.of, read))
    reading = census.survey.settle(census.reading, census.users, census.rows)
    reading.warn_of_unused(census.survey.types)
    if reading.meanings or reading.guests or reading.drop_items:
        sent = workers.send(reading)
        read = [workers.submit(usable_rows, events, sent) for events in read]
        census = Census.of_all(workers.each(Census.of, read))
    if not len(census.users):
        raise InputError("No row has a type that is a like. Give those a weight with --events.")
    return read, replace(census, reading=reading)


def _deal_by_user(workers: Workers, read: list[Remote], census: Census) -> list[Remote]:
    """Return each shard's `Interactions`, whose ids are the whole log's codes."""
    spans = balanced_spans(census.rows, workers)
    known = workers.send((census, spans))
    reading = workers.send(replace(census.reading, guests=[], drop_items=[]))  # ids become codes
    cut = [workers.submit(_cut, rows, known) for rows in read]
    return [
        workers.submit(_merge, reading, *(workers.submit(getitem, pieces, at) for pieces in cut))
        for at in range(len(spans))
    ]


def _cut(events: Events, known: tuple[Census, list[Span]]) -> list[pl.DataFrame]:
    census, spans = known
    user = census.users.find(events.users)[events.user]
    item = census.items.find(events.items)[events.item]
    skipped = np.zeros(len(events), np.bool_) if events.skipped is None else events.skipped
    columns = {"user": user, "item": item, "liked": events.is_like, "skipped": skipped}
    names = sorted(census.columns) + (["time"] if census.clock else [])
    present = {name: cells for name in names if (cells := getattr(events, name)) is not None}
    rows = pl.DataFrame(columns | present)
    shard = np.searchsorted([stop for _, stop in spans], user, side="right")
    offsets, order = group_by_row(shard, len(spans))
    return [rows[order[offsets[at] : offsets[at + 1]]] for at in range(len(spans))]


def _merge(reading: Reading, *pieces: pl.DataFrame) -> Interactions:
    """Join rows in the order of their files, and give them their meaning."""
    rows = pl.concat(pieces, how="diagonal_relaxed")
    if "time" in rows:
        rows = rows.with_columns(time=in_one_unit([rows["time"]]))
    if rows["skipped"].any():
        pair = pair_keys(rows["user"].to_numpy(), rows["item"].to_numpy())
        clicked, time = ~rows["skipped"].to_numpy(), rows.get_column("time", default=None)
        rows = rows.filter(~views_after_clicks(pair, clicked, time))  # in an earlier file
    users, user = Ids.encode(rows["user"], sort=True)
    items, item = Ids.encode(rows["item"], sort=True)
    present = [name for name in ("rating", "weight", "liked", "quantity") if name in rows]
    marks: dict[str, Any] = {name: rows[name].to_numpy() for name in present}
    marks |= {name: rows.get_column(name, default=None) for name in ("time", "event")}
    return Interactions.of(Events(users, items, user, item, **marks).read_as(reading))


def _liked_items(data: Interactions) -> Codes:
    return data.items.decode(np.unique(data.item[data.like_weight > 0])).to_numpy()


def _times_of(
    workers: Workers, merged: list[Remote], catalogue: Remote, clock: Clock, *, required: bool
) -> _Times | None:
    """Find the log's believable range from each shard's outermost times, and a sample of all."""
    samples, counts = zip(
        *workers.each(_sample_times, merged, catalogue, workers.send(clock)), strict=True
    )
    untimed, rows = np.sum(counts, axis=0)
    if required and untimed == rows:
        raise InputError("No like has a time. Name their column with --columns time=NAME.")
    if not required and 2 * untimed >= rows:
        return None
    if untimed:
        warn(f"{untimed:,} of {rows:,} rows have no time, and count as oldest.")
    time = without_strays(np.concatenate(samples), clock)
    return _Times(clock, float(np.nanmin(time)), float(np.nanmax(time)))


def _sample_times(data: Interactions, catalogue: Ids, clock: Clock) -> tuple[Array, list[int]]:
    """Return some of the times, with how many rows have none and how many there are."""
    time = rows_of(data.events, catalogue, clock).time
    assert time is not None
    known = np.sort(time[~np.isnan(time)])
    middle = known[_OUTERMOST : -_OUTERMOST : len(known) // _TIMES_SAMPLED + 1]
    sample = np.r_[known[:_OUTERMOST], middle, known[-_OUTERMOST:]] if len(middle) else known
    return sample, [len(time) - len(known), len(time)]


def _histories(data: Interactions, catalogue: Ids, times: _Times | None) -> Histories:
    codes = data.users.values.to_numpy().astype(np.int32)  # which are rows of the whole
    if times is None:
        return replace(Histories.of(data, catalogue), trained=codes)
    rows = rows_of(data.events, catalogue, times.clock)
    assert rows.time is not None
    believed = (rows.time >= times.start) & (rows.time <= times.end)
    rows = rows._replace(time=np.where(believed, rows.time, times.start))
    adds = data.reading.adds
    own = Histories.of_events(data.users, catalogue, rows, times.clock, adds=adds, end=times.end)
    return replace(own, trained=codes)


def _collect(
    workers: Workers,
    parts: list[Remote],
    users: Ids,
    items: Ids,
    times: _Times | None,
    scratch: PathLike | None,
    *,
    is_limited: bool = False,
) -> Histories:
    """Stream the shards into one `Histories`, whose long arrays are mapped from disk."""
    pairs: list[Positions] = []
    events: list[Positions] = []
    names: list[str] = []

    def columns() -> Iterator[list[Array]]:
        for part in track(parts, "Collecting histories"):
            own: Histories = workers.result(part)
            pairs.append(np.diff(own.offsets))
            arrays = {"item": own.item, "weight": own.weight, "hides": own.hides}
            if own.timeline is not None:
                events.append(np.diff(own.timeline.offsets))
                arrays |= {f"event {k}": v for k, v in own.timeline.rows()._asdict().items()}
                del arrays["event user"]
                arrays["limited"] = own.timeline.weight if is_limited else None
            present = {name: array for name, array in arrays.items() if array is not None}
            names[:] = present
            yield list(present.values())

    joined = joined_on_disk(columns(), scratch)
    whole = dict(zip(names, joined, strict=True))
    offsets = offsets_of(np.concatenate(pairs))
    histories = Histories(users, items, offsets, whole["item"], whole["weight"], whole.get("hides"))
    if times is None:
        return histories
    timeline = Timeline(
        offsets_of(np.concatenate(events)),
        whole["event item"],
        whole["limited" if is_limited else "event weight"],
        whole.get("event hides"),
        whole["event time"],
        times.clock,
        times.end,
        whole["event weight"] if is_limited else None,
    )
    return replace(histories, timeline=timeline)
