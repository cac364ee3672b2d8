"""Expected reciprocal rank (Chapelle et al. 2009)."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles
from rankwise.measures.hits import Block, Hits, exponential_gain
from rankwise.measures.record import HitMeasure, grade_option


def _err(block: Block, cutoff: int, top: float | None) -> Doubles:
    """Return Σ (1 / rank) · the chance of reading that far and stopping there.

    A reader stops with chance (2^grade − 1) / 2^top.
    """
    return _expected_reciprocals(block.hits, cutoff, float(top or block.hits.top))


@kernel
def _expected_reciprocals(hits: Hits, cutoff: int, top: float) -> Doubles:
    values = np.empty(len(hits.lengths))
    for row in range(len(values)):
        total, reading = 0.0, 1.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] >= cutoff:
                break
            stopping = exponential_gain(min(hits.grade[hit], top), top)
            total += reading * stopping / (hits.place[hit] + 1)
            reading *= 1 - stopping
        values[row] = total
    return values


ERR = HitMeasure(
    name="err",
    title="ERR",
    summary="Expected 1 / rank for a reader who stops with chance (2^grade - 1) / 2^top",
    options={"top": grade_option(None)},
    compute=_err,
)
