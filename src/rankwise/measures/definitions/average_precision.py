"""Average precision, whose mean over queries is MAP."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles
from rankwise.measures.hits import Block, Hits
from rankwise.measures.record import REL, HitMeasure


def _average_precision(block: Block, cutoff: int, rel: float) -> Doubles:
    """Return Σ precision at each relevant item's rank, over the number of relevant items."""
    relevant = block.relevant_judged(rel)
    counted = np.minimum(relevant, cutoff) if block.rules.map_over_cutoff else relevant
    values = _precision_sums(block.hits, cutoff, rel) / np.maximum(counted, 1)
    if block.rules.nothing_relevant_is_perfect:
        values[relevant == 0] = 1
    return values


@kernel
def _precision_sums(hits: Hits, cutoff: int, rel: float) -> Doubles:
    sums = np.empty(len(hits.lengths))
    for row in range(len(sums)):
        found, total = 0, 0.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] < cutoff and hits.grade[hit] >= rel:
                found += 1
                total += found / (hits.place[hit] + 1)
        sums[row] = total
    return sums


MAP = HitMeasure(
    name="map",
    aliases=("ap",),
    title="MAP",
    summary="The precisions at each relevant item's rank, summed, over all relevant items",
    options={"rel": REL},
    compute=_average_precision,
)
