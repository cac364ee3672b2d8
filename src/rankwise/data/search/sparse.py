"""The features that LETOR rows leave out, which read as 0, but not to every tool.

A matrix that is wide and mostly left out is held as SciPy's compressed rows. Beside any other,
`LeftOut` marks the cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from rankwise.core.types import Array, Mask, Singles

Matrix: TypeAlias = Any  # a dense array, or a csr_matrix of finite values

_NARROW = 2000  # up to here Ranking SVM whitens its features, which takes a dense matrix
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class LeftOut:
    """A bit for each row and each of the feature `numbers`, set where the row gave no value."""

    numbers: list[int]
    bits: Array

    def take(self, rows: Array) -> "LeftOut":
        return LeftOut(self.numbers, self.bits[rows])

    def mask(self, numbers: list[int]) -> Mask:
        """Mark the cells of these features that were left out. An unknown one always was.

        >>> LeftOut([1, 2], np.packbits([[0, 1]], axis=1)).mask([1, 2, 9]).tolist()
        [[False, True, True]]
        """
        cells = np.unpackbits(self.bits, axis=1, count=len(self.numbers) + 1).astype(np.bool_)
        cells[:, -1] = True
        column = {number: at for at, number in enumerate(self.numbers)}
        return cells[:, [column.get(number, -1) for number in numbers]]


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
