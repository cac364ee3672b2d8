"""The second stage: from candidates' signals to their scores."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require
from rankwise.core.threads import serial_blas
from rankwise.core.types import Doubles, Mask
from rankwise.pipeline.source import Signals
from rankwise.rankers.base import Ranker
from rankwise.stack.pointwise import Pointwise


@dataclass(frozen=True, eq=False)
class Combiner(Stored, kind="combiner"):
    """Orders candidates by one of the `signals` as it is, or by a `ranker` on them all.

    A ranker's score s becomes a chance, whose log odds are `slope`·s + `offset`.
    """

    signals: list[str]
    ranker: Ranker | None = None
    slope: float = 1.0
    offset: float = 0.0

    def scores(self, signals: Signals) -> Doubles:
        strength = self.strength(signals)
        return strength if self.ranker is None else 1 / (1 + np.exp(-strength.clip(-700)))

    def strength(self, signals: Signals) -> Doubles:
        """Return the log odds, or else the one signal."""
        require(self.can_read(signals), "The stack's second stage does not fit its first.")
        if self.ranker is None:
            return np.asarray(signals[self.signals[0]], np.float64)
        columns = np.array([signals[name] for name in self.signals], np.float32)
        return self.slope * self.ranker._score(columns.T) + self.offset

    def can_read(self, signals: Signals) -> bool:
        return signals.keys() >= set(self.signals)

    def describe(self) -> str:
        if self.ranker is None:
            return f"the one signal '{self.signals[0]}'"
        ranker = self.ranker.describe() if isinstance(self.ranker, Pointwise) else self.ranker.kind
        return f"{ranker} on {len(self.signals)} signals"

    def verify(self) -> None:
        ranker = self.ranker
        count = len(ranker.features_) if isinstance(ranker, Ranker) else int(ranker is None)
        require(count and count == len(self.signals), "the second stage does not fit the signals")
        require(self.slope > 0 and np.isfinite(self.offset), "the chances have no scale")


def calibration(scores: Doubles, liked: Mask) -> tuple[float, float]:
    """Return the slope and offset that turn scores into log odds (Platt, 1999)."""
    from sklearn.linear_model import LogisticRegression

    unit = float(scores.std()) or 1.0
    with serial_blas():
        line = LogisticRegression(solver="newton-cholesky").fit(scores[:, None] / unit, liked)
    return float(line.coef_[0, 0]) / unit, float(line.intercept_[0])
