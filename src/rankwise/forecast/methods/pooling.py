"""A list of any length as one row of numbers."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require, require_codes
from rankwise.core.types import Array, Codes, Singles
from rankwise.forecast.lists import Lists
from rankwise.forecast.scale import Scale

_DEEPEST = 200
_MOST_PAIRED = 48
_POOLS = 7
_PAIRS_WEIGHT = 3.0


@dataclass(frozen=True, eq=False)
class Pooling(Stored, kind="forecast-pooling"):
    """Gives the list's signals, seven pools of each feature, and correlations between features.

    Each feature is itself a simple ranker. So its correlation with the score, and with the other
    features, says how far rankers agree about this query. Only the `paired` features, the 48 that
    follow the score most closely, are compared with each other. Nothing here depends on a grade.
    """

    scale: Scale
    paired: Codes

    @staticmethod
    def of(lists: Lists) -> "Pooling":
        entries = lists.some_entries()
        features, score = lists.features_of(entries), lists.score[entries, None]
        scale = Scale.of(features)
        agreement = np.abs(Scale.of(score).apply(score).T @ scale.apply(features))[0]
        closest = np.argsort(-agreement, kind="stable")[:_MOST_PAIRED]
        return Pooling(scale, np.sort(closest[agreement[closest] > 0]).astype(np.int32))

    @property
    def pairs(self) -> int:
        return len(self.paired) * (len(self.paired) - 1) // 2

    @property
    def width(self) -> int:
        """The number of columns that follow the signals."""
        return _POOLS * len(self.scale) + self.pairs

    def apply(self, lists: Lists) -> Singles:
        signals = lists.signals.shape[1]
        rows = np.empty((len(lists), signals + self.width), np.float32)
        rows[:, :signals] = lists.signals
        upper = np.triu_indices(len(self.paired), 1)
        for row in range(len(lists) if len(self.scale) else 0):
            entries = np.arange(lists.offsets[row], lists.offsets[row + 1])[:_DEEPEST]
            features = self.scale.apply(lists.features_of(entries))
            rows[row, signals:] = self._pools(features, lists.score[entries], upper)
        return rows

    def column_weights(self, signals: int) -> Singles:
        """Weigh the columns so that each kind counts alike, however many columns it has."""
        sizes = np.array([signals, *[len(self.scale)] * _POOLS, self.pairs])
        shares = np.r_[np.ones(1 + _POOLS), _PAIRS_WEIGHT] * (sizes > 0)
        weights = np.sqrt(shares / shares.sum() / np.maximum(sizes, 1))
        return np.repeat(weights, sizes).astype(np.float32)

    def _pools(self, features: Singles, score: Array, upper: tuple[Array, ...]) -> Singles:
        count = len(features)
        mean, spread = features.mean(axis=0), features.std(axis=0)
        standard = (features - mean) / (spread + 1e-3)
        attention = 1 / np.arange(1, min(count, 10) + 1)
        ordered = np.sort(features, axis=0)
        paired = standard[:, self.paired]
        return np.concatenate(
            [
                mean,
                spread,
                attention @ features[:10] / attention.sum(),
                features[:5].std(axis=0),
                (score - score.mean()) @ standard / (count * score.std() or 1),
                (ordered == ordered[0]).mean(axis=0),
                (ordered[1:] == ordered[:-1]).sum(axis=0) / count,
                (paired.T @ paired)[upper] / count,
            ],
            dtype=np.float32,
        )

    def verify(self) -> None:
        require(isinstance(self.scale, Scale), "the features' scale is missing")
        require_codes("a paired feature", self.paired, len(self.scale))
