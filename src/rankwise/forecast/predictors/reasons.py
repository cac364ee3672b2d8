"""The few signals behind a low forecast."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require_finite
from rankwise.core.types import Doubles
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.reference import feature_labels
from rankwise.forecast.signals.scale import Scale, require_scale

_SHOWN = 3
_SAMPLE_CELLS = 2**20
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
    def fit(lists: RankedLists, forecast: Doubles) -> "Reasons":
        """Learn what goes with the forecasts [lists, measures], from a sample of the lists."""
        features = feature_labels(lists)
        means = [f"{name} in the top {depth}" for depth in _DEPTHS for name in features]
        names = lists.signal_names + means
        sample = sample_rows(np.arange(len(lists)), max(_SAMPLE_CELLS // len(names), 500), 0)
        lists, forecast = lists.take(sample), forecast[sample]
        signals = lists.in_blocks(_named_signals, 64)
        scale = Scale.of(signals)
        design = scale.apply(signals).astype(np.float64)
        gram = design.T @ design
        gram[np.diag_indices(len(names))] += len(lists) / 2
        weights = np.linalg.solve(gram, design.T @ (forecast - forecast.mean(axis=0)))
        return Reasons(names, scale, weights)

    def behind(self, lists: RankedLists, measure: int) -> list[str]:
        """Name, for each list, the signals that lower its forecast most."""
        signals = lists.in_blocks(_named_signals, 64)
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


def _named_signals(lists: RankedLists) -> Doubles:
    entries, listed = lists.top(np.arange(len(lists)), _DEPTHS[-1])
    features, columns = lists.features_of(entries), [lists.signals]
    known = listed[..., None] & np.isfinite(features)
    for depth in _DEPTHS:
        total = features[:, :depth].sum(axis=1, where=known[:, :depth], dtype=np.float64)
        with np.errstate(invalid="ignore"):
            columns.append(total / known[:, :depth].sum(axis=1))
    return np.hstack(columns)
