"""What each source of judged lists is told, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rankwise.core.errors import InputError, SettingError
from rankwise.core.types import Codes
from rankwise.data.run import Run
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.subjects.base import Subject


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The arguments of `Forecaster.fit` that hold data."""

    data: Any = None
    valid: Any = None
    items: Any = None
    run: Any = None
    truth: Any = None
    previous: Any = None
    beside: Sequence[Run] = ()
    route_to: Run | None = None

    def needed(self, what: str) -> Any:
        """Return the data, or refuse to go on without it."""
        if self.data is None:
            raise InputError(f"This forecaster needs {what}, and was given no data.")
        return self.data

    def refuse(self, situation: str, *names: str) -> None:
        """Refuse any of these arguments that was given, since ignoring it would mislead."""
        for name in names:
            if getattr(self, name) is not None:
                raise SettingError(
                    f"A forecaster for {situation} has no use for {name}. Leave it out."
                )


@dataclass(frozen=True)
class Sampling:
    """How the training lists are made. The fields are `Forecaster`'s settings of those names.

    Attributes:
        most: `max_queries`.
    """

    prefit: bool
    folds: int | None
    holdout: float
    holdout_by: str
    most: int
    seed: int


@dataclass(frozen=True, eq=False)
class TrainingLists:
    """The lists to learn from, and what goes with them.

    Attributes:
        examples: The judged lists.
        stands_for: What a forecast will mean, in words.
        references: Samples of the lists that count as usual.
        subject: What is particular to their kind.
        window: Each list's window, rising from 0 for the latest, where there are several.
        checked_on: Says how skill is measured, with {} for the number of queries.
    """

    examples: JudgedLists
    stands_for: str
    references: list[Reference]
    subject: Subject
    window: Codes | None = None
    checked_on: str = "cross-validated on {:,} queries"
