"""What a recommender's lists are for. A task's folds are the only hold-outs of a log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

from rankwise.core.stored import Stored
from rankwise.data.log.clock import Clock
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.timeline import Timeline
from rankwise.data.splits import SplitRows
from rankwise.tasks.folds import L, UserFold

MOST_USERS = 10_000


@dataclass(frozen=True, kw_only=True)
class Task(Stored):
    """Every search of settings, second stage, budget, forecast and card is judged on its folds.

    A backtest or a study is judged on its `outer_folds`, which cut the log before a model reads it.

    Attributes:
        repeats: Whether lists may hold what the user already has.
        inferred: Which of "horizon" and "repeats" were read from the log, and not stated.
    """

    is_timed: ClassVar[bool]
    usual_folds: ClassVar[int]

    repeats: bool = False
    inferred: Sequence[str] = ()

    @property
    def horizon(self) -> str:
        """What `--horizon` calls this task."""
        raise NotImplementedError

    @property
    def about(self) -> str:
        """What the truth is, in words."""
        raise NotImplementedError

    def held_out(self, folds: int) -> str:
        """Say what so many of the latest folds hold out."""
        return self.about

    def folds(
        self, log: L, most: int = MOST_USERS, count: int | None = None
    ) -> Iterator[UserFold[L]]:
        """Yield up to `count` folds that ask up to `most` users each, the latest first.

        None is empty, and each is made only when it is asked for.
        """
        count = count or self.usual_folds
        every = (self._fold(log, cut, most) for cut in self._cuts(log.histories, count))
        return islice(filter(None, every), count)

    def _cuts(self, histories: Histories, count: int) -> Iterable[Any]:
        """Return what tells one fold from the next, with any to spare."""
        return range(count)

    def _fold(self, log: L, cut: Any, most: int) -> UserFold[L] | None:
        raise NotImplementedError

    def sides(self, log: Events, cut: int) -> SplitRows:
        """Divide a log's own rows for an outer fold."""
        raise NotImplementedError

    @property
    def is_live(self) -> bool:
        """Whether its folds are judged by replay, with everyone's likes up to each moment."""
        return False

    def window_on(self, clock: Clock) -> float | None:
        """Return the ticks between cuts, where each is at one time for all users."""
        return None

    def span(self, timeline: Timeline | None) -> float | None:
        """Return the length in ticks of the window that lists are for, if they are for one."""
        return None
