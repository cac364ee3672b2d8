"""Putting columns of any units on one scale."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Doubles, Singles

_LIMIT = 4.0
_MOST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Scale(Stored, kind="forecast-scale"):
    """Standard scores, clipped to ±4. A missing value and a constant column give 0.

    >>> Scale.of(np.array([[1.0, 7], [3, 7]])).apply(np.array([[3, 9], [np.nan, 7]])).tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """

    center: Doubles
    factor: Doubles

    @staticmethod
    def of(columns: Array) -> "Scale":
        """Take the mean and spread without the outer 1%, which may be millions of times larger."""
        sample = columns[:: -(-len(columns) // _MOST_ROWS)].astype(np.float64)
        known = np.isfinite(sample)
        ordered = np.sort(np.where(known, sample, np.inf), axis=0)
        count, column = np.maximum(known.sum(axis=0), 1), np.arange(sample.shape[1])
        low, high = ordered[count // 100, column], ordered[count - 1 - count // 100, column]
        trimmed = np.where(known, np.where(low < high, np.clip(sample, low, high), sample), 0)
        center = trimmed.sum(axis=0) / count
        spread = np.sqrt((np.where(known, trimmed - center, 0) ** 2).sum(axis=0) / count)
        varies = spread > 1e-6 * np.abs(center) + 1e-30
        return Scale(center, varies / np.where(varies, spread, 1))

    def __len__(self) -> int:
        return len(self.center)

    def apply(self, columns: Array) -> Singles:
        with np.errstate(invalid="ignore", over="ignore"):
            scaled = np.subtract(columns, self.center, dtype=np.float32)
            scaled *= self.factor.astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        return np.asarray(np.clip(scaled, -_LIMIT, _LIMIT, out=scaled))

    def verify(self) -> None:
        require_finite("a scale's center", self.center, np.float64, None)
        require_finite("a scale's factor", self.factor, np.float64, len(self))


def require_scale(scale: Scale, columns: int) -> None:
    require(isinstance(scale, Scale) and len(scale) == columns, "a scale does not fit its columns")
