"""Feature matrices that are wide and mostly zeros, held as SciPy's compressed rows."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from rankwise.core.types import Array, Singles

Matrix: TypeAlias = Any  # a dense array, or a csr_matrix of finite values

_NARROW = 2000  # up to here Ranking SVM whitens its features, which takes a dense matrix
_BLOCK_CELLS = 2**20


def is_worth_sparse(rows: int, features: int, present: int) -> bool:
    """Whether compressed rows would take under a fifth of the memory."""
    return features > _NARROW and 10 * present < rows * features


def is_sparse(matrix: Matrix) -> bool:
    return hasattr(matrix, "toarray")


def dense(matrix: Matrix) -> Singles:
    return np.ascontiguousarray(matrix.toarray() if is_sparse(matrix) else matrix)


def compressed(values: Array, row: Array, column: Array, shape: tuple[int, int]) -> Matrix:
    from scipy.sparse import csr_matrix

    return csr_matrix((values, (row, column)), shape, np.float32)


def dense_blocks(matrix: Matrix) -> Iterator[tuple[int, Singles]]:
    """Yield a few rows at a time, with the position of the first."""
    size = max(_BLOCK_CELLS // matrix.shape[1], 1)
    for start in range(0, matrix.shape[0], size):
        yield start, matrix[start : start + size].toarray()
