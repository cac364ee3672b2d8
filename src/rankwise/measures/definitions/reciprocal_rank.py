"""Reciprocal rank."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles
from rankwise.measures.hits import Block, Hits
from rankwise.measures.record import REL, HitMeasure


@kernel
def _reciprocal_ranks(hits: Hits, cutoff: int, rel: float) -> Doubles:
    values = np.zeros(len(hits.lengths))
    for row in range(len(values)):
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] < cutoff and hits.grade[hit] >= rel:
                values[row] = 1 / (hits.place[hit] + 1)
                break
    return values


def _rr(block: Block, cutoff: int, rel: float) -> Doubles:
    return _reciprocal_ranks(block.hits, cutoff, rel)


RR = HitMeasure(
    name="rr",
    aliases=("mrr",),
    title="RR",
    summary="1 / the rank of the first relevant item",
    options={"rel": REL},
    compute=_rr,
)
