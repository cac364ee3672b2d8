"""Binary preference (Buckley and Voorhees 2004), which passes over items that nobody judged."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles, Positions
from rankwise.measures.hits import Block, Hits
from rankwise.measures.record import REL, HitMeasure


def _bpref(block: Block, cutoff: int, rel: float) -> Doubles:
    """Return Σ (1 − min(n, R) / min(N, R)) / R over the listed relevant items, as trec_eval does.

    The query has R relevant items and N judged not relevant, and n of those N are listed above
    the item. A grade below 0 counts as not judged.
    """
    relevant = block.relevant_judged(rel)
    rejected = block.relevant_judged(0) - relevant
    sums = _preferences(block.hits, cutoff, rel, np.minimum(relevant, rejected))
    return sums / np.maximum(relevant, 1)


@kernel
def _preferences(hits: Hits, cutoff: int, rel: float, most_above: Positions) -> Doubles:
    sums = np.empty(len(hits.lengths))
    for row in range(len(sums)):
        above, total = 0, 0.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] >= cutoff:
                break
            if hits.grade[hit] >= rel:
                total += 1 - min(above, most_above[row]) / max(most_above[row], 1)
            elif hits.grade[hit] >= 0:
                above += 1
        sums[row] = total
    return sums


BPREF = HitMeasure(
    name="bpref",
    title="Bpref",
    summary="How often relevant items come before those judged not relevant",
    options={"rel": REL},
    compute=_bpref,
    reads_all_judged=True,
    is_forecastable=False,  # it depends on which items the judges will be shown
)
