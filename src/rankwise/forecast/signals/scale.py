"""Putting columns of any units on one scale."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Doubles, Positions, Singles, for_kernel

_LIMIT = np.float32(4)
_MOST_ROWS = 10_000
_BLOCK_CELLS = 2**17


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
        sample = columns[:: -(-len(columns) // _MOST_ROWS)]
        center, factor = np.empty(sample.shape[1]), np.empty(sample.shape[1])
        for start, stop in even_spans(sample.shape[1], _BLOCK_CELLS // len(sample)):
            center[start:stop], factor[start:stop] = _moments(sample[:, start:stop])
        return Scale(center, factor)

    def __len__(self) -> int:
        return len(self.center)

    @cached_property
    def singles(self) -> tuple[Singles, Singles]:
        """The center and the factor, as kernels take them."""
        with np.errstate(over="ignore"):
            return self.center.astype(np.float32), self.factor.astype(np.float32)

    def apply(self, columns: Array) -> Singles:
        """Return the standard scores of [..., columns]."""
        flat = columns.reshape(math.prod(columns.shape[:-1]), len(self))
        return self.apply_to_rows(flat, np.arange(len(flat))).reshape(columns.shape)

    def apply_to_rows(self, values: Array, rows: Positions) -> Singles:
        """Return the standard scores of `values[rows]`, with 0 for row -1."""
        scaled = np.empty((len(rows), len(self)), np.float32)
        standardise(for_kernel(values), rows, *self.singles, scaled)
        return scaled

    def verify(self) -> None:
        require_finite("a scale's center", self.center, np.float64, None)
        require_finite("a scale's factor", self.factor, np.float64, len(self))


def require_scale(scale: Scale, columns: int) -> None:
    """Refuse a stored scale that is not for this many columns."""
    require(len(scale) == columns, "a scale does not fit its columns")


@kernel
def standardise(
    values: Array, rows: Positions, center: Singles, factor: Singles, scaled: Singles
) -> None:
    """Write the standard scores of `values[rows]` into the first rows of `scaled`."""
    for at in range(len(rows)):
        given, out = values[rows[at]], scaled[at]
        for column in range(min(len(center), len(given))):
            score = (np.float32(given[column]) - center[column]) * factor[column]
            known = (score == score) & (rows[at] >= 0)
            out[column] = min(max(score, -_LIMIT), _LIMIT) if known else np.float32(0)


def _moments(columns: Array) -> tuple[Doubles, Doubles]:
    sample = columns.astype(np.float64)
    known = np.isfinite(sample)
    ordered = np.sort(np.where(known, sample, np.inf), axis=0)
    count, column = np.maximum(known.sum(axis=0), 1), np.arange(sample.shape[1])
    low, high = ordered[count // 100, column], ordered[count - 1 - count // 100, column]
    trimmed = np.where(known, np.where(low < high, np.clip(sample, low, high), sample), 0)
    center = trimmed.sum(axis=0) / count
    spread = np.sqrt((np.where(known, trimmed - center, 0) ** 2).sum(axis=0) / count)
    varies = spread > 1e-6 * np.abs(center) + 1e-30
    return center, varies / np.where(varies, spread, 1)
