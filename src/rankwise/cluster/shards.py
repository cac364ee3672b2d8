"""From files in any order to shards: the histories of consecutive users, each on some worker."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import NamedTuple

import numpy as np
import polars as pl

from rankwise.cluster.connection import Remote, Workers
from rankwise.cluster.spill import joined_on_disk
from rankwise.core.errors import InputError, RankwiseWarning, warn
from rankwise.core.progress import note, track
from rankwise.core.ragged import offsets_of
from rankwise.core.threads import Span, weighted_spans
from rankwise.core.types import Array, PathLike, Positions
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.interactions import Interactions
from rankwise.data.tables.columns import INTERACTIONS, Columns
from rankwise.data.tables.interactions import every_row, with_weight
from rankwise.data.tables.table import counted
from rankwise.io.finding import sources_of
from rankwise.io.readers import filled_tables
from rankwise.io.style import Style
from rankwise.recommenders.histories import Histories

MOST_ENTRIES = 10_000_000  # in one shard, or one block of items


class Reading(NamedTuple):
    min_rating: float | None
    weight: str | None
    columns: Columns
    style: Style


@dataclass(frozen=True, eq=False)
class Shards:
    """Each part is a `Histories` whose ids are codes. `histories` is all of them, on disk."""

    parts: list[Remote]
    histories: Histories
    weighted_by: str | None


def balanced_spans(sizes: Array, workers: Workers) -> list[Span]:
    """Cut rows of these sizes into a span for each worker, or more to keep each one small."""
    cumulative = offsets_of(sizes)
    count = max(workers.slots, math.ceil(cumulative[-1] / MOST_ENTRIES))
    return weighted_spans(cumulative, math.ceil(cumulative[-1] / count))


def read_shards(
    workers: Workers, files: Sequence[str], reading: Reading, scratch: PathLike | None
) -> Shards:
    how = workers.send(reading)
    read = [workers.submit(_read, file, how) for file in files]
    census = _Census.of_all(workers.in_order(workers.submit(_Census.of, rows) for rows in read))
    if census.time_problem:
        warn(f"The times are not used. {census.time_problem}")
    spans = balanced_spans(census.rows, workers)
    known = workers.send((census, spans))
    cut = [workers.submit(_cut, rows, known) for rows in read]
    merged = [
        workers.submit(_merge, reading.weight, *(workers.submit(getitem, c, at) for c in cut))
        for at in range(len(spans))
    ]
    del read, cut  # or the workers would keep them
    liked = np.zeros(len(census.items), np.bool_)
    for codes in workers.in_order(workers.submit(_liked_items, rows) for rows in merged):
        liked[codes] = True
    if not liked.any():
        raise InputError("There are no likes to train on. Is --min-rating too high?")
    catalogue = workers.send(Ids.of(np.flatnonzero(liked).astype(np.int32)))
    parts = [workers.submit(Histories.of, rows, catalogue) for rows in merged]
    del merged

    lengths: list[Positions] = []

    def entries() -> Iterator[tuple[Array, Array]]:
        for part in track(parts, "Collecting histories"):
            own: Histories = part.result()
            lengths.append(np.diff(own.offsets))
            yield own.item, own.weight

    item, weight = joined_on_disk(entries(), scratch)
    items, offsets = census.items.take(np.flatnonzero(liked)), offsets_of(np.concatenate(lengths))
    sizes = {"row": int(census.rows.sum()), "user": len(census.users), "item": len(census.items)}
    found = ", ".join(counted(count, noun) for noun, count in sizes.items())
    note(f"Read {counted(len(files), 'file')} into {counted(len(parts), 'shard')}: {found}.")
    return Shards(parts, Histories(census.users, items, offsets, item, weight), census.weighted_by)


@dataclass(frozen=True, eq=False)
class _Census:
    """What some files hold: their sorted ids, each user's rows, and the columns that all have."""

    users: Ids
    rows: Positions
    items: Ids
    columns: frozenset[str]
    weighted_by: str | None
    time_problem: str | None

    @staticmethod
    def of(data: Interactions) -> "_Census":
        columns = frozenset(name for name in ("time", "weight") if getattr(data, name) is not None)
        rows = np.bincount(data.user, minlength=len(data.users))
        return _Census(data.users, rows, data.items, columns, data.weighted_by, data.time_problem)

    @staticmethod
    def of_all(parts: Iterator["_Census"]) -> "_Census":
        held = [next(parts)]
        for part in parts:
            held.append(part)
            # Joining only when the total has doubled keeps both time and memory linear.
            if sum(len(some.users) for some in held) > 2 * len(held[0].users):
                held = [_Census.joined(held)]
        return _Census.joined(held)

    @staticmethod
    def joined(parts: Sequence["_Census"]) -> "_Census":
        users, user = Ids.encode(concat_ids([part.users.values for part in parts]), sort=True)
        items, _ = Ids.encode(concat_ids([part.items.values for part in parts]), sort=True)
        rows = np.bincount(user, np.concatenate([part.rows for part in parts])).astype(np.int64)
        columns = frozenset.intersection(*(part.columns for part in parts))
        problem = next(filter(None, (part.time_problem for part in parts)), None)
        weighted_by = parts[0].weighted_by if "weight" in columns else None
        return _Census(users, rows, items, columns, weighted_by, problem)


def _read(file: str, reading: Reading) -> Interactions:
    min_rating, weight, columns, style = reading
    sources = sources_of(file, style.encoding)
    tables = filled_tables(sources, INTERACTIONS, with_weight(columns, weight), style)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankwiseWarning)  # the client says it once
        return every_row(tables, min_rating, weight)


def _cut(data: Interactions, known: tuple[_Census, list[Span]]) -> list[pl.DataFrame]:
    """Put one file's rows in the whole log's codes, and deal them to the shards."""
    census, spans = known
    user = census.users.find(data.users)[data.user]
    rows = pl.DataFrame(
        {
            "user": user,
            "item": census.items.find(data.items)[data.item],
            "liked": np.ones(len(data), np.bool_) if data.liked is None else data.liked,
        }
        | {name: getattr(data, name) for name in sorted(census.columns)}
    )
    shard = np.searchsorted([stop for _, stop in spans], user, side="right")
    offsets, order = (
        offsets_of(np.bincount(shard, minlength=len(spans))),
        shard.argsort(kind="stable"),
    )
    return [rows[order[offsets[at] : offsets[at + 1]]] for at in range(len(spans))]


def _merge(weight: str | None, *pieces: pl.DataFrame) -> Interactions:
    rows = pl.concat(pieces, how="vertical_relaxed")
    column = "weight" if "weight" in rows.columns else None
    return Interactions.from_frame(rows, weight=weight if weight == "count" else column)


def _liked_items(data: Interactions) -> Array:
    liked = np.ones(len(data), np.bool_) if data.liked is None else data.liked
    liked = liked if data.weight is None else liked & (data.weight > 0)
    return data.items.decode(np.unique(data.item[liked])).to_numpy()
