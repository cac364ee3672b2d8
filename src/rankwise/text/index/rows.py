"""Rows of codes, which is what every part of an index is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Array, Codes, Mask, Offsets, Singles

_SAMPLE_STEP = 16


@dataclass(frozen=True, eq=False)
class Rows(Stored, kind="text-rows"):
    """A sparse matrix by rows. `weight` is empty where only the codes matter."""

    offsets: Offsets
    code: Codes
    weight: Singles = field(default_factory=lambda: np.zeros(0, np.float32))

    @staticmethod
    def of(matrix: Any, *, weighted: bool = True) -> "Rows":
        rows = matrix.tocsr()
        weight = np.asarray(rows.data if weighted else [], np.float32)
        return Rows(rows.indptr.astype(np.int64), np.asarray(rows.indices, np.int32), weight)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Codes:
        return self.code[self.offsets[row] : self.offsets[row + 1]]

    def counts(self, width: int, recoded: Codes | None = None) -> Any:
        """Return a SciPy matrix of how often each row has each code, or what that is recoded as."""
        from scipy.sparse import csr_array

        code = self.code.copy() if recoded is None else recoded[self.code]
        offsets = self.offsets.astype(np.int32 if len(code) < 2**31 else np.int64)
        matrix = csr_array((np.ones(len(code), np.float32), code, offsets), (len(self), width))
        matrix.sum_duplicates()
        return matrix

    def summed(self, rows: Array, amounts: Array, width: int) -> Singles:
        """Return the sum of some rows, each times its amount. Row -1 is empty."""
        totals = np.zeros(width, np.float32)
        rows, amounts = rows.astype(np.int32), amounts.astype(np.float32)
        _add_rows(self.offsets, self.code, self.weight, rows, amounts, totals)
        return totals

    def dots(self, rows: Codes, vector: Singles) -> Singles:
        """Return the inner product of some rows with a dense vector."""
        return _dots(self.offsets, self.code, self.weight, rows, vector)

    def require_shape(self, rows: int, width: int, *, weighted: bool = True) -> None:
        require_codes("an entry of the index", self.code, width)
        require_offsets("the index", self.offsets, rows, len(self.code))
        require_finite("the index's weights", self.weight, np.float32, len(self.code) * weighted)

    def verify(self) -> None:
        require(isinstance(self.offsets, np.ndarray) and len(self.offsets), "the index has no rows")


def highest(scores: Singles, count: int, allowed: Mask | None = None) -> Codes:
    """Return the positions of the highest scores above 0, best first. Ties go by position.

    >>> highest(np.float32([2, 0, 5, 2]), 2).tolist(), highest(np.float32([0, 1]), 5).tolist()
    ([2, 0], [1])
    """
    scores = scores if allowed is None else scores * allowed
    # What is count-th in a sample is no higher than what is count-th of all.
    sample = scores[::_SAMPLE_STEP]
    floor = np.partition(sample, -count)[-count] if len(sample) > count else 0
    found = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    if len(found) > count:
        found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
    return found[np.argsort(-scores[found], kind="stable")[:count]].astype(np.int32)


@kernel
def _add_rows(
    offsets: Offsets, code: Codes, weight: Singles, rows: Codes, amounts: Singles, totals: Singles
) -> None:
    for at in range(len(rows)):
        if rows[at] >= 0:
            for entry in range(offsets[rows[at]], offsets[rows[at] + 1]):
                totals[code[entry]] += amounts[at] * weight[entry]


@kernel
def _dots(offsets: Offsets, code: Codes, weight: Singles, rows: Codes, vector: Singles) -> Singles:
    totals = np.zeros(len(rows), np.float32)
    for at in range(len(rows)):
        for entry in range(offsets[rows[at]], offsets[rows[at] + 1]):
            totals[at] += weight[entry] * vector[code[entry]]
    return totals
