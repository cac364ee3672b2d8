"""The distribution of a list's score, its conformal interval, and its chance of failing."""

import math
from dataclasses import dataclass

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Codes, Doubles, Positions

_MOST_VALUES = 48
_TERMS = 4


@dataclass(frozen=True, eq=False)
class ScoreDistribution(Stored, kind="forecast-outcomes"):
    """Chances for a few rising `values` from 0 to 1, each standing for the truths nearest to it.

    Measures are far from normal: many lists score exactly 0 or 1, and P@5 takes six values. So
    the training truths' own histogram is tilted to suit each list. With r = (value − forecast) /
    error, the log chance of a value is base + a·r + b·r² + c·[value = 0] + d·[value = 1], and
    a to d are linear in the forecast and the signals.
    """

    values: Doubles
    base: Doubles
    weights: Doubles  # [a constant, the forecast and the signals, a to d]
    moments: Doubles  # the forecasts' mean and spread, and their error

    @staticmethod
    def fit(
        forecast: Doubles,
        signals: Array,
        truth: Doubles,
        values: Doubles,
        near: "ScoreDistribution | None" = None,
    ) -> "ScoreDistribution":
        """Learn from held-out forecasts, their lists' standard `signals`, and the truth.

        The cost has one minimum, which the search reaches sooner from a fit that is `near` it.
        """
        from scipy.optimize import minimize

        error = np.sqrt(np.mean((forecast - truth) ** 2))
        moments = np.array(
            [forecast.mean(), max(forecast.std(), error / 10, 1e-3), max(error, 1e-3)]
        )
        inputs, terms = _inputs(forecast, signals, moments), _terms(forecast, values, moments)
        place, lists = nearest(values, truth), np.arange(len(truth))
        histogram = np.log(np.bincount(place, minlength=len(values)) + 0.25)
        # Normal priors: the forecast is free to matter, and a signal must earn its say.
        spreads = np.full((inputs.shape[1], _TERMS), 0.02)
        spreads[:2] = [[3, 3, 1, 1], [0.3, 0.1, 0.3, 0.3]]
        spreads = np.r_[np.full(len(values), 2.0), spreads.ravel()]
        steps = 1 / np.sqrt(
            spreads**-2 + np.r_[np.exp(histogram), [len(truth)] * inputs.shape[1] * _TERMS]
        )

        def unpack(point: Doubles) -> tuple[Doubles, Doubles]:
            base, weights = np.split(point * steps, [len(values)])
            return histogram + base, weights.reshape(-1, _TERMS)

        def cost(point: Doubles) -> tuple[float, Doubles]:
            slope, pulled = _chances(inputs, terms, *unpack(point)), point * steps / spreads
            loss = pulled @ pulled / 2 - np.log(slope[lists, place] + 1e-300).sum()
            slope[lists, place] -= 1
            by_weight = inputs.T @ (terms @ slope[..., None])[..., 0]
            gradient = np.concatenate([slope.sum(axis=0), by_weight.ravel()])
            return loss, (gradient + pulled / spreads) * steps

        start = np.zeros(len(steps))
        if near is not None:
            start = np.r_[near.base - histogram, near.weights.ravel()] / steps
        options = {"maxiter": 100, "ftol": 1e-6}
        found = minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
        return ScoreDistribution(values, *unpack(found.x), moments)

    def chances(self, forecast: Doubles, signals: Array) -> Doubles:
        """Return [lists, values], where each row sums to 1."""
        inputs = _inputs(forecast, signals, self.moments)
        terms = _terms(forecast, self.values, self.moments)
        return _chances(inputs, terms, self.base, self.weights)

    def verify(self) -> None:
        require_finite("the outcomes", self.values, np.float64, None)
        rising = len(self.values) > 1 and (np.diff(self.values) > 0).all()
        require(rising and self.values[[0, -1]].tolist() == [0, 1], "the outcomes are not 0 to 1")
        require_finite("the outcomes' chances", self.base, np.float64, len(self.values))
        require_finite("the outcomes' weights", self.weights, np.float64, None, _TERMS)
        require_finite("the forecasts' moments", self.moments, np.float64, 3)


def typical_values(truth: Doubles) -> Doubles:
    """Return 0, 1 and the distinct truths, or quantiles that are closer together in the tails."""
    if len(np.unique(truth)) > _MOST_VALUES:
        shares = (1 - np.cos(np.linspace(0, np.pi, _MOST_VALUES))) / 2
        truth = np.quantile(truth, shares, method="nearest")
    return np.unique(np.r_[0.0, np.clip(truth, 0, 1), 1.0])


def nearest(values: Doubles, truth: Doubles) -> Positions:
    """Return the position of the value that is nearest to each truth."""
    return np.searchsorted((values[1:] + values[:-1]) / 2, truth)


def _inputs(forecast: Doubles, signals: Array, moments: Doubles) -> Doubles:
    standard = np.clip((forecast - moments[0]) / moments[1], -4, 4)
    return np.column_stack([np.ones(len(forecast)), standard, signals])


def _terms(forecast: Doubles, values: Doubles, moments: Doubles) -> Doubles:
    """Return [lists, terms, values]. Far out, r² gives way to a line, so that tails stay heavy."""
    terms = np.empty((len(forecast), _TERMS, len(values)))
    terms[:, 0] = gap = (values - forecast[:, None]) / moments[2]
    terms[:, 1] = 16 * (np.sqrt(1 + gap**2 / 8) - 1)
    terms[:, 2], terms[:, 3] = values == 0, values == 1
    return terms


def _chances(inputs: Doubles, terms: Doubles, base: Doubles, weights: Doubles) -> Doubles:
    logs = base + ((inputs @ weights)[:, None] @ terms)[:, 0]
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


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
