"""A short row of related items for each item, and scores that are sums of such rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import row_of_each, take_rows
from rankwise.core.simd import LANES, load, store, zero
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.ids import Ids
from rankwise.data.log.activity import TIE_BREAK
from rankwise.data.log.histories import Likes
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions, keep_best, key_of, select
from rankwise.sources.linear import LinearScorer


@dataclass(frozen=True, eq=False)
class Neighbours(Stored, kind="neighbours"):
    """A sparse matrix. Row i holds what a like of i, most often an item, adds to some items."""

    offsets: Offsets
    item: Codes
    weight: Singles

    @staticmethod
    def of(run: Run) -> "Neighbours":
        return Neighbours(run.offsets, run.item, run.score.astype(np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def sums(self, likes: Likes, start: int, stop: int) -> Singles:
        """Return [users, items]: the weighted sums of their rows, for a span of these users."""
        scores = np.zeros((stop - start, len(self)), np.float32)
        _add_rows(self.offsets, self.item, self.weight, likes, start, scores)
        return scores

    def top(
        self, users: Ids, items: Ids, x: Recent, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        """Return each user's n best among the items that their likes `x` reach, by all decays."""
        fill = partial(_offer_reached, self.offsets, self.item, self.weight, x, exclusions)
        return select(users, items, n, fill, threads)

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


@dataclass(frozen=True, eq=False)
class NeighbourScorer(LinearScorer):
    """The sum of the rows of a user's likes. The `prior` settles ties, and fills the list."""

    cause: ClassVar[str]  # what an explanation calls the prior

    neighbours: Neighbours
    prior: Singles

    @cached_property
    def ties(self) -> Singles:
        return tie_breaks(self.prior)

    def rows(self, likes: Likes, start: int, stop: int) -> Singles:
        scores = self.neighbours.sums(likes, start, stop)
        scores += self.ties
        return scores

    def between(self, items: Codes, liked: Codes) -> Doubles:
        return self.neighbours.between(items, liked)

    def causes(self, items: Codes) -> dict[str, Doubles]:
        return {self.cause: self.ties[items].astype(np.float64)}

    def extended(self, added: AddedItems) -> Self:
        rows, prior = self.neighbours.extended(added), added.padded(self.prior)
        return replace(self, catalogue=added.catalogue, neighbours=rows, prior=prior)

    def verify(self) -> None:
        require(len(self.neighbours) == len(self.catalogue), "the neighbours do not fit")
        require_finite("the prior", self.prior, np.float32, len(self.catalogue))


def tie_breaks(prior: Singles) -> Singles:
    """Return scores in the prior's order that are too small to outweigh any real one."""
    return prior * np.float32(TIE_BREAK / max(float(prior.max()), 1e-30))


@kernel
def _add_rows(
    starts: Offsets, target: Codes, weight: Singles, likes: Likes, first: int, scores: Singles
) -> None:
    for row in range(len(scores)):
        for like in range(likes.offsets[first + row], likes.offsets[first + row + 1]):
            share = likes.weight[like]
            for entry in range(starts[likes.item[like]], starts[likes.item[like] + 1]):
                scores[row, target[entry]] += share * weight[entry]


@kernel
def _offer_reached(
    starts: Offsets,
    target: Codes,
    weight: Singles,
    recent: Recent,
    exclusions: Exclusions,
    start: int,
    stop: int,
    best: Positions,
) -> None:
    """Offer each user the sum of their rows, over all decays, for the items that those reach."""
    items = len(exclusions.allowed)
    sums, reached = np.zeros(items, np.float32), np.empty(items + 1, np.int64)
    is_new = np.ones(items, np.uint8)
    for row in range(stop - start):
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
