"""The linear systems of one half-step, in the form that iALS and RankALS share.

With the other side's vectors x held fixed, row r's vector v solves

    (scaleᵣ·G + ridgeᵣ·I + Σₑ weightₑ·xₑxₑᵀ) v = Σₑ targetₑ·xₑ + extraᵣ

where e runs over the row's entries, and G is one matrix for all rows.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Codes, Doubles, Offsets, Singles


class Systems(NamedTuple):
    offsets: Offsets
    column: Codes
    weight: Singles  # above 0
    target: Singles
    scale: Singles
    ridge: Singles


class Step(NamedTuple):
    """What all the rows share: x, which is `fixed`, and G, which is `shared`.

    With a `pull` M, a row's right side also gains its last solution @ M.
    """

    fixed: Singles
    shared: Doubles
    extra: Singles | None = None
    pull: Doubles | None = None


@kernel
def transposed(
    offsets: Offsets, column: Codes, width: int, first: Singles, second: Singles
) -> tuple[Offsets, Codes, Singles, Singles]:
    """Regroup entries by column. Return the new offsets, each entry's row, and its two values."""
    starts = np.zeros(width + 2, np.int64)
    for entry in range(len(column)):
        starts[column[entry] + 2] += 1
    for at in range(width):
        starts[at + 2] += starts[at + 1]
    rows = np.empty(len(column), np.int32)
    moved_first, moved_second = np.empty(len(column), np.float32), np.empty(len(column), np.float32)
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            at = starts[column[entry] + 1]
            starts[column[entry] + 1] += 1
            rows[at], moved_first[at], moved_second[at] = row, first[entry], second[entry]
    return starts[:-1], rows, moved_first, moved_second
