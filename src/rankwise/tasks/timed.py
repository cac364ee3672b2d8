"""Tasks that cut a log in time, so that nothing from after a cut reaches a model."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require
from rankwise.core.types import Codes, Doubles, Mask
from rankwise.data.log.activity import latest_likes
from rankwise.data.log.clock import Clock, Horizon
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import distinct_keys, pair_keys
from rankwise.data.log.timeline import Timeline
from rankwise.data.splits import SplitRows, any_steps, last_steps, window
from rankwise.tasks.folds import L, UserFold
from rankwise.tasks.task import Task

# A window with under this share of the usual number of users, such as a Sunday, is passed over.
_QUIET = 0.25
_SPARE_WINDOWS = 7


@dataclass(frozen=True, kw_only=True)
class TimedTask(Task):
    """A subclass says where each cut falls."""

    is_timed: ClassVar[bool] = True
    usual_folds: ClassVar[int] = 3

    def cut(self, user: Codes, time: Doubles, liked: Mask, clock: Clock, back: int) -> SplitRows:
        """Divide some events, in any order, at the cut that lies `back` cuts before the last."""
        raise NotImplementedError

    def sides(self, log: Events, cut: int) -> SplitRows:
        return self.cut(log.user, log.ticks(), log.like_weight > 0, log.clock, cut)

    def _cuts(self, histories: Histories, count: int) -> list[int]:
        timeline = histories.events
        span = self.window_on(timeline.clock)
        if span is None:
            return list(range(count))
        likes, windows = timeline.likes, count + _SPARE_WINDOWS
        back = (timeline.end - likes.time) // span
        recent = back < windows
        visits = distinct_keys(pair_keys(back[recent], row_of_each(likes.offsets)[recent]))
        users = np.bincount(visits >> 32)
        busy: list[int] = np.flatnonzero(users >= _QUIET * np.median(users[users > 0])).tolist()
        return busy

    def _fold(self, log: L, back: int, most: int) -> UserFold[L] | None:
        timeline = log.histories.events
        user, liked = row_of_each(timeline.offsets), timeline.weight > 0
        train, test = self.cut(user, timeline.time, liked, timeline.clock, back)
        if not (train & liked).any() or not (test & liked).any():
            return None
        known, askable = self._known(log, SplitRows(train, test), back)
        held = user[test & liked], timeline.item[test & liked]
        return UserFold.judging(log, known, held, most, repeats=self.repeats, askable=askable)

    def _known(self, log: L, sides: SplitRows, back: int) -> tuple[L, Histories]:
        """Return what a model is trained on, and the histories that its lists are made from."""
        known = log.before(sides.train)
        return known, known.histories


@dataclass(frozen=True, kw_only=True)
class TimeWindow(TimedTask, kind="time-window"):
    """Lists are for the span of this `length`, such as "28d", after the log ends."""

    length: str

    @property
    def horizon(self) -> str:
        return self.length

    @property
    def about(self) -> str:
        return f"the next {self.length}"

    def held_out(self, folds: int) -> str:
        return f"the last {self.length}" if folds == 1 else f"{folds} late windows of {self.length}"

    def span(self, timeline: Timeline | None) -> float | None:
        assert timeline is not None
        return self.window_on(timeline.clock)

    def window_on(self, clock: Clock) -> float:
        return clock.span(Horizon.parse(self.length))

    def cut(self, user: Codes, time: Doubles, liked: Mask, clock: Clock, back: int) -> SplitRows:
        return window(time, self.window_on(clock), back)

    def verify(self) -> None:
        require(not Horizon.parse(self.length).is_next, "the window has no length")


@dataclass(frozen=True, kw_only=True)
class NextStep(TimedTask, kind="next-step"):
    """Lists are for each user's next step: all their events of one time, such as a basket.

    Each user's last step is held out, unless there is a `window`, in ticks: see
    `Rhythm.step_window`. Then there is one cut for all, and so long a span after it is replayed.
    Each user is asked just before one of their steps, with all that a server would know by then.
    """

    window: float | None = None

    @property
    def horizon(self) -> str:
        return "next"

    @property
    def about(self) -> str:
        return "each user's next event or basket"

    def held_out(self, folds: int) -> str:
        return "a replay of late events" if self.is_live else "each user's last events or baskets"

    def window_on(self, clock: Clock) -> float | None:
        return self.window

    @property
    def is_live(self) -> bool:
        return self.window is not None

    def cut(self, user: Codes, time: Doubles, liked: Mask, clock: Clock, back: int) -> SplitRows:
        if self.window is None:
            return last_steps(user, time, liked, back)
        train, later = window(time, self.window, back)
        return SplitRows(train, any_steps(user, time, later & liked))

    def _known(self, log: L, sides: SplitRows, back: int) -> tuple[L, Histories]:
        if self.window is None:
            return super()._known(log, sides, back)
        whole, timeline = log.histories, log.histories.events
        rows, later = timeline.rows(), window(timeline.time, self.window, back).test
        # A server adds an item when it is first liked. Here it has no signal until then.
        known = log.before(sides.train, also=rows.item[later & (rows.weight > 0)])
        earlier, asked_at = known.histories, np.full(len(whole), -np.inf)
        asked_at[rows.user[sides.test]] = timeline.time[sides.test]
        code = earlier.items.find(whole.items)

        visit = later & (timeline.time < asked_at[rows.user]) & (code[rows.item] >= 0)
        askable = earlier.take(earlier.users.find(whole.users), whole.users)
        askable = askable.extended(rows._replace(item=code[rows.item]).take(visit), adds=log.adds)

        crowd = latest_likes(whole, since=float(timeline.time[sides.train].max()))
        crowd = crowd.take(crowd.time < asked_at.max())
        born = crowd.born[whole.items.find(earlier.items)]
        moments = crowd.time[np.maximum(np.searchsorted(crowd.time, asked_at) - 1, 0)]
        crowd = replace(crowd, item=code[crowd.item], born=born)
        return known, askable.timed(crowd=crowd, moments=moments)

    def verify(self) -> None:
        require(self.window is None or self.window > 0, "the window has no length")
