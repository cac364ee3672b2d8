"""Sums of outer products: across the lanes of a vector where they are narrow, or else by BLAS."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.simd import (
    LANES,
    TILE,
    aligned_zeros,
    gather_tile,
    load,
    load_tile,
    padded,
    prefetch,
    store,
)
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Codes, Doubles, Singles, for_kernel

MOST_EXACT_FACTORS = 32
DEPTH = 16  # steps gathered at once, few enough to stay in the first-level cache

_BLOCK = 8192


def gram(vectors: Singles, weight: Singles | None, threads: int | None) -> Doubles:
    """Return Σ weightᵣ·vᵣvᵣᵀ. Blocks are summed in double precision, in a fixed order."""
    width = vectors.shape[1]

    def by_blas(start: int, stop: int) -> Singles:
        part = vectors[start:stop]
        return part.T @ (part if weight is None else part * weight[start:stop, None])

    def by_lanes(start: int, stop: int) -> Singles:
        count, work = stop - start, aligned_zeros(width + 2 + DEPTH, width, LANES)
        root = aligned_zeros(padded(count, LANES))
        root[:count] = 1 if weight is None else np.sqrt(weight[start:stop])
        row = np.minimum(np.arange(start, start + len(root), dtype=np.int32), stop - 1)
        _add_rows(vectors, row.reshape(-1, LANES), root.reshape(-1, LANES), work)
        upper = np.triu(work[:width].sum(axis=2))
        return np.asarray(upper + np.triu(upper, 1).T)

    narrow = width <= MOST_EXACT_FACTORS and width % TILE == 0 and vectors.dtype == np.float32
    vectors, total = for_kernel(vectors), np.zeros((width, width))
    spans = even_spans(len(vectors), 4 * _BLOCK if narrow else max(_BLOCK // 2, 16 * width))
    for part in map_spans(by_lanes if narrow else by_blas, spans, threads):
        total += part
    return total


@kernel
def _add_rows(vectors: Singles, row: Codes, root_weight: Singles, work: Singles) -> None:
    gathered = work[vectors.shape[1] + 2 :]
    for first in range(0, len(row), DEPTH):
        depth = min(DEPTH, len(row) - first)
        gather(vectors, row, root_weight, first, depth, gathered)
        add_entries(gathered, root_weight, root_weight, first, depth, work)


@kernel
def gather(
    fixed: Singles, column: Codes, root_weight: Singles, first: int, depth: int, gathered: Singles
) -> None:
    width = fixed.shape[1]
    for step in range(depth):
        ahead = min(first + step + 4, len(column) - 1)
        for lane in range(LANES):
            prefetch(fixed, (column[ahead, lane], 0))
            prefetch(fixed, (column[ahead, lane], width - 1))
        root = load(root_weight, (first + step,))
        for f in range(0, width, TILE):
            store(gathered, (step, f), gather_tile(fixed, column, first + step, f) * root)


@kernel
def add_entries(
    x: Singles, root_weight: Singles, target: Singles, first: int, depth: int, work: Singles
) -> None:
    """Add Σ xxᵀ in 4 × 4 blocks, each of which stays in registers over all the steps."""
    width = x.shape[1]
    for i in range(0, width, TILE):
        for j in range(i, width, TILE):
            a, b = load_tile(work, (i, j)), load_tile(work, (i + 1, j))
            c, d = load_tile(work, (i + 2, j)), load_tile(work, (i + 3, j))
            for step in range(depth):
                columns = load_tile(x, (step, j))
                a += load(x, (step, i)) * columns
                b += load(x, (step, i + 1)) * columns
                c += load(x, (step, i + 2)) * columns
                d += load(x, (step, i + 3)) * columns
            store(work, (i, j), a)
            store(work, (i + 1, j), b)
            store(work, (i + 2, j), c)
            store(work, (i + 3, j), d)
        right, summed = load_tile(work, (width, i)), load_tile(work, (width + 1, i))
        for step in range(depth):
            right += load(target, (first + step,)) * load_tile(x, (step, i))
            summed += load(root_weight, (first + step,)) * load_tile(x, (step, i))
        store(work, (width, i), right)
        store(work, (width + 1, i), summed)
