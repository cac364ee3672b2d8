"""How close forecasts come to the truth."""

import math
from collections.abc import Callable

import numpy as np

from rankwise.core.types import Array, Doubles

ONE_SIDED_95 = 1.645


def mse(forecast: Doubles, truth: Doubles) -> float:
    """The mean squared error."""
    return float(np.mean((forecast - truth) ** 2))


def rmse(forecast: Doubles, truth: Doubles) -> float:
    """The root of the mean squared error."""
    return math.sqrt(mse(forecast, truth))


def mae(forecast: Doubles, truth: Doubles) -> float:
    """The mean absolute error."""
    return float(np.mean(np.abs(forecast - truth)))


def r2(forecast: Doubles, truth: Doubles) -> float:
    """1 − MSE / variance of the truth, or NaN if the truth is constant."""
    return 1 - mse(forecast, truth) / float(truth.var()) if varies(truth) else math.nan


def pearson(forecast: Doubles, truth: Doubles) -> float:
    """Pearson's correlation, or NaN if either side is constant."""
    if not (varies(forecast) and varies(truth)):
        return math.nan
    return float(np.corrcoef(forecast, truth)[0, 1])


def spearman(forecast: Doubles, truth: Doubles) -> float:
    """Spearman's correlation, or NaN if either side is constant."""
    from scipy.stats import rankdata

    return pearson(rankdata(forecast), rankdata(truth)) if varies(forecast) else math.nan


def kendall(forecast: Doubles, truth: Doubles) -> float:
    """Kendall's τ-b, which allows for ties."""
    from scipy.stats import kendalltau

    if not (varies(forecast) and varies(truth)):
        return math.nan
    return float(kendalltau(forecast, truth).statistic)


def coverage(low: Doubles, high: Doubles, truth: Doubles) -> float:
    """The share of the truths that lie in their intervals."""
    return float(np.mean((low <= truth) & (truth <= high)))


STATISTICS: dict[str, Callable[[Doubles, Doubles], float]] = {
    statistic.__name__: statistic for statistic in (mse, rmse, mae, r2, pearson, spearman, kendall)
}


def varies(values: Doubles) -> bool:
    """Whether the values differ by more than rounding."""
    return bool(len(values) and np.ptp(values) > 1e-12 * np.abs(values).max())


def error_reduction(forecast: Doubles, rival: Doubles, truth: Doubles, group: Array) -> float:
    """Return by how many standard errors the forecast's squared error is below a rival's.

    Args:
        forecast, rival, truth: A value for each list.
        group: Each list's query or user. One group's lists count as one observation.

    >>> truth = np.array([0.0, 1.0, 0.2, 0.9])
    >>> error_reduction(truth, np.full(4, 0.5), truth, np.arange(4)) > 2
    True
    """
    gains = (truth - rival) ** 2 - (truth - forecast) ** 2
    summed = np.bincount(np.unique(group, return_inverse=True)[1], gains)
    if len(summed) < 2 or not summed.any():
        return 0.0
    return float(summed.mean() * math.sqrt(len(summed)) / max(summed.std(ddof=1), 1e-12))


def beats_mean(forecast: Doubles, truth: Doubles, group: Array) -> bool:
    """Whether the squared error is below the mean's, by a one-sided 5% test over the groups."""
    mean = np.full(len(truth), truth.mean())
    return varies(truth) and error_reduction(forecast, mean, truth, group) > ONE_SIDED_95
