"""Counts of which items come soon before and after each item, with no items × items matrix."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import group_by_row, offsets_of, row_of_each
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import pair_keys
from rankwise.data.run import Run
from rankwise.pipeline.selection import keep_best, key_of, select
from rankwise.sources.neighbours import Neighbours

_COUNTS_AT_ONCE = 2**22


class _Occurrences(NamedTuple):
    """Each item's likes. One is at `event` in the timeline, whose user has `first` to `last`."""

    timeline: Codes
    offsets: Offsets
    event: Codes
    first: Codes
    last: Codes
    vote: Singles
    users: Positions


class Transitions:
    """Holds the likes by item, in whatever parts the histories are."""

    def __init__(self, histories: Histories, threads: int | None) -> None:
        self.items, self.threads = histories.items, threads
        distinct = np.maximum(np.diff(histories.likes.offsets), 1)
        self.parts = histories.parts.map(_by_item, np.quantile(distinct, 0.99, method="lower"))
        self.likes_of_item, self.users_of_item = self.parts.total(_sizes)

    def neighbours(
        self, after: Doubles, before: Doubles, powers: tuple[float, float], most: int
    ) -> Neighbours:
        """Return each item's `most` strongest neighbours.

        Args:
            after, before: What an event adds if it is 1, 2, … events later, or earlier.
            powers: A count is divided by these powers of the two items' numbers of users.
        """
        own, other = (np.float_power(self.users_of_item + 1, -power) for power in powers)
        around = np.r_[before[::-1], 0, after]

        def some(start: int, stop: int) -> Run:
            counts = self.parts.total(_counts, around, len(before), start, stop)
            rows = counts.indptr.astype(np.int64), np.asarray(counts.indices, np.int32), counts.data
            fill = partial(_offer_counts, *rows, own[start:], other)
            return select(self.items.take(np.arange(start, stop)), self.items, most, fill, 1)

        reach = offsets_of(np.minimum(self.likes_of_item * len(around), len(self.items)))
        runs = map_spans(some, weighted_spans(reach, _COUNTS_AT_ONCE), self.threads)
        return Neighbours.of(Run.concat(runs, self.items))


def _by_item(histories: Histories, long: int) -> _Occurrences:
    likes, items = histories.events.likes, len(histories.items)
    offsets, event = group_by_row(likes.item, items)
    user = row_of_each(likes.offsets)[event]
    # A user's repeats of an item share one vote, so that no loop of theirs can dominate.
    keys = pair_keys(row_of_each(offsets), user)
    starts = np.flatnonzero(np.diff(keys, prepend=-1, append=-1))
    repeats = np.diff(starts)
    # Nor can a crawl of the catalogue: the longest histories share the votes of a long one.
    share = np.minimum(long / np.maximum(np.diff(histories.likes.offsets), 1), 1)
    vote = (np.repeat(1 / repeats, repeats) * share[user]).astype(np.float32)
    users = np.bincount(keys[starts[:-1]] >> 32, minlength=items)
    edges = likes.offsets.astype(np.int32)
    places = event.astype(np.int32), edges[:-1][user], edges[1:][user]
    return _Occurrences(likes.item, offsets, *places, vote, users)


def _sizes(part: _Occurrences) -> Array:
    return np.array([np.diff(part.offsets), part.users])


def _counts(part: _Occurrences, around: Doubles, back: int, start: int, stop: int) -> Any:
    """Return a sparse matrix with a row for each of these items."""
    from scipy.sparse import csr_array

    items = len(part.users)
    room = np.minimum(np.diff(part.offsets[start : stop + 1]) * len(around), items).sum() + 1
    offsets, item = np.zeros(stop - start + 1, np.int32), np.empty(room, np.int32)
    count = np.empty(room, np.float32)
    _count(part, around, back, start, offsets, item, count)
    return csr_array((count[: offsets[-1]], item[: offsets[-1]], offsets), (stop - start, items))


@kernel
def _count(
    part: _Occurrences,
    around: Doubles,
    back: int,
    start: int,
    offsets: Codes,
    reached: Codes,
    counts: Singles,
) -> None:
    sums, is_new, size = np.zeros(len(part.users)), np.ones(len(part.users), np.uint8), np.uint64(0)
    for row in range(len(offsets) - 1):
        source = start + row
        is_new[source] = 0  # it is no neighbour of its own
        for at in range(part.offsets[source], part.offsets[source + 1]):
            origin, vote = part.event[at] - back, part.vote[at]
            first, last = max(origin, part.first[at]), min(origin + len(around), part.last[at])
            near, weights = part.timeline[first:last], around[first - origin :]
            for step in range(len(near)):
                target = np.uint32(near[step])
                reached[size] = target
                size += is_new[target]
                is_new[target] = 0
                sums[target] += vote * weights[step]
        sums[source], is_new[source], offsets[row + 1] = 0, 1, size
        for at in range(offsets[row], offsets[row + 1]):
            target = np.uint32(reached[at])
            counts[at], sums[target], is_new[target] = sums[target], 0, 1


@kernel
def _offer_counts(
    offsets: Offsets,
    item: Codes,
    counts: Singles,
    own: Doubles,
    other: Doubles,
    start: int,
    stop: int,
    best: Positions,
) -> None:
    keys = np.empty(len(other) + 1, np.int64)
    for row in range(start, stop):
        near, count = item[offsets[row] : offsets[row + 1]], counts[offsets[row] :]
        for at in range(len(near)):
            target = np.uint32(near[at])
            keys[at] = key_of(np.float32(count[at] * own[row] * other[target]), target)
        keep_best(keys, len(near), best[row - start])
