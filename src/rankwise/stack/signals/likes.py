"""Signals that need no times: what iALS and EASE agree on, and what a user likes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from rankwise.core.jit import summing_kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require, require_finite
from rankwise.core.threads import even_spans
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.catalogue.distances import (
    Space,
    chain_heads,
    distances_from,
    open_pool,
    space_of,
)
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, from_one_cause
from rankwise.pipeline.source import Pool, Signals, Source

_TYPICAL_LIKES = 512
_TINY = 1e-6
_FEW_LIKES = 128  # about as many as a user has candidates


@dataclass(frozen=True, eq=False)
class LikesSource(Source):
    """A source with no candidates of its own, which knows how well liked each item is."""

    ranks = False

    popularity: Singles

    def extended(self, added: AddedItems) -> Self:
        return replace(self, popularity=added.padded(self.popularity))

    def require_fits(self, training: Histories) -> None:
        require_finite("the popularity", self.popularity, np.float32, len(training.items))


@dataclass(frozen=True, eq=False)
class MeanSource(LikesSource, kind="mean-source"):
    """The mean of the scaled scores of iALS and EASE, which is a good ranker by itself."""

    new_items: bool

    def signals(self, name: str, pool: Pool) -> Signals:
        ials, ease = pool.signals["scaled ials"], pool.signals.get("scaled ease")
        mean = ials if ease is None else (ials + ease) / 2
        found = {"mean": mean, "log mean": np.log(np.maximum(mean, 0.02))}
        if ease is not None:
            found["ials less ease"] = ials - ease
        if self.new_items:
            # What a score is worth differs for a new item, and a line cannot find that by itself.
            is_new = self.popularity[pool.item] == 0
            found |= {"is new": is_new, "log mean, if new": is_new * found["log mean"]}
        return found


@dataclass(frozen=True, eq=False)
class PopularitySource(LikesSource, kind="popularity-source"):
    """How popular a candidate is, beside the user's own likes."""

    goes_by_other_likes: ClassVar[bool] = False

    def signals(self, name: str, pool: Pool) -> Signals:
        likes, user, own = pool.histories.likes, pool.user, self._logs[pool.item]
        liked = self._logs[likes.item]
        owner, count = row_of_each(likes.offsets), np.diff(likes.offsets)
        taste, square = (
            np.bincount(owner, liked**power, len(count)) / np.maximum(count, 1) for power in (1, 2)
        )
        return {
            "log number of likes": np.log1p(count)[user],
            "log popularity": own,
            "log popularity of the likes": taste[user],
            "spread of the likes' popularity": np.sqrt(np.maximum(square - taste**2, 0))[user],
            "popularity above the likes'": own - taste[user],
        }

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return from_one_cause("popular", histories.likes, offsets, self.popularity[item])

    @cached_property
    def _logs(self) -> Doubles:
        """Relative to the mean item's, so that it means the same with some likes held out."""
        liked = self.popularity[self.popularity > 0]
        relative = np.maximum(self.popularity, liked.min() / 2) / liked.mean(dtype=np.float64)
        return np.asarray(np.log(np.maximum(relative, _TINY)))


@dataclass(frozen=True, eq=False)
class DistanceSource(LikesSource, kind="distance-source"):
    """How far a candidate lies from the user's likes, by its tags or vector."""

    items: Items

    def signals(self, name: str, pool: Pool) -> Signals:
        likes = pool.histories.likes
        own = _mean_distances(self.space, likes.offsets, likes.item, pool.offsets, pool.item)
        return {
            "distance to the likes": own,
            "distance beyond the usual": own - self._usual_distances[pool.item],
        }

    def extended(self, added: AddedItems) -> Self:
        return replace(super().extended(added), items=added.appended_to(self.items))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(len(self.items) == len(training.items), "the items do not fit")

    @cached_property
    def space(self) -> Space:
        return space_of(self.items)

    @cached_property
    def _usual_distances(self) -> Doubles:
        """Each item's mean distance to an even sample of everyone's likes."""
        sample = typical_items(self.popularity, _TYPICAL_LIKES)
        whole = np.array([0, len(sample)])
        blocks = (np.arange(*span, dtype=np.int32) for span in even_spans(len(self.items), 128))
        return np.concatenate(
            [_mean_distances(self.space, whole, sample, np.array([0, len(b)]), b) for b in blocks]
        )


def typical_items(popularity: Singles, count: int) -> Codes:
    """Return an even sample of everyone's likes, in which an item may recur."""
    total = np.cumsum(popularity, dtype=np.float64)
    marks = (np.arange(count) + 0.5) / count * total[-1]
    return np.asarray(total.searchsorted(marks), np.int32)


@summing_kernel
def _mean_distances(
    space: Space, like_offsets: Offsets, liked: Codes, offsets: Offsets, item: Codes
) -> Doubles:
    """Return each candidate's mean distance to its user's likes, or NaN if it has none."""
    means, heads = np.full(len(item), np.nan), chain_heads(space)
    for user in range(len(offsets) - 1):
        own = item[offsets[user] : offsets[user + 1]]
        likes = liked[like_offsets[user] : like_offsets[user + 1]]
        # Measure from the shorter side. The likes alone decide it, so no filter changes a sum.
        from_likes = len(likes) <= _FEW_LIKES
        near, far = (likes, own) if from_likes else (own, likes)
        pool = open_pool(space, np.concatenate((near, far)), len(near), heads)
        row, sums = np.empty(len(near) + len(far)), np.zeros(len(own))
        to_far = row[len(near) :]
        for source in range(len(near)):
            distances_from(pool, source, row)
            if from_likes:
                for candidate in range(len(own)):
                    sums[candidate] += to_far[candidate]
            else:
                sums[source] = to_far.sum()
        tagged = 0
        for like in likes:
            tagged += space.tagged[like]
        for candidate in range(len(own)):
            if tagged and space.tagged[own[candidate]]:
                means[offsets[user] + candidate] = sums[candidate] / tagged
    return means
