"""What is known of an item's demand, whoever the user is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from rankwise.core.stored import require, require_array
from rankwise.core.types import Codes, Offsets, Singles
from rankwise.data.ids import Ids
from rankwise.data.log.activity import Activity
from rankwise.data.log.clock import Clock
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, from_one_cause
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import Pool, Signals, Source
from rankwise.pipeline.vectors import SharedScorer

_SCALES = [1 / 4, 1 / 16, 1, 4, np.inf]  # half-lives, as multiples of the time scale
_FLOOR = 0.02  # of the mean item's trend, so that none has a log of minus infinity
LEAST_LOG_TREND = float(np.log(_FLOOR))


@dataclass(frozen=True, eq=False)
class DemandSource(Source, kind="demand-source"):
    """Puts forward what is trending. `values` is [names, items], with times in `scale` ticks."""

    goes_by_other_likes: ClassVar[bool] = False

    trending: SharedScorer
    names: list[str]
    values: Singles
    scale: float

    @staticmethod
    def of(catalogue: Ids, activity: Activity, scale: float) -> "DemandSource":
        """Counts are relative to the mean item's, so that they mean the same in every window."""
        trends, liked = [activity.trend(scale * each) for each in _SCALES], activity.users > 0
        logs = [np.log(each / each[liked].mean() + _FLOOR) for each in trends]
        found = {f"trend, halved in {m:g} horizons": x for m, x in zip(_SCALES, logs, strict=True)}
        found |= {
            "rise of the last days": logs[1] - logs[2],
            "rise of the last weeks": logs[0] - logs[3],
            "rise over all time": logs[2] - logs[4],
            "time since anyone's last like": (activity.end - activity.last) / scale,
            "time since anyone's first like": (activity.end - activity.first) / scale,
            "likes for each of its users": (activity.likes + 1) / (activity.users + 1),
        }
        values = np.array(list(found.values()), np.float32)
        return DemandSource(SharedScorer(catalogue, trends[0]), list(found), values, scale)

    @staticmethod
    def trained(histories: Histories, scale: float) -> "DemandSource":
        activity = Activity.of(histories, [scale * each for each in _SCALES])
        return DemandSource.of(histories.items, activity, scale)

    def half_lives(self, clock: Clock) -> list[float]:
        return [self.scale * each for each in _SCALES]

    def as_of(self, activity: Activity, clock: Clock) -> "DemandSource":
        return DemandSource.of(self.trending.catalogue, activity, self.scale)

    @cached_property
    def log_popularity(self) -> Singles:
        return np.asarray(self.values[len(_SCALES) - 1])

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        return self.trending.top(histories, n, exclusions, threads)

    def signals(self, name: str, pool: Pool) -> Signals:
        return dict(zip(self.names, self.values.take(pool.item, axis=1), strict=True))

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return from_one_cause("trending", histories.likes, offsets, self.trending.scores[item])

    def extended(self, added: AddedItems) -> "DemandSource":
        # What `of` gives an item with no events: no trend, no rise, no times, one like a user.
        unliked = np.array([LEAST_LOG_TREND] * len(_SCALES) + [0, 0, 0, np.nan, np.nan, 1], "f4")
        more = np.tile(unliked[:, None], len(added.catalogue) - self.values.shape[1])
        values = np.hstack([self.values, more])
        return DemandSource(self.trending.extended(added), self.names, values, self.scale)

    def require_fits(self, training: Histories) -> None:
        require(self.scale > 0, "the time scale is not positive")
        self.trending.require_fits(training)
        require_array("the demand", self.values, np.float32, len(self.names), len(training.items))
