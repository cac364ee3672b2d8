"""What a recommender's lists are for. A task's folds are the only hold-outs of a log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rankwise.core.stored import Stored
from rankwise.data.log.timeline import Timeline
from rankwise.tasks.folds import L, UserFold

MOST_USERS = 10_000


@dataclass(frozen=True, kw_only=True)
class Task(Stored):
    """Every search of settings, second stage, budget, forecast and card is judged on its folds.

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
        raise NotImplementedError

    @property
    def is_live(self) -> bool:
        """Whether its folds are judged by replay, with everyone's likes up to each moment."""
        return False

    def span(self, timeline: Timeline | None) -> float | None:
        """Return the length in ticks of the window that lists are for, if they are for one."""
        return None
