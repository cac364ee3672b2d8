"""The linear systems of one half-step, in the form that iALS and RankALS share.

With the other side's vectors x held fixed, row r's vector v solves

    (scaleᵣ·G + ridgeᵣ·I + Σₑ weightₑ·xₑxₑᵀ) v = Σₑ targetₑ·xₑ + extraᵣ

where e runs over the row's entries, and G is one matrix for all rows.
"""

from typing import NamedTuple, Protocol

import numpy as np

from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Codes, Doubles, Offsets, Singles


class Systems(NamedTuple):
    offsets: Offsets
    column: Codes
    weight: Singles  # above 0
    target: Singles
    scale: Singles
    ridge: Singles


class Solver(Protocol):
    def solve(
        self,
        fixed: Singles,
        shared: Doubles,
        extra: Singles | None,
        out: Singles,
        fully: bool = False,
    ) -> Singles:
        """Solve each row into `out`, which holds its last solution, and return Σₑ weightₑ·xₑ·v.

        An iterative solver only improves on `out`, unless told to solve `fully`.
        """


def gram(vectors: Singles, weight: Singles | None, threads: int | None) -> Doubles:
    """Return Σ weightᵣ·vᵣvᵣᵀ. Blocks are summed in double precision, in a fixed order."""

    def block(start: int, stop: int) -> Singles:
        part = vectors[start:stop]
        return part.T @ (part if weight is None else part * weight[start:stop, None])

    width = vectors.shape[1]
    blocks = map_spans(block, even_spans(len(vectors), max(2048, 16 * width)), threads)
    total = np.zeros((width, width))
    for part in blocks:
        total += part
    return total


def times(vectors: Singles, matrix: Doubles, out: Singles, threads: int | None) -> Singles:
    """Put vectors @ matrix in `out`, and return it."""
    single = matrix.astype(np.float32)

    def block(start: int, stop: int) -> None:
        np.matmul(vectors[start:stop], single, out=out[start:stop])

    map_spans(block, even_spans(len(vectors), 2048), threads)
    return out
