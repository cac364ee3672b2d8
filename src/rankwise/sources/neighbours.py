"""A short row of related items for each item, and scores that are sums of such rows."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import group_by_row, row_of_each, take_rows
from rankwise.core.simd import LANES, load, store
from rankwise.core.stored import Stored, require_codes, require_finite, require_offsets
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import pair_keys
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions, keep_best, key_of, select


@dataclass(frozen=True, eq=False)
class Neighbours(Stored, kind="neighbours"):
    """A sparse items × items matrix. Row i holds what a like of item i adds to other items."""

    offsets: Offsets
    item: Codes
    weight: Singles

    @staticmethod
    def of(run: Run) -> "Neighbours":
        return Neighbours(run.offsets, run.item, run.score.astype(np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def add_to(self, scores: Singles, recent: Recent, first: int) -> None:
        """Add to [users, items] scores, for the users from `first` on, by the first decay."""
        _add_rows(self.offsets, self.item, self.weight, recent, first, scores)

    def top(
        self,
        histories: Histories,
        recent: Recent,
        n: int,
        exclusions: Exclusions,
        threads: int | None,
    ) -> Run:
        """Return each user's n best among the items that their rows reach, by all decays."""

        def fill(start: int, stop: int, best: Positions) -> None:
            offer_reached(self.offsets, self.item, self.weight, recent, exclusions, start, best)

        return select(histories.users, histories.items, n, fill, threads)

    def signals(self, recent: Recent, offsets: Offsets, item: Codes) -> Singles:
        """Return [2·decays + 1, pairs]: each sum, the same over the user's best, and the most."""
        assert recent.weight.shape[1] <= LANES  # each decay has a lane
        return _signals(self.offsets, self.item, self.weight, recent, offsets, item)

    def between(self, items: Codes, liked: Codes) -> Doubles:
        """Return [items, liked]: what a like of each adds to each item."""
        offsets, at = take_rows(self.offsets, liked)
        wanted, place = np.unique(items, return_inverse=True)
        found = np.isin(self.item[at], wanted)
        at, weights = at[found], np.zeros((len(wanted), len(liked)))
        weights[np.searchsorted(wanted, self.item[at]), row_of_each(offsets)[found]] = self.weight[
            at
        ]
        return weights[place]

    def extended(self, added: AddedItems) -> "Neighbours":
        """Return this with an empty row for each added item."""
        more = len(added.catalogue) - len(self)
        return replace(self, offsets=np.pad(self.offsets, (0, more), "edge"))

    def verify(self) -> None:
        require_offsets("the neighbours' index", self.offsets, len(self), len(self.item))
        require_codes("a neighbour", self.item, len(self))
        require_finite("the neighbours' weights", self.weight, np.float32, len(self.item))


class Transitions:
    """Counts which items come soon before and after each item, with no items × items matrix."""

    def __init__(self, histories: Histories, threads: int | None) -> None:
        assert histories.timeline is not None
        self.items, self.threads, self.likes = histories.items, threads, histories.timeline.likes
        self.user = row_of_each(self.likes.offsets)
        self.by_item = group_by_row(self.likes.item, len(self.items))
        # A user's repeats of an item share one vote, so that no loop of theirs can dominate.
        keys = pair_keys(self.likes.item, self.user)[self.by_item[1]]
        repeats = np.diff(np.flatnonzero(np.diff(keys, prepend=-1, append=-1)))
        self.vote = np.repeat(1 / repeats, repeats)
        self.users_of_item = np.bincount(keys >> 32, self.vote, len(self.items)).astype(np.float64)
        # Nor can a crawl of the catalogue: the longest histories share the votes of a long one.
        distinct = np.maximum(np.diff(histories.likes.offsets), 1)
        long = np.quantile(distinct, 0.99, method="lower")
        self.vote *= np.minimum(long / distinct, 1)[self.user[self.by_item[1]]]

    def neighbours(
        self, after: Doubles, before: Doubles, powers: tuple[float, float], most: int
    ) -> Neighbours:
        """Return each item's `most` strongest neighbours.

        Args:
            after, before: What an event adds if it is 1, 2, … events later, or earlier.
            powers: A count is divided by these powers of the two items' numbers of users.
        """
        own, other = (np.float_power(self.users_of_item + 1, -power) for power in powers)
        events = self.likes.offsets, self.likes.item, self.user

        def fill(start: int, stop: int, best: Positions) -> None:
            _count(*events, *self.by_item, self.vote, after, before, own, other, start, best)

        return Neighbours.of(select(self.items, self.items, most, fill, self.threads))


