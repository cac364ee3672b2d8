"""Normalised discounted cumulative gain (Järvelin and Kekäläinen 2002)."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles
from rankwise.measures.hits import WHOLE_LIST, Block, Hits, exponential_gain
from rankwise.measures.record import HitMeasure


def _ndcg(block: Block, cutoff: int) -> Doubles:
    """Return DCG = Σ gain / log₂(rank + 1), over the DCG of the best order of all judged items."""
    hits, rules = block
    nothing_relevant = float(rules.nothing_relevant_is_perfect)
    values = _ratios(
        hits, cutoff, rules.exponential_gain, rules.second_rank_undiscounted, nothing_relevant
    )
    if rules.short_list_is_zero and cutoff != WHOLE_LIST:
        values[hits.lengths < cutoff] = 0
    return values


@kernel
def _ratios(
    hits: Hits, cutoff: int, exponential: bool, second_undiscounted: bool, nothing_relevant: float
) -> Doubles:
    values, longest = np.empty(len(hits.lengths)), 0
    for row in range(len(values)):
        judged = hits.ideal_offsets[row + 1] - hits.ideal_offsets[row]
        longest = max(longest, hits.lengths[row], judged)
    discount = np.empty(min(longest, cutoff))
    for place in range(len(discount)):
        discount[place] = 1 / np.log2(max(place + 1, 2) if second_undiscounted else place + 2)

    for row in range(len(values)):
        first, last = hits.ideal_offsets[row], hits.ideal_offsets[row + 1]
        found = best = 0.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] >= cutoff:
                break
            grade = hits.grade[hit]
            gain = exponential_gain(grade, hits.ideal[first]) if exponential else grade
            found += gain * discount[hits.place[hit]]
        if not found:
            values[row] = nothing_relevant if first == last else 0.0
            continue
        for place in range(min(last - first, cutoff)):
            grade = hits.ideal[first + place]
            gain = exponential_gain(grade, hits.ideal[first]) if exponential else grade
            best += gain * discount[place]
        values[row] = min(found / best, 1.0)
    return values


NDCG = HitMeasure(
    name="ndcg",
    title="nDCG",
    summary="The sum of grade / log2(rank + 1), over the same sum for the best order",
    compute=_ndcg,
)
