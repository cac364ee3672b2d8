"""Histories in which later events count for more."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Histories

MOST_ITEMS = 400  # of a user's latest; it bounds the time that one long history takes


class Recent(NamedTuple):
    """Each user's latest distinct likes, newest first. `weight` is [likes, decays]."""

    offsets: Offsets
    item: Codes
    weight: Singles


@dataclass(frozen=True, eq=False)
class Decays(Stored, kind="decays"):
    """Some ways to weigh a history, side by side.

    In way k, a like is multiplied by `per_event[k]` for each later event, and by 2^(−`per_tick[k]`)
    for each tick until the user's last. A user's weights add up to 1 in each way.
    """

    per_event: Doubles
    per_tick: Doubles

    @staticmethod
    def of(*ways: tuple[float, float]) -> "Decays":
        """Build from pairs of a factor for each event and a half-life, which may be infinite."""
        per_event, half_life = np.array(ways, np.float64).T
        return Decays(per_event.copy(), 1 / half_life)

    def __len__(self) -> int:
        return len(self.per_event)

    def applied(self, histories: Histories) -> Recent:
        assert histories.timeline is not None
        likes = histories.timeline.likes
        events = likes.offsets, likes.item, likes.weight, likes.time
        return Recent(*_weigh(*events, *histories.likes, self.per_event, self.per_tick))

    def verify(self) -> None:
        require_finite("the decays", self.per_event, np.float64, None)
        require_finite("the half-lives", self.per_tick, np.float64, len(self))
        require(len(self) and self.per_tick.min() >= 0, "a decay is missing")


@kernel
def _weigh(
    offsets: Offsets,
    item: Codes,
    strength: Singles,
    time: Doubles,
    pair_offsets: Offsets,
    pair_item: Codes,
    pair_weight: Singles,
    per_event: Doubles,
    per_tick: Doubles,
) -> tuple[Offsets, Codes, Singles]:
    """A pair decays from its latest event, and counts as the root of its events' total weight."""
    users, ways, size = len(offsets) - 1, len(per_event), 0
    for user in range(users):
        size += min(pair_offsets[user + 1] - pair_offsets[user], MOST_ITEMS)
    starts, kept = np.zeros(users + 1, np.int64), np.empty(size, np.int32)
    weight, total = np.empty((size, ways), np.float32), np.empty(size)
    place, decay, count = np.full(len(pair_item), -1, np.int64), np.empty(ways), 0
    for user in range(users):
        first, last, start = pair_offsets[user], pair_offsets[user + 1], count
        for way in range(ways):
            decay[way] = 1
        for event in range(offsets[user + 1] - 1, offsets[user] - 1, -1):
            pair, end = first, last
            while pair < end:  # Numba's own search takes a second to compile
                middle = (pair + end) // 2
                pair, end = (middle + 1, end) if pair_item[middle] < item[event] else (pair, middle)
            if pair == last or pair_item[pair] != item[event]:
                continue  # a later event took this like back
            if place[pair] < 0 and count - start < MOST_ITEMS:
                place[pair], kept[count], total[count] = count, item[event], 0
                age = time[offsets[user + 1] - 1] - time[event]
                for way in range(ways):
                    weight[count, way] = decay[way] * np.exp2(-min(age * per_tick[way], 60))
                count += 1
            if place[pair] >= 0:
                # Repeats add to a pair's weight, but only up to a few times its limited one.
                added = total[place[pair]] + strength[event]
                total[place[pair]] = min(added, 8 * pair_weight[pair])
            for way in range(ways):
                decay[way] = decay[way] * per_event[way] if decay[way] > 1e-12 else 0
        for way in range(ways):
            whole = 0.0
            for at in range(start, count):
                weight[at, way] *= np.sqrt(total[at])
                whole += weight[at, way]
            for at in range(start, count):
                weight[at, way] /= whole
        starts[user + 1] = count
    return starts, kept[:count], weight[:count]
