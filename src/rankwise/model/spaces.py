"""The values that a search may give to one setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from optuna import Trial


@dataclass(frozen=True)
class Choice:
    """One of these numbers, texts, booleans or None."""

    values: Sequence[Any]

    def suggest(self, trial: "Trial", name: str) -> Any:
        # By place, since Optuna takes 0, 0.0 and False for the same choice.
        return self.values[trial.suggest_categorical(name, range(len(self.values)))]


@dataclass(frozen=True)
class Whole:
    """A whole number from `low` up to `high`, in steps or on a log scale."""

    low: int
    high: int
    step: int = 1
    log: bool = False

    def suggest(self, trial: "Trial", name: str) -> int:
        high = self.high - (self.high - self.low) % self.step
        return trial.suggest_int(name, self.low, high, step=self.step, log=self.log)


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, to three digits so that it can be typed back."""

    low: float
    high: float
    log: bool = False

    def suggest(self, trial: "Trial", name: str) -> float:
        return float(f"{trial.suggest_float(name, self.low, self.high, log=self.log):.3g}")


Range: TypeAlias = Choice | Whole | Real
