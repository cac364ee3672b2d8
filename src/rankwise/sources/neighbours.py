"""A short row of related items for each item, and scores that are sums of such rows."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import row_of_each, take_rows
from rankwise.core.simd import LANES, load, store, zero
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.log.histories import Histories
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
        row, column = np.searchsorted(wanted, self.item[at]), row_of_each(offsets)[found]
        weights[row, column] = self.weight[at]
        return weights[place]

    def extended(self, added: AddedItems) -> "Neighbours":
        """Return this with an empty row for each added item."""
        more = len(added.catalogue) - len(self)
        return replace(self, offsets=np.pad(self.offsets, (0, more), "edge"))

    def verify(self) -> None:
        require_offsets("the neighbours' index", self.offsets, len(self), len(self.item))
        require(np.diff(self.offsets).max(initial=0) <= len(self), "a row is too long")
        require_codes("a neighbour", self.item, len(self))
        require_finite("the neighbours' weights", self.weight, np.float32, len(self.item))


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
    is_new = np.ones(items, np.uint8)
    for row in range(len(best)):
        user, size, count = start + row, np.uint64(0), np.uint64(0)
        excluded = exclusions.item[exclusions.offsets[user] : exclusions.offsets[user + 1]]
        for item in excluded:
            is_new[item] = 0
        for like in range(recent.offsets[user], recent.offsets[user + 1]):
            first, last = starts[recent.item[like]], starts[recent.item[like] + 1]
            own, amount, share = target[first:last], weight[first:last], np.float32(0)
            for way in range(recent.weight.shape[1]):
                share += recent.weight[like, way]
            for entry in range(len(own)):
                code = np.uint32(own[entry])
                reached[size] = code
                size += is_new[code]
                is_new[code] = 0
                sums[code] += share * amount[entry]
        for item in excluded:
            sums[item], is_new[item] = 0, 1
        for at in range(size):
            code = np.uint32(reached[at])
            reached[count], sums[code], is_new[code] = key_of(sums[code], code), 0, 1
            count += np.uint64(exclusions.allowed[code])
        keep_best(reached, int(np.int64(count)), best[row])


@kernel
def _signals(
    starts: Offsets, target: Codes, weight: Singles, recent: Recent, offsets: Offsets, item: Codes
) -> Singles:
    ways, items, longest = recent.weight.shape[1], len(starts) - 1, 0
    for user in range(len(offsets) - 1):
        longest = max(longest, offsets[user + 1] - offsets[user])
    found = np.empty((2 * ways + 1, len(item)), np.float32)
    # A byte for each item says whether it is a candidate, since those stay in the nearest cache.
    is_listed, place = np.zeros(items, np.uint8), np.empty(items, np.uint32)
    sums, most = np.empty((longest, LANES), np.float32), np.empty(longest, np.float32)
    scale, shares = np.empty(LANES, np.float32), np.zeros(LANES, np.float32)
    hits = np.empty(items + 1, np.uint32)
    for user in range(len(offsets) - 1):
        own = item[offsets[user] : offsets[user + 1]]
        for pair in range(len(own)):
            is_listed[np.uint32(own[pair])], place[np.uint32(own[pair])], most[pair] = 1, pair, 0
            store(sums, (pair,), zero())
        best = zero() + np.float32(1e-9)
        for like in range(recent.offsets[user], recent.offsets[user + 1]):
            first, last = starts[recent.item[like]], starts[recent.item[like] + 1]
            row, amount, count = target[first:last], weight[first:last], np.uint64(0)
            for way in range(ways):
                shares[way] = recent.weight[like, way]
            share = load(shares, (0,))
            if last > first:
                best += share * amount[0]
            # A branch on whether each neighbour is a candidate would often be guessed wrongly.
            for entry in range(len(row)):
                hits[count] = entry
                count += is_listed[np.uint32(row[entry])]
            for at in range(count):
                pair, added = place[np.uint32(row[hits[at]])], amount[hits[at]]
                store(sums, (pair,), load(sums, (pair,)) + share * added)
                most[pair] = max(most[pair], added)
        store(scale, (0,), best)
        for way in range(ways):
            plain, scaled = found[way, offsets[user] :], found[ways + way, offsets[user] :]
            for pair in range(len(own)):
                plain[pair] = sums[pair, way]
            unit = scale[way]
            for pair in range(len(own)):
                scaled[pair] = plain[pair] / unit
        for pair in range(len(own)):
            found[2 * ways, offsets[user] + pair], is_listed[np.uint32(own[pair])] = most[pair], 0
    return found
