"""How much each item is liked lately: in training, and as events arrive afterwards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.log.crowd import MEMORY, Crowd, user_keys
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import among, distinct_keys, pair_keys
from rankwise.data.log.rhythm import is_large_enough
from rankwise.data.log.timeline import Timeline

TIE_BREAK = 1e-6  # of a user's first vote, which is left when the rest has decayed to nothing

# The log's last quarter is cut into so many spans. In none may an item count for more than twice
# the users that the hottest item has in a busy one.
_SPANS, _BUSY, _MOST_BURST = 32, 0.9, 2.0
_NOBODY = np.zeros(0, np.int32)


class _Bursts(NamedTuple):
    """The `share` of its weight that a late like keeps, by its cell: its item and its span."""

    span: float
    share: Doubles


def trend(histories: Histories, half_life: float) -> Singles:
    """Return each item's decayed count of users. Heavier events count for more."""
    bursts = histories.once(trend, lambda: _bursts(histories))
    return histories.parts.total(_trend, half_life, bursts).astype(np.float32)


def like_times(histories: Histories, without: Array = _NOBODY) -> tuple[Doubles, Doubles]:
    """Return the times of each item's oldest and newest likes, or NaN. `without` holds rows."""

    def total() -> Doubles:
        return histories.parts.total(_extremes, without, combine=np.fmax)

    found = histories.once((like_times, without.tobytes()), total)
    return -found[0], found[1]


def like_counts(histories: Histories) -> Positions:
    """Return how often each item was liked, with repeats."""
    return histories.once(like_counts, lambda: histories.parts.total(_like_counts))


def _like_counts(histories: Histories) -> Positions:
    return np.bincount(histories.events.likes.item, minlength=len(histories.items))


def _extremes(histories: Histories, without: Array) -> Doubles:
    likes, found = histories.events.likes, np.full((2, len(histories.items)), -np.inf)
    if len(without):
        likes = likes.take(np.flatnonzero(~np.isin(histories.training_rows, without)))
    np.maximum.at(found[0], likes.item, -likes.time)
    np.maximum.at(found[1], likes.item, likes.time)
    return np.where(found == -np.inf, np.nan, found)


def _trend(histories: Histories, half_life: float, bursts: _Bursts | None) -> Doubles:
    likes = histories.events.likes
    votes = likes.weight * (np.exp2((likes.time - likes.end) / half_life) + TIE_BREAK)
    if bursts is not None:
        late, cell = _cells(likes, bursts.span)
        votes[late] *= bursts.share[cell]
    return _best_votes(likes.offsets, likes.item, votes, len(histories.items))


def _bursts(histories: Histories) -> _Bursts | None:
    """Find whatever a mailing, a crawl or an import has added."""
    if not is_large_enough(len(histories), int(like_counts(histories).sum())):
        return None
    first, last = like_times(histories)
    span = float(np.nanmax(last) - np.nanmin(first)) / 4 / _SPANS
    if not span:
        return None
    users = histories.parts.total(_users_in_cells, span)
    hottest = users.reshape(-1, _SPANS).max(axis=0)
    most = _MOST_BURST * np.quantile(hottest[hottest > 0], _BUSY) if hottest.any() else np.inf
    return None if hottest.max() <= most else _Bursts(span, most / np.maximum(users, most))


