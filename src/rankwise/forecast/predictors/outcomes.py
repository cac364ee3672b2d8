"""The distribution of a measure, given its forecast and the list's signals."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Doubles, Positions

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
