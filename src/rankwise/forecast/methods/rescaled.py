"""The forecast for a list that was altered, as a multiple of the usual list's."""

import numpy as np

from rankwise.core.stored import require, require_finite
from rankwise.core.types import Doubles
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.model.base import learned

# How a measure may discount its places. What is left of the list is worked out for each.
DISCOUNTS = ("flat", "logarithmic", "reciprocal")

_START = np.array([1 / 3, 1 / 3, 1 / 3, 0, 0])  # the geometric mean of what is left
_PULL = 0.3  # towards that, which matters only for a few dozen lists


class Rescaled(ForecastMethod, kind="forecast-rescaled"):
    """With u the usual forecast and k the logs of what is left, u · exp(a·k + (b·u + c·k₂)·k₂).

    There is no constant, so a list that barely differs from the usual one has nearly its forecast.
    """

    measures_: list[str] = learned()
    weights_: Doubles = learned()  # [measures, terms]

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.measures_ = examples.measures.measures
        pairs = zip(self.measures_, examples.target.T, strict=True)
        self.weights_ = np.array([_fitted(*_terms(examples.lists, m), own) for m, own in pairs])

    def _predict(self, lists: RankedLists) -> Doubles:
        pairs = zip(self.measures_, self.weights_, strict=True)
        return np.column_stack([_rescaled(*_terms(lists, m), own) for m, own in pairs])

    @property
    def outputs(self) -> int:
        return len(self.measures_)

    def verify(self) -> None:
        require(all(isinstance(text, str) for text in self.measures_), "a measure is not text")
        require_finite("the weights", self.weights_, np.float64, self.outputs, len(_START))


def usual_signal(measure: str) -> str:
    """Name the signal that holds the usual list's forecast."""
    return f"whole {measure}"


def left_signal(measure: str, discount: str) -> str:
    """Name the signal that holds the log of what is left of the usual list."""
    return f"{discount} gain left for {measure}"


def _terms(lists: RankedLists, measure: str) -> tuple[Doubles, Doubles]:
    usual = lists.signal(usual_signal(measure))
    left = [lists.signal(left_signal(measure, discount)) for discount in DISCOUNTS]
    return usual, np.column_stack([*left, usual * left[1], left[1] ** 2])


def _rescaled(usual: Doubles, terms: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(usual * np.exp(np.minimum(terms @ weights, 5)))


def _fitted(usual: Doubles, terms: Doubles, target: Doubles) -> Doubles:
    from scipy.optimize import least_squares

    def errors(weights: Doubles) -> Doubles:
        missed = _rescaled(usual, terms, weights) - target
        return np.concatenate([missed, _PULL * (weights - _START)])

    return np.asarray(least_squares(errors, _START).x)