def _cells(likes: Timeline, span: float) -> tuple[Positions, Positions]:
    late = np.flatnonzero(likes.time > likes.end - _SPANS * span)
    back = np.minimum((likes.end - likes.time[late]) // span, _SPANS - 1).astype(np.int64)
    return late, likes.item[late].astype(np.int64) * _SPANS + back


def _users_in_cells(histories: Histories, span: float) -> Positions:
    likes = histories.events.likes
    late, cell = _cells(likes, span)
    visits = distinct_keys(pair_keys(cell, row_of_each(likes.offsets)[late]))
    return np.bincount(visits >> 32, minlength=len(histories.items) * _SPANS)


def latest_likes(histories: Histories, since: float | None = None) -> Crowd:
    """Return the `MEMORY` likes before a time, by default the end, and all from then on."""
    likes, born = histories.events.likes, np.full(len(histories.items), np.inf)
    np.minimum.at(born, likes.item, likes.time)
    later = 0 if since is None else np.count_nonzero(likes.time > since)
    skipped = max(len(likes.time) - later - MEMORY, 0)
    rows = np.flatnonzero(likes.time >= np.partition(likes.time, skipped)[skipped])
    users, user = np.unique(row_of_each(likes.offsets)[rows], return_inverse=True)
    keys = user_keys(histories.users.text.gather(users))[user]
    crowd = Crowd(keys, likes.item[rows], likes.time[rows], likes.weight[rows], born)
    return crowd.in_order().take(slice(-(later + MEMORY), None))


@dataclass(frozen=True, eq=False)
class Activity:
    """All that everyone's likes say of each item at the time `end`. It never changes.

    Attributes:
        trends: Each item's `trend`, by half-life.
        first, last: The times of its oldest and newest likes, or NaN.
        likes, users: How many it has had.
    """

    end: float
    trends: Mapping[float, Doubles]
    first: Doubles
    last: Doubles
    likes: Array
    users: Array

    @staticmethod
    def of(histories: Histories, half_lives: Iterable[float]) -> "Activity":
        trends = {each: trend(histories, each).astype(np.float64) for each in half_lives}
        counts = like_counts(histories), histories.fans
        return Activity(histories.events.end, trends, *like_times(histories), *counts)

    def trend(self, half_life: float) -> Singles:
        """Long after its last like, an item still stands above one with fewer users."""
        return np.asarray(np.maximum(self.trends[half_life], TIE_BREAK * self.users), np.float32)

    def observing(self, new: Crowd, before: Crowd) -> "Activity":
        """Add some likes, at a cost that does not grow with the log.

        A user still counts once for an item, as far as the likes `before` these remember them.
        """
        end, items = max(self.end, float(new.time.max())), len(self.first)
        pairs, at, pair = np.unique(new.pairs, return_index=True, return_inverse=True)
        again = before.take(among(before.pairs, pairs))
        earlier_pair, item = np.searchsorted(pairs, again.pairs), new.item[at]

        def best_votes(likes: Crowd, of_pair: Array, half_life: float) -> Doubles:
            votes = np.zeros(len(pairs))
            np.maximum.at(votes, of_pair, likes.weight * np.exp2((likes.time - end) / half_life))
            return votes

        trends = {}
        for half_life, counts in self.trends.items():
            gains = best_votes(new, pair, half_life) - best_votes(again, earlier_pair, half_life)
            faded = counts * np.exp2((self.end - end) / half_life)
            trends[half_life] = faded + np.bincount(item, np.maximum(gains, 0), items)
        first, last = self.first.copy(), self.last.copy()
        np.fmin.at(first, new.item, new.time)
        np.fmax.at(last, new.item, new.time)
        likes = self.likes + np.bincount(new.item, minlength=items)
        users = self.users + np.bincount(np.delete(item, earlier_pair), minlength=items)
        return Activity(end, trends, first, last, likes, users)

    def moved(self, codes: Codes, count: int) -> "Activity":
        """Return this for a catalogue of so many items, in which these have those codes."""

        def spread(values: Array, blank: float = 0) -> Array:
            found = np.full(count, blank, values.dtype)
            found[codes] = values
            return found

        trends = {half_life: spread(counts) for half_life, counts in self.trends.items()}
        times = spread(self.first, np.nan), spread(self.last, np.nan)
        return Activity(self.end, trends, *times, spread(self.likes), spread(self.users))


@kernel
def _best_votes(offsets: Offsets, item: Codes, votes: Doubles, items: int) -> Doubles:
    """Sum over users of each one's largest vote for the item."""
    totals, best = np.zeros(items), np.zeros(items)
    for user in range(len(offsets) - 1):
        for event in range(offsets[user], offsets[user + 1]):
            best[item[event]] = max(best[item[event]], votes[event])
        for event in range(offsets[user], offsets[user + 1]):
            totals[item[event]] += best[item[event]]
            best[item[event]] = 0
    return totals
