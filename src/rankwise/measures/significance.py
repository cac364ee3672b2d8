"""Whether a difference between two runs is more than chance. Every test is two-sided."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankwise.core.types import Array, Codes, Doubles

TESTS = ["paired", "randomisation", "unpaired"]
LEVEL_TOLERANCE = 1e-9  # the same items in another order may round differently
_FLIPS = 10_000
_EXACT_UP_TO = 16


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def spanning(self, others: Sequence[float] | Doubles) -> "Estimate":
        """Widen the interval, if there is one, to hold these values too."""
        ends = np.array([self.low, self.high, *others])
        return Estimate(self.value, float(ends.min()), float(ends.max()))


class Doubts(NamedTuple):
    """What a test over queries cannot see in values made from clicks, with a row for each query.

    Attributes:
        extremes: The value if unshown documents are worthless, and if they are as good as any.
        shifts: Its change with one standard error of the looks, in each independent direction.
    """

    extremes: Doubles
    shifts: Doubles

    def take(self, rows: Array) -> "Doubts":
        return Doubts(self.extremes[rows], self.shifts[rows])

    def less(self, other: "Doubts") -> "Doubts":
        """Return the doubts about the difference between two runs."""
        return Doubts(self.extremes - other.extremes, self.shifts - other.shifts)

    def test(self, values: Doubles) -> tuple[Estimate, float]:
        """Return the values' mean with its interval, and the p-value of its being 0.

        There is no p-value if the unshown documents leave its sign open.
        """
        variance = float(np.sum(self.shifts.mean(axis=0) ** 2))
        found = mean_interval(values, variance)
        wider = found.spanning(self.extremes.mean(axis=0))
        is_wider = found.low - wider.low + wider.high - found.high > LEVEL_TOLERANCE
        is_open = is_wider and wider.low <= 0 <= wider.high
        return wider, np.nan if is_open else paired_t(values, variance)


class Shares(NamedTuple):
    gain: float
    lose: float
    level: float


def mean_interval(values: Doubles, shared: float = 0.0) -> Estimate:
    """Return the mean and its 95% t interval, which is NaN for fewer than two values.

    `shared` is the variance of any error that all the values have in common.

    >>> [round(bound, 2) for bound in mean_interval(np.array([1.0, 2.0, 3.0]))]
    [2.0, -0.48, 4.48]
    """
    from scipy.special import stdtrit

    count = len(values)
    mean = float(values.mean()) if count else np.nan
    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    reach = float(stdtrit(count - 1, 0.975) * np.sqrt(variance_of_mean(values) + shared))
    return Estimate(mean, mean - reach, mean + reach)


def variance_of_mean(values: Doubles) -> float:
    """Return the sample variance over the number of values, or NaN for fewer than two.

    >>> variance_of_mean(np.array([1.0, 3.0]))
    1.0
    """
    return float(values.var(ddof=1)) / len(values) if len(values) > 1 else np.nan


def paired_t(differences: Doubles, shared: float = 0.0) -> float:
    """Return the p-value of Student's t on each query's difference between two runs.

    >>> round(paired_t(np.array([0.1, 0.2, 0.3])), 3)
    0.074
    """
    from scipy.special import stdtr

    if len(differences) < 2:
        return np.nan
    t = t_statistic(float(differences.mean()), variance_of_mean(differences) + shared)
    return float(2 * stdtr(len(differences) - 1, -abs(t)))


def unpaired_t(difference: float, variance: float, other_variance: float) -> float:
    """Return the p-value of Wasilewski and Hurley's t = (μ₁ − μ₂) / √(σ₁² + σ₂²), taken as normal.

    They call it paired, but it makes no use of both runs serving the same users.

    Args:
        difference: μ₁ − μ₂, between the runs' means.
        variance, other_variance: σ₁² and σ₂², the variance of each mean.

    >>> round(unpaired_t(1.96, 0.5, 0.5), 3)
    0.05
    """
    from scipy.special import ndtr

    return float(2 * ndtr(-abs(t_statistic(difference, variance + other_variance))))


def t_statistic(difference: float, variance: float) -> float:
    """Return difference / √variance, which is 0 for a difference that is only rounding.

    >>> t_statistic(1.0, 0.25), t_statistic(1e-16, 0.0)
    (2.0, 0.0)
    """
    if np.isnan(variance):
        return np.nan
    if abs(difference) <= LEVEL_TOLERANCE:
        return 0.0
    return float(difference / np.sqrt(variance) if variance > 0 else np.sign(difference) * np.inf)


def randomisation(differences: Doubles, seed: int = 0) -> float:
    """Return the chance that random signs on the differences give as large a total (Fisher).

    It is exact for up to 16 differences that are not 0, and from 10,000 draws for more.

    >>> randomisation(np.array([0.1, 0.2, 0.0, 0.4]))
    0.25
    """
    if not len(differences):
        return np.nan
    sizes = np.sort(np.abs(differences))
    sizes = sizes[sizes > LEVEL_TOLERANCE]
    observed = abs(differences.sum()) - LEVEL_TOLERANCE * len(differences)
    if len(sizes) <= _EXACT_UP_TO:
        return float(np.mean(np.abs(_signed_totals(sizes)) >= observed))
    rng, totals = np.random.default_rng(seed), np.zeros(_FLIPS)
    # One random byte flips eight signs, by picking one of their 256 totals.
    for eight in np.pad(sizes, (0, -len(sizes) % 8)).reshape(-1, 8):
        totals += _signed_totals(eight)[rng.integers(256, size=_FLIPS, dtype=np.uint8)]
    return (1 + int(np.sum(np.abs(totals) >= observed))) / (1 + _FLIPS)


def _signed_totals(sizes: Doubles) -> Doubles:
    totals = np.zeros(1)
    for size in sizes:
        totals = np.concatenate([totals - size, totals + size])
    return totals


def holm(p: Doubles) -> Doubles:
    """Adjust a family of p-values by Holm's step-down method. NaN stays, and is not counted.

    >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1))


def shares(differences: Doubles) -> Shares:
    """Return the shares of queries that gain, lose and stay level, from their differences.

    >>> shares(np.array([0.2, 0.1, -0.3, 1e-16]))
    Shares(gain=0.5, lose=0.25, level=0.25)
    """
    count = len(differences) or np.nan
    gain = int(np.sum(differences > LEVEL_TOLERANCE))
    lose = int(np.sum(differences < -LEVEL_TOLERANCE))
    return Shares(gain / count, lose / count, (len(differences) - gain - lose) / count)


def mean_by_user(values: Doubles, user: Codes) -> Estimate:
    """Return the mean and its 95% interval, where one user's values may go together.

    The variance is G/(G − 1) · Σ_g (Σ_{i∈g} (xᵢ − x̄))² / N², over N values of G users. With one
    value for each user, that gives Student's interval. NaN is left out.

    >>> [round(bound, 2) for bound in mean_by_user(np.array([1.0, 2.0, 3.0]), np.arange(3))]
    [2.0, -0.48, 4.48]
    """
    from scipy.special import stdtrit

    present = ~np.isnan(values)
    values, user = values[present], user[present]
    mean = float(values.mean()) if len(values) else np.nan
    count = len(np.unique(user))
    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    squares = np.square(np.bincount(user, values - mean)).sum()
    reach = float(stdtrit(count - 1, 0.975) * np.sqrt(count / (count - 1) * squares) / len(values))
    return Estimate(mean, mean - reach, mean + reach)
