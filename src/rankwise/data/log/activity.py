"""How much each item is liked lately: in training, and as events arrive afterwards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles
from rankwise.data.log.crowd import MEMORY, Crowd, user_keys
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import among, distinct_keys, pair_keys
from rankwise.data.log.rhythm import is_large_enough

TIE_BREAK = 1e-6  # of a user's first vote, which is left when the rest has decayed to nothing

# The log's last quarter is cut into so many spans. In none may an item count for more than twice
# the users that the hottest item has in a busy one.
_SPANS, _BUSY, _MOST_BURST = 32, 0.9, 2.0


def trend(histories: Histories, half_life: float) -> Singles:
    """Return each item's decayed count of users. Heavier events count for more."""
    assert histories.timeline is not None
    likes, weight = histories.timeline.likes, histories.once(trend, lambda: _calmed(histories))
    votes = weight * (np.exp2((likes.time - likes.end) / half_life) + TIE_BREAK)
    return _best_votes(likes.offsets, likes.item, votes, len(histories.items)).astype(np.float32)


def _calmed(histories: Histories) -> Singles:
    """Return the likes' weights, less whatever a burst adds: a mailing, a crawl or an import."""
    assert histories.timeline is not None
    likes = histories.timeline.likes
    span = float(np.ptp(likes.time)) / 4 / _SPANS if len(likes.time) else 0.0
    if not span or not is_large_enough(len(histories), len(likes.time)):
        return likes.weight
    late = np.flatnonzero(likes.time > likes.end - _SPANS * span)
    back = np.minimum((likes.end - likes.time[late]) // span, _SPANS - 1).astype(np.int64)
    cell, user = likes.item[late].astype(np.int64) * _SPANS + back, row_of_each(likes.offsets)[late]
    users = np.bincount(
        distinct_keys(pair_keys(cell, user)) >> 32, minlength=len(histories.items) * _SPANS
    )
    hottest = users.reshape(-1, _SPANS).max(axis=0)
    most = _MOST_BURST * np.quantile(hottest[hottest > 0], _BUSY) if len(late) else np.inf
    if hottest.max() <= most:
        return likes.weight
    weight = likes.weight.copy()
    weight[late] *= np.minimum(most / users[cell], 1)
    return weight


def latest_likes(histories: Histories, since: float | None = None) -> Crowd:
    """Return the `MEMORY` likes before a time, by default the end, and all from then on."""
    assert histories.timeline is not None
    likes, born = histories.timeline.likes, np.full(len(histories.items), np.inf)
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
        assert histories.timeline is not None
        likes, items = histories.timeline.likes, len(histories.items)
        first, last = np.full((2, items), np.nan)
        np.fmin.at(first, likes.item, likes.time)
        np.fmax.at(last, likes.item, likes.time)
        trends = {each: trend(histories, each).astype(np.float64) for each in half_lives}
        counts = (np.bincount(of.item, minlength=items) for of in (likes, histories.likes))
        return Activity(likes.end, trends, first, last, *counts)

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

        return replace(
            self,
            trends={half_life: spread(counts) for half_life, counts in self.trends.items()},
            first=spread(self.first, np.nan),
            last=spread(self.last, np.nan),
            likes=spread(self.likes),
            users=spread(self.users),
        )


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
