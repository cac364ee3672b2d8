"""From files in any order to shards: the histories of consecutive users, each on some worker."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import attrgetter, getitem
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankwise.cluster.connection import Remote, RemoteParts, Workers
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
from rankwise.data.log.histories import Histories, review_untimed, rows_of
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.outliers import WeightLimits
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

    parts: RemoteParts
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


def dealt_by(codes: Codes, spans: Sequence[Span]) -> list[Positions]:
    """Return the positions of the codes that fall in each span."""
    span = np.searchsorted([stop for _, stop in spans], codes, side="right")
    offsets, order = group_by_row(span, len(spans))
    return np.split(order, offsets[1:-1])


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
    read, census = _usable(read)
    if timed and census.clock is None:
        remedy = "--horizon needs the events' times. Name their column with --columns time=NAME."
        raise InputError(census.time_problem or remedy)
    merged = _deal_by_user(read, census)
    del read  # or the workers would keep them
    liked = np.zeros(len(census.items), np.bool_)
    for codes in merged.each(_liked_items):
        liked[codes] = True
    if not liked.any():
        raise InputError("There are no likes to train on. Is --min-rating too high?")
    catalogue = workers.send(Ids.of(np.flatnonzero(liked).astype(np.int32)))
    times = None
    if census.clock is not None and timed is not False:
        times = _times_of(merged, catalogue, census.clock, required=bool(timed))
    parts = merged.map(_histories, catalogue, workers.send(times))
    del merged

    limits = None
    if census.reading.is_weighted:
        limits = WeightLimits.of(census.users, parts.map(attrgetter("offsets", "weight")))
    if limits is not None and limits.outliers:
        parts = parts.map(Histories.within, limits)
    items = census.items.take(np.flatnonzero(liked))
    histories = _collected(parts, census.users, items, times, limits, scratch)
    sizes = {"row": int(census.rows.sum()), "user": len(census.users), "item": len(census.items)}
    found = [
        ", ".join(counted(count, noun) for noun, count in sizes.items()),
        "columns " + ", ".join(f"{role}={name}" for role, name in census.reading.columns.items()),
        *(f"{count:,} {what}" for what, count in remarks.counts.items()),
        *remarks.guesses,
        *census.reading.decisions(),
    ]
    where = f"{counted(len(files), 'file')} into {counted(len(parts.values), 'shard')}"
    note(f"Read {where}: {'; '.join(found)}.")
    return Shards(parts, histories, census.reading)


def _read_files(
    workers: Workers, files: Sequence[str], form: FileFormat
) -> tuple[RemoteParts, Remarks]:
    """Return the events of each file that has any."""
    both = RemoteParts(list(files), workers).map(read_file, workers.send(form))
    events, remarks = both.map(getitem, 0), Remarks.joined(list(both.each(getitem, 1)))
    for warning in remarks.warnings:
        warn(warning)
    filled = list(compress(events.values, events.each(bool)))
    if not filled:
        raise InputError(f"{files[0]} has no rows to use. Give a file that holds interactions.")
    return RemoteParts(filled, workers), remarks


def _usable(read: RemoteParts) -> tuple[RemoteParts, Census]:
    """Infer what rows mean from all the files together, and drop those that mean nothing."""
    census = Census.of_all(read.each(Census.of))
    reading = census.survey.completed(census.reading, census.users, census.rows)
    reading.warn_of_unused(census.survey.types)
    if reading.meanings or reading.guests or reading.drop_items:
        read = read.map(usable_rows, read.workers.send(reading))
        census = Census.of_all(read.each(Census.of))
    if not len(census.users):
        raise InputError("No row has a type that is a like. Give those a weight with --events.")
    return read, replace(census, reading=reading)


def _deal_by_user(read: RemoteParts, census: Census) -> RemoteParts:
    """Return each shard's `Interactions`, whose ids are the whole log's codes."""
    workers = read.workers
    spans = balanced_spans(census.rows, workers)
    reading = workers.send(replace(census.reading, guests=[], drop_items=[]))  # ids become codes
    cut = read.map(_cut, workers.send((census, spans)))
    pieces = (cut.map(getitem, at).values for at in range(len(spans)))
    return RemoteParts([workers.submit(_merge, reading, *own) for own in pieces], workers)


def _cut(events: Events, known: tuple[Census, list[Span]]) -> list[pl.DataFrame]:
    census, spans = known
    user = census.users.find(events.users)[events.user]
    item = census.items.find(events.items)[events.item]
    skipped = np.zeros(len(events), np.bool_) if events.skipped is None else events.skipped
    columns = {"user": user, "item": item, "liked": events.is_like, "skipped": skipped}
    names = sorted(census.columns) + (["time"] if census.clock else [])
    present = {name: cells for name in names if (cells := getattr(events, name)) is not None}
    rows = pl.DataFrame(columns | present)
    return [rows[own] for own in dealt_by(user, spans)]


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
    merged: RemoteParts, catalogue: Remote, clock: Clock, *, required: bool
) -> _Times | None:
    """Find the log's believable range from each shard's outermost times, and a sample of all."""
    samples, counts = zip(*merged.each(_sample_times, catalogue, clock), strict=True)
    untimed, rows = np.sum(counts, axis=0)
    if not required and 2 * untimed >= rows:
        return None
    review_untimed(untimed, rows)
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


def _collected(
    parts: RemoteParts,
    users: Ids,
    items: Ids,
    times: _Times | None,
    limits: WeightLimits | None,
    scratch: PathLike | None,
) -> Histories:
    """Stream the shards into one `Histories`, whose long arrays are mapped from disk."""
    is_limited = limits is not None and bool(limits.outliers)
    shards = map(parts.workers.result, track(parts.values, "Collecting histories"))
    whole = joined_on_disk((_arrays(shard, is_limited) for shard in shards), scratch)
    timeline = None
    if times is not None:
        events = whole["event item"], whole["event weight"], whole.get("event hides"), whole["time"]
        offsets = offsets_of(whole["events"])
        timeline = Timeline(offsets, *events, times.clock, times.end, whole.get("unlimited"))
    pairs = offsets_of(whole["pairs"]), whole["item"], whole["weight"], whole.get("hides")
    return Histories(users, items, *pairs, timeline, limits)


def _arrays(own: Histories, is_limited: bool) -> dict[str, Array | None]:
    lengths = np.diff(own.offsets)
    arrays = {"pairs": lengths, "item": own.item, "weight": own.weight, "hides": own.hides}
    if (events := own.timeline) is None:
        return arrays
    return arrays | {
        "events": np.diff(events.offsets),
        "event item": events.item,
        "event weight": events.weight,
        "event hides": events.hides,
        "time": events.time,
        "unlimited": events.rows().weight if is_limited else None,
    }
