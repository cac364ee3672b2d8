"""What a user's own events say: their rhythm, and when they last had a candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import Pool, Signals
from rankwise.sources.linear import one_like_each
from rankwise.sources.neighbours import Neighbours
from rankwise.stack.signals.demand import LEAST_LOG_TREND
from rankwise.stack.signals.views import RecencySource

_SCALES = np.array([4.0, 1.0, 0.25, 16.0])  # half-lives, as multiples of the time scale
_OF_PAIR = [
    *(f"own likes, halved in {scale:g} horizons" for scale in _SCALES),
    "own visits with it",
    "own weight",
    "weight of its last event",
    "time since its last event",
    "time since its first event",
    "visits since its last event",
    "share of later visits with it",
    "time since its last event, over the usual gap",
]
_OF_USER = [
    "number of visits",
    "number of likes",
    "share of repeats",
    "time since the last visit",
    "usual gap between visits",
    "log popularity of the likes",
]


@dataclass(frozen=True, eq=False)
class HabitSource(RecencySource, kind="habit-source"):
    """Times are in multiples of `scale` ticks. A pause of over `pause` ticks ends a visit.

    With `repeats`, it puts forward and describes the user's own items.
    """

    goes_by_other_likes: ClassVar[bool] = False

    scale: float
    pause: float
    repeats: bool
    log_popularity: Singles

    @property
    def ranks(self) -> bool:
        return self.repeats

    @cached_property
    def _itself(self) -> Neighbours:
        """Each item is its own only neighbour."""
        return Neighbours(*one_like_each(np.arange(len(self.log_popularity))))

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        recent = self.recent(histories)
        return self._itself.top(histories.users, histories.items, recent, n, exclusions, threads)

    def signals(self, name: str, pool: Pool) -> Signals:
        timeline, scale = pool.histories.events, self.scale
        likes, pairs = timeline.likes, (pool.offsets, pool.item)
        age = (timeline.now[row_of_each(likes.offsets)] - likes.time) / scale
        events = likes.offsets, likes.item, likes.weight, age
        of_pair, of_user = _habits(*events, self.pause / scale, self.log_popularity, *pairs)
        found = dict(zip(_OF_PAIR, of_pair, strict=True)) if self.repeats else {}
        return found | dict(zip(_OF_USER, of_user, strict=True))

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        for listed, liked, _ in each_user(histories.likes, offsets, item):
            yield Contributions((listed[:, None] == liked).astype(np.float64))

    def extended(self, added: AddedItems) -> "HabitSource":
        return replace(self, log_popularity=added.padded(self.log_popularity, LEAST_LOG_TREND))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(self.scale > 0 and self.pause >= 0, "the time scale is not positive")
        require_finite("the popularity", self.log_popularity, np.float32, len(training.items))


@kernel
def _habits(
    starts: Offsets,
    liked: Codes,
    weight: Singles,
    age: Doubles,
    pause: float,
    log_popularity: Singles,
    offsets: Offsets,
    item: Codes,
) -> tuple[Singles, Singles]:
    """Return the rows of `_OF_PAIR` and of `_OF_USER`, going through events from the newest."""
    of_pair, of_user = np.zeros((12, len(item)), np.float32), np.empty((6, len(item)), np.float32)
    of_pair[7:] = np.nan
    decayed, (visits_with, total, last_weight, since_last) = of_pair[:4], of_pair[4:8]
    since_first, visits_since, share, overdue = of_pair[8:]
    pair_of = np.full(len(log_popularity), -1, np.int64)
    last_user, last_visit = np.full(len(pair_of), -1, np.int32), np.empty(len(pair_of), np.int32)
    for user in range(len(offsets) - 1):
        first, last = starts[user], starts[user + 1]
        for pair in range(offsets[user], offsets[user + 1]):
            pair_of[item[pair]] = pair
        visit, distinct, repeats, popularity = 0, 0, 0, 0.0
        for event in range(last - 1, first - 1, -1):
            visit += event < last - 1 and age[event] - age[event + 1] > pause
            own, pair = liked[event], pair_of[liked[event]]
            is_new = last_user[own] != user
            in_another_visit = is_new or last_visit[own] != visit
            last_user[own], last_visit[own] = user, visit
            distinct += is_new
            repeats += in_another_visit and not is_new
            popularity += log_popularity[own] * is_new
            if pair < offsets[user]:
                continue
            if is_new:
                last_weight[pair], since_last[pair] = weight[event], age[event]
                visits_since[pair] = visit
            total[pair] += weight[event]
            if in_another_visit:
                visits_with[pair] += 1
                since_first[pair], share[pair] = age[event], visits_with[pair] / (visit + 2)
                for k in range(len(_SCALES)):
                    decayed[k, pair] += np.exp2(-age[event] / _SCALES[k])
        away = age[last - 1] if last > first else np.nan
        gap = (age[first] - away) / visit if visit else np.nan
        for pair in range(offsets[user], offsets[user + 1]):
            if visits_with[pair] > 1:
                usual = (since_first[pair] - since_last[pair]) / (visits_with[pair] - 1)
                overdue[pair] = since_last[pair] / max(usual, 1e-6)
            of_user[0, pair], of_user[1, pair] = visit + 1, distinct
            of_user[2, pair] = repeats / (distinct + repeats + 1)
            of_user[3, pair], of_user[4, pair] = away, gap
            of_user[5, pair] = popularity / max(distinct, 1)
    return of_pair, of_user
