"""Feature scaling, which is part of a model so that raw columns can be given as they are."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_array, require_finite
from rankwise.core.types import Array, Doubles, Mask, Singles
from rankwise.data.search.sparse import Matrix, dense

_HEAVY_KURTOSIS = 20  # a normal column has 3, and an exponential one 9
_INFINITE = float(np.finfo(np.float32).max)  # readers give an infinite value as this
_FARTHEST = 1e30  # a new value may be far outside the training range, and must stay finite


@dataclass(frozen=True, eq=False, repr=False)
class Scaling(Stored, kind="scaling"):
    """Maps a column to (f(x) − mean)·scale, and a missing value to 0, the training mean.

    f(x) is x, or asinh((x − origin)/knee) where the knee is above 0, which is a logarithm that
    takes zeros and negative values. A constant column has a scale of 0. `low` and `high` are the
    range of x in training, and an infinite value counts as the nearer of the two.
    """

    origin: Doubles
    knee: Doubles
    mean: Doubles
    scale: Doubles
    low: Doubles
    high: Doubles
    had_missing: Mask

    @staticmethod
    def of(values: Singles, *, compress: bool) -> "Scaling":
        """Standardise each column. With `compress`, heavy-tailed ones go through asinh first."""
        origin, knee, mean, scale, low, high = (np.zeros(values.shape[1]) for _ in range(6))
        had_missing = np.zeros(values.shape[1], np.bool_)
        for index, raw in enumerate(values.T):
            column = raw.astype(np.float64)
            column = column[np.abs(column) < _INFINITE]
            had_missing[index] = np.isnan(raw).any()
            if not len(column) or column.min() == column.max():
                continue
            low[index], high[index] = column.min(), column.max()
            if compress and _is_heavy(column):
                origin[index] = np.clip(0, low[index], high[index])
                column -= origin[index]
                knee[index] = np.quantile(np.abs(column[column != 0]), 0.1)
                column = np.arcsinh(column / knee[index])
            mean[index], scale[index] = column.mean(), 1 / column.std()
        return Scaling(origin, knee, mean, scale, low, high, had_missing)

    @staticmethod
    def of_sparse(values: Matrix) -> "Scaling":
        """Standardise each column of compressed rows, which have no missing values."""
        (rows, width), column = values.shape, values.indices
        mean = np.bincount(column, values.data, width) / rows
        absent = rows - np.bincount(column, minlength=width)
        squares = np.bincount(column, (values.data - mean[column]) ** 2, width) + absent * mean**2
        low, high = (
            dense(end).ravel().astype(np.float64) for end in (values.min(0), values.max(0))
        )
        varies = low < high
        scale = varies / np.sqrt(np.where(varies, squares / rows, 1))
        zeros = np.zeros(width)
        return Scaling(zeros, zeros, mean * varies, scale, low * varies, high * varies, zeros > 0)

    @staticmethod
    def none(columns: int) -> "Scaling":
        """Leave each column as it is."""
        zeros = np.zeros(columns)
        return Scaling(zeros, zeros, zeros, zeros + 1, zeros, zeros, zeros > 0)

    def __len__(self) -> int:
        return len(self.mean)

    @property
    def compressed(self) -> Mask:
        return self.knee > 0

    def apply(self, values: Array) -> Singles:
        """Return the scaled rows."""
        rows = np.ascontiguousarray(values, np.float32)
        require_array("the feature matrix", rows, np.float32, None, len(self))
        return _scaled(rows, self.origin, self.knee, self.mean, self.scale, self.low, self.high)

    def verify(self) -> None:
        for part in (self.origin, self.knee, self.mean, self.scale, self.low, self.high):
            require_finite("the scaling", part, np.float64, len(self))
        require_array("the scaling", self.had_missing, np.bool_, len(self))
        require((self.knee >= 0).all(), "the scaling has a negative knee")


def _is_heavy(column: Doubles) -> bool:
    squares = np.square((column - column.mean()) / column.std())
    is_flag = ((column == column.min()) | (column == column.max())).all()
    return bool(np.square(squares).mean() > _HEAVY_KURTOSIS and not is_flag)


@kernel
def _scaled(
    values: Singles,
    origin: Doubles,
    knee: Doubles,
    mean: Doubles,
    scale: Doubles,
    low: Doubles,
    high: Doubles,
) -> Singles:
    scaled = np.zeros_like(values)
    for row in range(len(values)):
        for column in range(len(mean)):
            x = np.float64(values[row, column])
            if abs(x) >= _INFINITE and low[column] < high[column]:
                x = low[column] if x < 0 else high[column]
            if knee[column] > 0:
                x = np.arcsinh((x - origin[column]) / knee[column])
            z = (x - mean[column]) * scale[column]
            if z == z:
                scaled[row, column] = min(max(z, -_FARTHEST), _FARTHEST)
    return scaled
