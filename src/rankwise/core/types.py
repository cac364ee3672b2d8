"""The array types that cross module boundaries."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Codes: TypeAlias = NDArray[np.int32]  # positions in an `Ids`; -1 where absent
Offsets: TypeAlias = NDArray[np.int64]  # row r of a ragged array is [offsets[r], offsets[r + 1])
Positions: TypeAlias = NDArray[np.int64]
Singles: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]

PathLike: TypeAlias = str | os.PathLike[str]
Frame: TypeAlias = Any  # from pandas, Polars or Arrow


def for_kernel(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Copy a read-only or strided array, for which Numba would compile a kernel again."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.writeable else array.copy()
