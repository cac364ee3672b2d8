"""Wasilewski and Hurley's two estimators for the variance of mean ILD.

With e = d − μ̂ for each pair of a list's items, σ₀ sums e·e′ over two pairs that share no item,
σ₁ over two that share one, and σ₂ over each pair with itself. For U lists of N items, and
M = N(N − 1):

    full    = (8σ₀ + 8σ₁ + 4σ₂) / (U(U − 1)·M²)
    reduced = (8σ₁ + 4σ₂) / (U·M·(U·M − (4N − 6)))

The reduced one takes pairs that share no item to be independent. Where lists differ in length,
each is scaled by its own M.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Codes, Doubles, Offsets
from rankwise.data.catalogue.distances import (
    Space,
    chain_heads,
    distances_from,
    open_pool,
    space_of,
)
from rankwise.data.catalogue.items import Items
from rankwise.data.run import Run
from rankwise.measures.distance import ild, require_pairwise_length


class IldVariance(NamedTuple):
    mean: float
    full: float
    reduced: float


def ild_variance(run: Run, items: Items) -> IldVariance:
    """Return mean ILD and both estimates of its variance, which need two lists with an ILD.

    Args:
        run: The lists, of at most 2,000 items each.
        items: Their tags, vectors or distances.

    >>> items = Items.from_frame({"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]})
    >>> lists = {"query": [1, 1, 2, 2], "item": ["a", "b", "a", "c"], "rank": [1, 2, 1, 2]}
    >>> ild_variance(Run.from_frame(lists), items)
    IldVariance(mean=0.5, full=0.25, reduced=0.25)
    """
    require_pairwise_length(int(run.lengths.max(initial=0)))
    space = space_of(items, run.items)
    run = run.keep(space.tagged[run.item])
    run = run.take(np.flatnonzero(run.lengths > 1))
    lists, length = len(run), run.lengths.astype(np.float64)
    mean = float(ild(run, space).mean()) if lists else np.nan
    if lists < 2:
        return IldVariance(mean, np.nan, np.nan)
    ordered_pairs = length * (length - 1)
    sums = _products(space, run.offsets, run.item, mean) / ordered_pairs[:, None] ** 2
    disjoint, overlapping, same = sums.sum(axis=0)
    overlap_share = np.sum((4 * length - 6) / ordered_pairs)
    return IldVariance(
        mean,
        float(8 * disjoint + 8 * overlapping + 4 * same) / (lists * (lists - 1)),
        float((8 * overlapping + 4 * same) / (lists**2 - overlap_share)),
    )


@kernel
def _products(space: Space, offsets: Offsets, item: Codes, mean: float) -> Doubles:
    """Return each list's σ₀, σ₁ and σ₂, in time quadratic in its length, not quartic."""
    heads, sums = chain_heads(space), np.empty((len(offsets) - 1, 3))
    for row in range(len(sums)):
        length = offsets[row + 1] - offsets[row]
        pool = open_pool(space, item[offsets[row] : offsets[row + 1]], length, heads)
        distance = np.empty(length)
        total = same = squared_rows = 0.0
        for k in range(length):
            distances_from(pool, k, distance)
            row_total = 0.0
            for other in range(length):
                if other != k:
                    row_total += distance[other] - mean
                    same += (distance[other] - mean) ** 2 / 2
            total += row_total / 2
            squared_rows += row_total**2
        overlapping = squared_rows / 2 - same
        sums[row, 0] = (total**2 - same) / 2 - overlapping
        sums[row, 1], sums[row, 2] = overlapping, same
    return sums
