"""Conformal intervals, and the chance of scoring under a bar."""

import math
from dataclasses import dataclass

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Codes, Doubles
from rankwise.forecast.predictors.outcomes import ScoreDistribution, nearest, typical_values


@dataclass(frozen=True, eq=False)
class Calibration(Stored, kind="forecast-calibration"):
    """One measure's outcomes, and how they fared on lists that they were not fitted on.

    An interval grows outwards from the forecast, always taking the stretch with the most chance
    for its width. A value's *reach* is the chance taken by the time that it joins. The interval
    at a level holds every value within the conformal quantile of the true values' `reaches`.
    So it covers at that level even if the chances are wrong, and is short where they are right.
    """

    outcomes: ScoreDistribution
    reaches: Doubles  # sorted
    truths: Doubles  # sorted

    def interval(
        self, forecast: Doubles, chances: Doubles, level: float
    ) -> tuple[Doubles, Doubles]:
        """Return the low and high ends that hold the truth for a share `level` of lists."""
        values = self.outcomes.values
        inside = reaches_of(values, forecast, chances) <= conformal_quantile(self.reaches, level)
        return _ends(values, forecast, inside)

    def chance_below(self, chances: Doubles, bar: float) -> Doubles:
        """Return each list's chance of scoring under the bar.

        A value whose truths lie on both sides of the bar counts for their share under it.
        """
        values = self.outcomes.values
        place = nearest(values, self.truths)
        count = np.bincount(place, minlength=len(values))
        under = np.bincount(place, self.truths < bar, len(values)) / np.maximum(count, 1)
        return np.asarray(np.clip(chances @ np.where(count > 0, under, values < bar), 0, 1))

    def verify(self) -> None:
        require(isinstance(self.outcomes, ScoreDistribution), "the outcomes are missing")
        require_finite("the reaches", self.reaches, np.float64, None)
        require_finite("the truths", self.truths, np.float64, len(self.reaches))


def calibrate(
    forecast: Doubles, signals: Array, truth: Doubles, fold: Codes, level: float
) -> tuple[Calibration, Doubles, Doubles]:
    """Learn from held-out forecasts. Also return each list's interval from the other folds."""
    values = typical_values(truth)
    whole = ScoreDistribution.fit(forecast, signals, truth, values)
    reach = np.empty((len(truth), len(values)))
    folds = [fold == number for number in np.unique(fold)]
    for held in folds:
        outcomes = ScoreDistribution.fit(
            forecast[~held], signals[~held], truth[~held], values, whole
        )
        chances = outcomes.chances(forecast[held], signals[held])
        reach[held] = reaches_of(values, forecast[held], chances)
    # A truth is covered once the value at it, or the next beyond it, has joined.
    above, below = np.searchsorted(values, truth), np.searchsorted(values, truth, "right") - 1
    beyond = np.clip(np.where(truth > forecast, above, below), 0, len(values) - 1)
    needed = np.where(truth == forecast, 0, reach[np.arange(len(truth)), beyond])
    inside = np.empty(reach.shape, np.bool_)
    for held in folds:
        inside[held] = reach[held] <= conformal_quantile(np.sort(needed[~held]), level)
    return Calibration(whole, np.sort(needed), np.sort(truth)), *_ends(values, forecast, inside)


def conformal_quantile(ordered: Doubles, level: float) -> float:
    """Return the ⌈(n + 1)·level⌉-th smallest, or infinity if there are too few for the level.

    >>> conformal_quantile(np.arange(1.0, 10), 0.9), conformal_quantile(np.arange(1.0, 9), 0.9)
    (9.0, inf)
    """
    rank = max(math.ceil((len(ordered) + 1) * level - 1e-9), 1)
    return float(ordered[rank - 1]) if rank <= len(ordered) else math.inf


def reaches_of(values: Doubles, forecast: Doubles, chances: Doubles) -> Doubles:
    """Return [lists, values]: the chance that each interval has taken when each value joins."""
    reach = np.empty(chances.shape)
    _grow(values.copy(), forecast.copy(), chances, reach)
    return reach


def _ends(values: Doubles, forecast: Doubles, inside: Array) -> tuple[Doubles, Doubles]:
    held = np.where(inside, values, forecast[:, None])
    return np.minimum(held.min(axis=1), forecast), np.maximum(held.max(axis=1), forecast)


@kernel
def _grow(values: Doubles, forecast: Doubles, chances: Doubles, reach: Doubles) -> None:
    """Fill in each value's reach, by growing each list's interval until it holds them all.

    A stretch counts for half its own chance, so a heavy value joins where that is fairest.
    """
    for row in range(len(forecast)):
        low = high = forecast[row]
        first = 0  # the interval holds values[first:stop]
        while first < len(values) and values[first] < low:
            first += 1
        stop, taken = first, 0.0
        while first > 0 or stop < len(values):
            end = first - 1 if first else stop
            densest, gained, chance = -1.0, 0.0, 0.0
            for at in range(first - 1, -1, -1):
                chance += chances[row, at]
                density = chance / (low - values[at] + 1e-9)
                if density > densest:
                    densest, end, gained = density, at, chance
            chance = 0.0
            for at in range(stop, len(values)):
                chance += chances[row, at]
                density = chance / (values[at] - high + 1e-9)
                if density > densest:
                    densest, end, gained = density, at, chance
            for at in range(end if end < first else stop, first if end < first else end + 1):
                reach[row, at] = taken + gained / 2
            if end < first:
                first, low = end, values[end]
            else:
                stop, high = end + 1, values[end]
            taken += gained
