"""Turning a ranker's scores into chances."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Doubles

_RIDGE = 1.0  # on the slope for one standard deviation, so that a perfect order has a finite one


@dataclass(frozen=True)
class Calibration(Stored, kind="calibration"):
    """A score s has the log odds `slope`·s + `offset` (Platt, 1999).

    >>> line = Calibration.fit(np.array([0.0, 1.0]), np.array([100, 500]), np.array([1000, 1000]))
    >>> line.chances(np.array([0.0, 1.0])).round(2).tolist()
    [0.1, 0.5]
    """

    slope: float
    offset: float

    @staticmethod
    def fit(scores: Doubles, hits: Array, trials: Array | float = 1.0) -> "Calibration | None":
        """Fit a logistic regression to held-out scores. None means that hits do not rise with them.

        Args:
            scores: Each row's.
            hits, trials: How often each row was liked, and how often it could have been.
        """
        from scipy.optimize import minimize

        centre, unit = float(scores.mean()), float(scores.std())
        trials = np.broadcast_to(trials, scores.shape)
        rate = hits.sum() / trials.sum()
        if not (unit > 0 and 0 < rate < 1):
            return None
        standard = (scores - centre) / unit

        def loss(line: Doubles) -> tuple[float, Doubles]:
            odds = line[0] * standard + line[1]
            value = (trials * np.logaddexp(0, odds) - hits * odds).sum() + _RIDGE * line[0] ** 2 / 2
            excess = trials * logistic(odds) - hits
            return value, np.array([(excess * standard).sum() + _RIDGE * line[0], excess.sum()])

        start = np.array([0, np.log(rate / (1 - rate))])
        slope, offset = minimize(loss, start, jac=True, method="L-BFGS-B").x.tolist()
        return Calibration(slope / unit, offset - slope * centre / unit) if slope > 0 else None

    def log_odds(self, scores: Doubles) -> Doubles:
        return self.slope * scores + self.offset

    def chances(self, scores: Doubles) -> Doubles:
        return logistic(self.log_odds(scores))

    def verify(self) -> None:
        require(0 < self.slope < np.inf and np.isfinite(self.offset), "the chances have no scale")


def logistic(log_odds: Doubles) -> Doubles:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-700))))
