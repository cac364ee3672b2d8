"""The share of a list that was judged at all, which says how far to trust the other measures."""

import numpy as np

from rankwise.core.types import Doubles
from rankwise.measures.hits import Block
from rankwise.measures.record import HitMeasure


def _judged(block: Block, cutoff: int) -> Doubles:
    lowest = 0.0 if block.rules.negative_is_unjudged else -1.0
    return np.asarray(
        block.relevant_listed(cutoff, lowest) / np.clip(block.hits.lengths, 1, cutoff)
    )


JUDGED = HitMeasure(
    name="judged",
    title="Judged",
    summary="The share of the top k that has a judgment, relevant or not",
    compute=_judged,
    reads_all_judged=True,
    is_forecastable=False,  # it depends on which items the judges will be shown
)
