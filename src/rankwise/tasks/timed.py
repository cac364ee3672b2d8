"""Tasks that cut a log in time, so that nothing from after a cut reaches a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require
from rankwise.core.types import Codes, Doubles, Mask
from rankwise.data.log.clock import Clock, Horizon
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import distinct_keys, pair_keys
from rankwise.data.log.timeline import Timeline
from rankwise.data.splits import SplitRows, next_steps, window
from rankwise.tasks.folds import L, UserFold
from rankwise.tasks.task import MOST_USERS, Task

# A window with under this share of the usual number of users, such as a Sunday, is passed over.
_QUIET = 0.25
_SPARE_WINDOWS = 7


@dataclass(frozen=True, kw_only=True)
class TimedTask(Task):
    """A subclass says where each cut falls."""

    is_timed: ClassVar[bool] = True
    usual_folds: ClassVar[int] = 3

    def window_on(self, clock: Clock) -> float | None:
        """Return the ticks between cuts, or None where each user has a cut of their own."""
        raise NotImplementedError

    def cut(self, user: Codes, time: Doubles, liked: Mask, clock: Clock, back: int) -> SplitRows:
        """Divide some events, in any order, at the cut that lies `back` cuts before the last."""
        raise NotImplementedError

    def folds(
        self, log: L, most: int = MOST_USERS, count: int | None = None
    ) -> Iterator[UserFold[L]]:
        timeline, count = log.histories.timeline, count or self.usual_folds
        assert timeline is not None
        every = (self._fold(log, timeline, back, most) for back in self._cuts(timeline, count))
        return islice(filter(None, every), count)

    def _cuts(self, timeline: Timeline, count: int) -> list[int]:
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

    def _fold(self, log: L, timeline: Timeline, back: int, most: int) -> UserFold[L] | None:
        user, liked = row_of_each(timeline.offsets), timeline.weight > 0
        train, test = self.cut(user, timeline.time, liked, timeline.clock, back)
        if not (train & liked).any() or not (test & liked).any():
            return None
        known = log.before(train)
        askable, test = self._asked(log, known, SplitRows(train, test), back)
        held = user[test & liked], timeline.item[test & liked]
        return UserFold.judging(log, known, held, most, repeats=self.repeats, askable=askable)

    def _asked(self, log: L, known: L, sides: SplitRows, back: int) -> tuple[Histories, Mask]:
        """Return the histories that lists are made from, and the events that judge them."""
        return known.histories, sides.test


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

    With a `window`, in ticks, there is one cut for all, and steps are judged for so long after it.
    See `Rhythm.step_window`. Otherwise each user's last step is held out.
    """

    window: float | None = None

    @property
    def horizon(self) -> str:
        return "next"

    @property
    def about(self) -> str:
        return "each user's next event or basket"

    def held_out(self, folds: int) -> str:
        return "late events or baskets"

    def window_on(self, clock: Clock) -> float | None:
        return self.window

    def cut(self, user: Codes, time: Doubles, liked: Mask, clock: Clock, back: int) -> SplitRows:
        return next_steps(user, time, liked, self.window, back)

    def _asked(self, log: L, known: L, sides: SplitRows, back: int) -> tuple[Histories, Mask]:
        """Judge one of each user's steps in the window, given those before it, as a server is."""
        whole, timeline = log.histories, log.histories.timeline
        if self.window is None or timeline is None:
            return known.histories, sides.test
        rows, time = timeline.rows(), timeline.time
        later = window(time, self.window, back).test
        likes = np.random.default_rng(log.seed).permutation(
            np.flatnonzero(later & (rows.weight > 0))
        )
        chosen = np.full(len(whole), -np.inf)
        chosen[rows.user[likes]] = time[likes]

        earlier = known.histories
        rows = rows._replace(item=earlier.items.find(whole.items)[rows.item])
        visit = rows.take(later & (time < chosen[rows.user]) & (rows.item >= 0))
        askable = earlier.take(earlier.users.find(whole.users), whole.users)
        return askable.extended(visit, adds=log.adds), time == chosen[rows.user]

    def verify(self) -> None:
        require(self.window is None or self.window > 0, "the window has no length")
