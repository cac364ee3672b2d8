"""Reading everyone's latest likes as they stood at each user's present."""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Codes, Offsets, Positions, Singles
from rankwise.data.log.crowd import MEMORY
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions
from rankwise.sources.linear import one_like_each
from rankwise.sources.neighbours import Neighbours

_LAST_ITEMS = 5  # of the user's, each of which counts for half as much as the next
_REACH = 3  # likes so many apart in another's history are still a co-visit, at a half for each
_FADED = 1e-4
_ENOUGH_ITEMS = 200  # for a list, once the rest has faded


class Glance(NamedTuple):
    """For each user, the items that were lately liked, and `values` [entries, columns] of them.

    The columns are the decayed count of users at each half-life, and then, by the last half-life,
    how often the item followed the user's last items in others' histories, and preceded them.
    """

    offsets: Offsets
    item: Codes
    values: Singles

    @staticmethod
    def of(histories: Histories, half_lives: tuple[float, ...], *, visits: bool) -> "Glance":
        """Look back from each user's present. Co-visits are counted only with `visits`."""
        crowd, own = histories.events.crowd, histories.events.likes
        assert crowd is not None
        stops = np.searchsorted(crowd.time, histories.events.now, side="right")
        latest = crowd.item, *crowd.links, crowd.fading(half_lives), len(histories.items)
        return Glance(*_look_back(*latest, stops, own.offsets, own.item, _LAST_ITEMS * visits))

    def top(self, histories: Histories, scores: Singles, n: int, exclusions: Exclusions) -> Run:
        """Return each user's n best by a score for each entry."""
        by_user = Neighbours(self.offsets, self.item, scores)
        offsets, row, weight = one_like_each(np.arange(len(histories)))
        own_row = Recent(offsets, row, weight[:, None])
        return by_user.top(histories.users, histories.items, own_row, n, exclusions, 1)

    def entries(self, offsets: Offsets, item: Codes, items: int) -> Positions:
        """Return the entry of each of some users' candidates, or -1."""
        return _find(self.offsets, self.item, offsets, item, items)


@kernel
def _look_back(
    item: Codes,
    before: Codes,
    same: Codes,
    fading: Singles,
    items: int,
    stops: Positions,
    starts: Offsets,
    liked: Codes,
    last_items: int,
) -> tuple[Offsets, Codes, Singles]:
    ways, room = fading.shape[1], min(items, MEMORY)
    offsets, found = np.zeros(len(stops) + 1, np.int64), np.empty(len(stops) * room, np.int32)
    values, decay = np.empty((len(found), ways + 2), np.float32), np.empty(ways, np.float32)
    entry_of, own, count = np.full(items, -1, np.int64), np.zeros(items, np.float32), 0
    for user in range(len(stops)):
        first, mine = max(stops[user] - MEMORY, 0), max(starts[user + 1] - last_items, starts[user])
        for like in range(mine, starts[user + 1]):
            own[liked[like]] = 0.5 ** (starts[user + 1] - 1 - like)
        decay[:] = 1
        for event in range(stops[user] - 1, first - 1, -1):
            if entry_of[item[event]] < offsets[user]:
                entry_of[item[event]], found[count] = count, item[event]
                values[count] = 0
                count += 1
            # A user counts once for an item, so that no loop of theirs can dominate.
            if same[event] < first:
                for way in range(ways):
                    values[entry_of[item[event]], way] += decay[way]
                other, vote = before[event], decay[ways - 1]
                for _ in range(_REACH if last_items else 0):
                    if other < first:
                        break
                    values[entry_of[item[event]], ways] += vote * own[item[other]]
                    if own[item[event]]:
                        if entry_of[item[other]] < offsets[user]:
                            entry_of[item[other]], found[count] = count, item[other]
                            values[count] = 0
                            count += 1
                        values[entry_of[item[other]], ways + 1] += vote * own[item[event]]
                    other, vote = before[other], vote / 2
            for way in range(ways):
                decay[way] = decay[way] * fading[event, way] if decay[way] > _FADED else 0
            if not decay[ways - 1] and not last_items and count - offsets[user] >= _ENOUGH_ITEMS:
                break
        for like in range(mine, starts[user + 1]):
            own[liked[like]] = 0
        offsets[user + 1] = count
    return offsets, found[:count].copy(), values[:count].copy()


@kernel
def _find(starts: Offsets, listed: Codes, offsets: Offsets, item: Codes, items: int) -> Positions:
    found, entry_of = np.empty(len(item), np.int64), np.full(items, -1, np.int64)
    for user in range(len(offsets) - 1):
        for entry in range(starts[user], starts[user + 1]):
            entry_of[listed[entry]] = entry
        for pair in range(offsets[user], offsets[user + 1]):
            found[pair] = entry_of[item[pair]] if entry_of[item[pair]] >= starts[user] else -1
    return found
