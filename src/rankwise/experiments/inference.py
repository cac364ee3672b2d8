"""The difference between two arms, with an interval that may be looked at as often as one likes.

With n users so far, the interval is the difference ± SE·√(2(r+1)/r · ln(√(r+1)/α)), where r grows
in step with n. It is Robbins's normal mixture, as an asymptotic confidence sequence (Waudby-Smith
and others, 2024): the chance that it ever misses the truth is at most α.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.types import Doubles

ALPHA = 0.05
PLANNED_USERS = 5000  # the interval is then within a quarter of its best from 600 to a million


class Sample(NamedTuple):
    """An arm's mean, and a value for each user whose mean varies as it does."""

    mean: float
    values: Doubles

    @staticmethod
    def of(totals: Doubles, per: Doubles | None = None) -> "Sample":
        """Take each user's total, or a ratio of two totals, made linear by the delta method.

        >>> Sample.of(np.array([1.0, 5.0]), per=np.array([1.0, 3.0]))
        Sample(mean=1.5, values=array([1.25, 1.75]))
        """
        per = np.ones(len(totals)) if per is None else per
        if not per.sum():
            return Sample(math.nan, np.full(len(totals), np.nan))
        mean = float(totals.sum() / per.sum())
        return Sample(mean, mean + (totals - mean * per) / per.mean())


class Difference(NamedTuple):
    """An estimate, its standard error and degrees of freedom, and the users behind it."""

    value: float
    error: float
    freedom: int
    users: int

    @staticmethod
    def between(ours: Doubles, theirs: Doubles) -> "Difference":
        """Compare two arms' users.

        A small arm that has met none of the rare big spenders seems both poor and sure. So the
        error is Welch's, or the one from the arms' pooled variance if that is larger.
        """
        sizes = np.array([len(ours), len(theirs)])
        value = float(ours.mean() - theirs.mean()) if sizes.all() else math.nan
        if sizes.min() < 2:
            return Difference(value, math.nan, 1, int(sizes.sum()))
        variances = np.array([ours.var(ddof=1), theirs.var(ddof=1)])
        pooled = np.average(variances, weights=sizes - 1)
        error = np.sqrt(np.maximum(np.sum(variances / sizes), np.sum(pooled / sizes)))
        return Difference(value, float(error), int(sizes.min()) - 1, int(sizes.sum()))

    @staticmethod
    def within(ours: Doubles, theirs: Doubles) -> "Difference":
        """Compare two arms that each user saw together."""
        gaps, users = ours - theirs, len(ours)
        if users < 2:
            return Difference(float(gaps.sum()) if users else math.nan, math.nan, 1, users)
        error = float(gaps.std(ddof=1)) / math.sqrt(users)
        return Difference(float(gaps.mean()), error, users - 1, users)


@dataclass(frozen=True)
class Design:
    """How differences become intervals and p-values.

    Attributes:
        final: There is only this one look, so Student's t will do.
        planned: The number of users near which the interval is tightest.
        comparisons: How many arms are set against the baseline. They share α (Bonferroni).

    >>> found = Difference(0.4, 0.1, 2499, 5000)
    >>> [round(Design(final).reach(found), 3) for final in (True, False)]
    [0.196, 0.304]
    """

    final: bool = False
    planned: int = PLANNED_USERS
    comparisons: int = 1

    def reach(self, difference: Difference) -> float:
        """Return half the width of the interval."""
        from scipy.special import stdtrit

        alpha = ALPHA / self.comparisons
        if self.final:
            return float(stdtrit(difference.freedom, 1 - alpha / 2) * difference.error)
        r = self._precision(difference.users)
        return difference.error * math.sqrt(2 * (r + 1) / r * math.log(math.sqrt(r + 1) / alpha))

    def p(self, difference: Difference) -> float:
        """Return the corrected p-value, which is under α just when the interval leaves out 0."""
        from scipy.special import stdtr

        if math.isnan(difference.error):
            return math.nan
        if not difference.error:
            return float(difference.value == 0)
        z, r = abs(difference.value) / difference.error, self._precision(difference.users)
        if self.final:
            p = 2 * float(stdtr(difference.freedom, -z))
        else:
            p = math.sqrt(r + 1) * math.exp(-z * z * r / (2 * (r + 1)))
        return min(p * self.comparisons, 1.0)

    def growth_for(self, difference: Difference, reach: float) -> float:
        """Return by what factor the users must grow for the interval to narrow to this reach."""
        for growth in np.geomspace(1, 1e6, 600).tolist():
            error, users = difference.error / math.sqrt(growth), round(difference.users * growth)
            if self.reach(difference._replace(error=error, users=users)) < reach:
                return float(growth)
        return math.inf

    def _precision(self, users: int) -> float:
        best = -2 * math.log(ALPHA) + math.log(1 - 2 * math.log(ALPHA))
        return max(users, 1) * best / self.planned


def less_earlier(values: list[Doubles], earlier: list[Doubles]) -> list[Doubles]:
    """Take from each arm's values what its users' earlier ones predict (CUPED, Deng et al. 2013).

    Args:
        values: For each arm, a value for each user.
        earlier: For each arm, [users, columns] of what was known before they were assigned.
    """
    before, now = np.concatenate(earlier), np.concatenate(values)
    if not before.size or len(now) <= 10 * before.shape[1] or np.isnan(now).any():
        return values
    centre = before.mean(axis=0)
    slopes = np.linalg.lstsq(before - centre, now - now.mean(), rcond=None)[0]
    return [own - (past - centre) @ slopes for own, past in zip(values, earlier, strict=True)]
