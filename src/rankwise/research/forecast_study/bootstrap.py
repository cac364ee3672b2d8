"""Bootstrap intervals over test queries.

A resample is how often it holds each query. All forecasters meet the same resamples, so the
difference between two of them is paired.
"""

from functools import lru_cache

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Array, Doubles, Positions
from rankwise.forecast.skill import STATISTICS

RESAMPLES = 1000
R2 = list(STATISTICS).index("r2")


@lru_cache(maxsize=1)
def _resamples(queries: int, seed: int) -> Array:
    """Return counts, [RESAMPLES, queries]."""
    rng, counts = np.random.default_rng(seed), np.empty((RESAMPLES, queries), np.uint8)
    for row in counts:
        row[:] = np.bincount(rng.integers(queries, size=queries), minlength=queries)
    return counts


def resampled(forecast: Doubles, truth: Doubles, seed: int) -> Doubles:
    """Return [resamples, STATISTICS], with NaN where one is undefined."""
    order = np.lexsort((truth, forecast))
    said, real = forecast[order], truth[order]
    places = [np.unique(values, return_inverse=True)[1] for values in (said, real)]
    return _statistics(said, real, places[0], places[1], order, _resamples(len(truth), seed))


def interval(draws: Doubles) -> tuple[float, float]:
    """The middle 95% of the draws, or NaN if over a twentieth of them are undefined."""
    defined = draws[~np.isnan(draws)]
    if len(defined) < 0.95 * len(draws):
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975])
    return float(low), float(high)


@kernel
def _statistics(
    said: Doubles, real: Doubles, x: Positions, y: Positions, order: Positions, counts: Array
) -> Doubles:
    """x and y number the distinct values of `said` and `real`, and are sorted by x and then y."""
    found = np.full((len(counts), 7), np.nan)
    for row in range(len(counts)):
        weight = counts[row][order].astype(np.float64)
        total = weight.sum()
        mse = (weight * (said - real) ** 2).sum() / total
        found[row, 0], found[row, 1] = mse, np.sqrt(mse)
        found[row, 2] = (weight * np.abs(said - real)).sum() / total
        x_ranks, x_pairs = _ranks(x, weight)
        y_ranks, y_pairs = _ranks(y, weight)
        if y_pairs:
            mean = (weight * real).sum() / total
            found[row, 3] = 1 - mse * total / (weight * (real - mean) ** 2).sum()
        if x_pairs and y_pairs:
            found[row, 4] = _correlation(said, real, weight)
            found[row, 5] = _correlation(x_ranks, y_ranks, weight)
            found[row, 6] = _concordance(x, y, weight) / np.sqrt(x_pairs * y_pairs)
    return found


@kernel
def _ranks(place: Positions, weight: Doubles) -> tuple[Doubles, float]:
    """Return each query's mean rank, and the number of pairs that are not tied."""
    tied = np.zeros(len(place))
    for query in range(len(place)):
        tied[place[query]] += weight[query]
    return (np.cumsum(tied) - tied / 2)[place], (tied.sum() ** 2 - (tied**2).sum()) / 2


@kernel
def _correlation(first: Doubles, second: Doubles, weight: Doubles) -> float:
    a = first - (weight * first).sum() / weight.sum()
    b = second - (weight * second).sum() / weight.sum()
    return float((weight * a * b).sum() / np.sqrt((weight * a * a).sum() * (weight * b * b).sum()))


@kernel
def _concordance(x: Positions, y: Positions, weight: Doubles) -> float:
    """Concordant less discordant pairs, with a Fenwick tree over y of the queries at a lower x."""
    tree, level = np.zeros(len(y) + 1), np.zeros(len(y))
    balance, entered, waiting = 0.0, 0.0, 0
    for query in range(len(x)):
        while x[waiting] < x[query]:
            entered += weight[waiting]
            level[y[waiting]] += weight[waiting]
            node = y[waiting] + 1
            while weight[waiting] and node < len(tree):
                tree[node] += weight[waiting]
                node += node & -node
            waiting += 1
        lower, node = 0.0, y[query]
        while weight[query] and node:
            lower += tree[node]
            node -= node & -node
        balance += weight[query] * (2 * lower + level[y[query]] - entered)
    return balance
