"""The few signals behind a low forecast."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require_finite
from rankwise.core.threads import even_spans
from rankwise.core.types import Doubles
from rankwise.forecast.lists import Lists
from rankwise.forecast.scale import Scale, require_scale

_SHOWN = 3
_DEPTHS = (5, 30)


@dataclass(frozen=True, eq=False)
class Reasons(Stored, kind="forecast-reasons"):
    """A linear stand-in for any method, on signals that have names.

    Its heavy ridge spreads the weight over signals that move together, so each has the sign that
    one would see on a plot. It describes what goes with a low forecast, not what causes one.
    """

    names: list[str]
    scale: Scale
    weights: Doubles  # [names, measures]

    @staticmethod
    def fit(lists: Lists, forecast: Doubles) -> "Reasons":
        features = [f"feature {name}" if name.isdecimal() else name for name in lists.feature_names]
        means = [f"{name} in the top {depth}" for depth in _DEPTHS for name in features]
        names = lists.signal_names + means
        signals = _named_signals(lists)
        scale = Scale.of(signals)
        design = scale.apply(signals).astype(np.float64)
        gram = design.T @ design + len(lists) / 2 * np.eye(len(names))
        weights = np.linalg.solve(gram, design.T @ (forecast - forecast.mean(axis=0)))
        return Reasons(names, scale, weights)

    def behind(self, lists: Lists, measure: int) -> list[str]:
        """Name, for each list, the signals that lower its forecast most."""
        signals = _named_signals(lists)
        effects = self.scale.apply(signals) * self.weights[:, measure]
        strongest = np.argsort(effects, axis=1, kind="stable")[:, :_SHOWN]
        return [
            "; ".join(self._phrase(at, signals[row, at]) for at in found if effects[row, at] < 0)
            for row, found in enumerate(strongest)
        ]

    def _phrase(self, signal: int, value: float) -> str:
        usual = self.scale.center[signal]
        side = "low" if value < usual else "high"
        return f"{side} {self.names[signal]} ({value:.3g}, usually {usual:.3g})"

    def verify(self) -> None:
        require_scale(self.scale, len(self.names))
        require_finite("the signals' weights", self.weights, np.float64, len(self.names), None)


def _named_signals(lists: Lists) -> Doubles:
    means = np.empty((len(lists), 2, len(lists.feature_names)))
    for start, stop in even_spans(len(lists), 256):
        entries, listed = lists.top(np.arange(start, stop), _DEPTHS[-1])
        features = lists.features_of(entries)
        known = listed[..., None] & np.isfinite(features)
        for column, depth in enumerate(_DEPTHS):
            total = features[:, :depth].sum(axis=1, where=known[:, :depth], dtype=np.float64)
            with np.errstate(invalid="ignore"):
                means[start:stop, column] = total / known[:, :depth].sum(axis=1)
    return np.hstack([lists.signals, means.reshape(len(lists), 2 * len(lists.feature_names))])
