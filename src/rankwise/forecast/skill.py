"""How close forecasts come to the truth."""

import math
from collections.abc import Callable

import numpy as np

from rankwise.core.types import Array, Doubles

_ONE_SIDED_95 = 1.645


def mse(forecast: Doubles, truth: Doubles) -> float:
    return float(np.mean((forecast - truth) ** 2))


def rmse(forecast: Doubles, truth: Doubles) -> float:
    return math.sqrt(mse(forecast, truth))


def mae(forecast: Doubles, truth: Doubles) -> float:
    return float(np.mean(np.abs(forecast - truth)))


def r2(forecast: Doubles, truth: Doubles) -> float:
    """1 − MSE / variance of the truth, or NaN if the truth is constant."""
    return 1 - mse(forecast, truth) / float(truth.var()) if varies(truth) else math.nan


def pearson(forecast: Doubles, truth: Doubles) -> float:
    if not (varies(forecast) and varies(truth)):
        return math.nan
    return float(np.corrcoef(forecast, truth)[0, 1])


def spearman(forecast: Doubles, truth: Doubles) -> float:
    from scipy.stats import rankdata

    return pearson(rankdata(forecast), rankdata(truth)) if varies(forecast) else math.nan


def kendall(forecast: Doubles, truth: Doubles) -> float:
    """Kendall's τ-b, which allows for ties."""
    from scipy.stats import kendalltau

    if not (varies(forecast) and varies(truth)):
        return math.nan
    return float(kendalltau(forecast, truth).statistic)


STATISTICS: dict[str, Callable[[Doubles, Doubles], float]] = {
    statistic.__name__: statistic for statistic in (mse, rmse, mae, r2, pearson, spearman, kendall)
}


def varies(values: Doubles) -> bool:
    return bool(len(values) and np.ptp(values) > 1e-12 * np.abs(values).max())


def beats_mean(forecast: Doubles, truth: Doubles, group: Array) -> bool:
    """Whether the squared error is below the mean's, by a one-sided 5% test over the groups."""
    gains = (truth - truth.mean()) ** 2 - (truth - forecast) ** 2
    summed = np.bincount(np.unique(group, return_inverse=True)[1], gains)
    margin = _ONE_SIDED_95 * summed.std(ddof=1) / math.sqrt(len(summed))
    return varies(truth) and bool(summed.mean() > margin)