@kernel
def _count(
    offsets: Offsets,
    item: Codes,
    user: Codes,
    starts: Offsets,
    events: Positions,
    vote: Doubles,
    after: Doubles,
    before: Doubles,
    own: Doubles,
    other: Doubles,
    start: int,
    best: Positions,
) -> None:
    counts, reached = np.zeros(len(own), np.float32), np.empty(len(own) + 1, np.int64)
    last_row = np.full(len(own), -1, np.int32)
    around = np.concatenate((before[::-1], np.zeros(1), after))
    for row in range(len(best)):
        source, size = start + row, 0
        last_row[source] = row  # it is no neighbour of its own
        for at in range(starts[source], starts[source + 1]):
            event = events[at]
            first, last = offsets[user[event]], offsets[user[event] + 1]
            origin = event - len(before)
            for near in range(max(origin, first), min(origin + len(around), last)):
                target = np.uint32(item[np.uint64(near)])
                reached[np.uint32(size)] = target
                size += last_row[target] != row
                last_row[target] = row
                counts[target] += vote[at] * around[np.uint32(near - origin)]
        counts[source] = 0
        for at in range(size):
            target = reached[at]
            reached[at] = key_of(np.float32(counts[target] * own[source] * other[target]), target)
            counts[target] = 0
        keep_best(reached, size, best[row])


@kernel
def _add_rows(
    starts: Offsets, target: Codes, weight: Singles, recent: Recent, first: int, scores: Singles
) -> None:
    for row in range(len(scores)):
        for like in range(recent.offsets[first + row], recent.offsets[first + row + 1]):
            share = recent.weight[like, 0]
            for entry in range(starts[recent.item[like]], starts[recent.item[like] + 1]):
                scores[row, target[entry]] += share * weight[entry]


@kernel
def offer_reached(
    starts: Offsets,
    target: Codes,
    weight: Singles,
    recent: Recent,
    exclusions: Exclusions,
    start: int,
    best: Positions,
) -> None:
    """Offer each user the sum of their rows, over all decays, for the items that those reach."""
    items = len(exclusions.allowed)
    sums, reached = np.zeros(items, np.float32), np.empty(items + 1, np.int64)
    last_row = np.full(items, -1, np.int32)
    for row in range(len(best)):
        user, size, count = start + row, 0, 0
        excluded = exclusions.item[exclusions.offsets[user] : exclusions.offsets[user + 1]]
        last_row[excluded] = row
        for like in range(recent.offsets[user], recent.offsets[user + 1]):
            share = recent.weight[like].sum()
            for entry in range(starts[recent.item[like]], starts[recent.item[like] + 1]):
                item = np.uint32(target[np.uint64(entry)])
                reached[np.uint32(size)] = item
                size += last_row[item] != row
                last_row[item] = row
                sums[item] += share * weight[np.uint64(entry)]
        sums[excluded] = 0
        for at in range(size):
            item = np.uint32(reached[at])
            reached[np.uint32(count)], sums[item] = key_of(sums[item], item), 0
            count += exclusions.allowed[item]
        keep_best(reached, count, best[row])


@kernel
def _signals(
    starts: Offsets, target: Codes, weight: Singles, recent: Recent, offsets: Offsets, item: Codes
) -> Singles:
    ways, longest = recent.weight.shape[1], np.diff(starts).max()
    found = np.empty((2 * ways + 1, len(item)), np.float32)
    pair_of, wanted = np.full(len(starts) - 1, -1, np.int32), np.empty(longest, np.int64)
    scale, shares = np.empty(ways, np.float32), np.zeros(LANES, np.float32)
    for user in range(len(offsets) - 1):
        own = item[offsets[user] : offsets[user + 1]]
        sums, most = np.zeros((len(own), LANES), np.float32), np.zeros(len(own), np.float32)
        pair_of[own] = np.arange(len(own))
        scale[:] = 1e-9
        for like in range(recent.offsets[user], recent.offsets[user + 1]):
            first, last, count = starts[recent.item[like]], starts[recent.item[like] + 1], 0
            for way in range(ways if last > first else 0):
                shares[way] = recent.weight[like, way]
                scale[way] += shares[way] * weight[first]
            # A branch on whether each neighbour is a candidate would often be guessed wrongly.
            for entry in range(first, last):
                wanted[np.uint32(count)] = entry
                count += pair_of[np.uint32(target[np.uint64(entry)])] >= 0
            share = load(shares, (0,))
            for at in range(count):
                hit = np.uint64(wanted[at])
                row = np.uint32(pair_of[np.uint32(target[hit])])
                store(sums, (row,), load(sums, (row,)) + share * weight[hit])
                most[row] = max(most[row], weight[hit])
        pair_of[own] = -1
        for pair in range(len(own)):
            for way in range(ways):
                found[way, offsets[user] + pair] = sums[pair, way]
                found[ways + way, offsets[user] + pair] = sums[pair, way] / scale[way]
            found[2 * ways, offsets[user] + pair] = most[pair]
    return found
