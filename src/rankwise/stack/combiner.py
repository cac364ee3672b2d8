"""The second stage: from candidates' signals to their scores."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Doubles, Singles
from rankwise.pipeline.source import Signals
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibration import Calibration, logistic
from rankwise.stack.pointwise import Pointwise

_AS_THEY_ARE = Calibration(1.0, 0.0)


@dataclass(frozen=True, eq=False)
class Combiner(Stored, kind="combiner"):
    """Orders candidates by one of the `signals` as it is, or by a `ranker` on them all.

    Attributes:
        scale: Turns a ranker's scores into log odds.
        gives_chances: Whether that was fitted to all of some held-out users.
        rescaling: A factor and a term for each signal, where the ranker learned on a sample.
    """

    signals: list[str]
    ranker: Ranker | None = None
    scale: Calibration = _AS_THEY_ARE
    gives_chances: bool = False
    rescaling: Singles | None = None

    def scores(self, signals: Signals) -> Doubles:
        strength = self.strength(signals)
        return strength if self.ranker is None else logistic(strength)

    def strength(self, signals: Signals) -> Doubles:
        """Return the log odds, or else the one signal."""
        require(self.can_read(signals), "The stack's second stage does not fit its first.")
        if self.ranker is None:
            return np.asarray(signals[self.signals[0]], np.float64)
        columns = np.array([signals[name] for name in self.signals], np.float32)
        if self.rescaling is not None:
            columns *= self.rescaling[0, :, None]
            columns += self.rescaling[1, :, None]
        return self.scale.log_odds(self.ranker._score(columns.T))

    def can_read(self, signals: Signals) -> bool:
        return signals.keys() >= set(self.signals)

    def describe(self) -> str:
        if self.ranker is None:
            return f"the one signal '{self.signals[0]}'"
        ranker = self.ranker.describe() if isinstance(self.ranker, Pointwise) else self.ranker.kind
        return f"{ranker} on {len(self.signals)} signals"

    def verify(self) -> None:
        count = 1 if self.ranker is None else len(self.ranker.features_)
        require(count and count == len(self.signals), "the second stage does not fit the signals")
        if self.rescaling is not None:
            require_finite("the signals' scales", self.rescaling, np.float32, 2, count)
