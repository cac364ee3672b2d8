"""Measures that count the relevant items above some rank, in whatever order they come."""

import numpy as np

from rankwise.core.types import Doubles
from rankwise.measures.hits import WHOLE_LIST, Block
from rankwise.measures.record import REL, HitMeasure


def _precision(block: Block, cutoff: int, rel: float) -> Doubles:
    found = block.relevant_listed(cutoff, rel)
    if block.rules.precision_over_length or cutoff == WHOLE_LIST:
        return np.asarray(found / np.clip(block.hits.lengths, 1, cutoff))
    return found / cutoff


PRECISION = HitMeasure(
    name="p",
    aliases=("precision",),
    title="P",
    summary="Relevant items in the top k, over k",
    options={"rel": REL},
    compute=_precision,
)


def _recall(block: Block, cutoff: int, rel: float) -> Doubles:
    return block.relevant_listed(cutoff, rel) / np.maximum(block.relevant_judged(rel), 1)


RECALL = HitMeasure(
    name="recall",
    aliases=("r",),
    title="Recall",
    summary="Relevant items in the top k, over all relevant items",
    options={"rel": REL},
    compute=_recall,
)


def _success(block: Block, cutoff: int, rel: float) -> Doubles:
    return (block.relevant_listed(cutoff, rel) > 0).astype(np.float64)


SUCCESS = HitMeasure(
    name="success",
    aliases=("hit-rate", "hr"),
    title="Success",
    summary="1 if a relevant item is in the top k, or else 0",
    options={"rel": REL},
    compute=_success,
)


def _r_precision(block: Block, cutoff: int, rel: float) -> Doubles:
    relevant = block.relevant_judged(rel)
    return block.relevant_listed(np.minimum(relevant, cutoff), rel) / np.maximum(relevant, 1)


R_PRECISION = HitMeasure(
    name="rprec",
    aliases=("r-precision",),
    title="R-precision",
    summary="Precision in the top R, where R is the number of relevant items",
    options={"rel": REL},
    compute=_r_precision,
)
