"""What each source of judged lists is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

from rankwise.core.errors import InputError, SettingError
from rankwise.data.run import Run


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

    def options_for(self, fit: Callable[..., Any], situation: str, *names: str) -> dict[str, Any]:
        """Return those of some arguments that were given, and refuse any that `fit` lacks."""
        self.refuse(situation, *(name for name in names if name not in signature(fit).parameters))
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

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
    most: int
    seed: int
