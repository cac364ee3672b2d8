"""Rank-biased precision (Moffat and Zobel 2008)."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles
from rankwise.measures.hits import Block, Hits
from rankwise.measures.record import HitMeasure, grade_option, number_option


def _rbp(block: Block, cutoff: int, p: float | None, rel: float | None) -> Doubles:
    """Return (1 − p) · Σ gain · p^(rank − 1), for a reader who goes on with chance p.

    The gain is 1 for a relevant item. Under trec_eval's rules, unless `rel` is named, it is the
    grade over the query's highest.
    """
    graded = block.rules.graded_rbp and rel is None
    persistence = block.rules.rbp_persistence if p is None else p
    return _gain_rates(block.hits, cutoff, persistence, rel or 1.0, graded)


@kernel
def _gain_rates(hits: Hits, cutoff: int, persistence: float, rel: float, graded: bool) -> Doubles:
    values = np.empty(len(hits.lengths))
    for row in range(len(values)):
        total = 0.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] >= cutoff:
                break
            if graded:
                gain = hits.grade[hit] / max(hits.ideal[hits.ideal_offsets[row]], 1.0)
            else:
                gain = 1.0 if hits.grade[hit] >= rel else 0.0
            total += gain * persistence ** hits.place[hit]
        values[row] = min((1 - persistence) * total, 1.0)
    return values


RBP = HitMeasure(
    name="rbp",
    title="RBP",
    summary="Relevant items per item read, for a reader who goes on with chance p",
    options={
        "p": number_option(None, "between 0 and 1", lambda p: 0 < p < 1),
        "rel": grade_option(None),
    },
    compute=_rbp,
)
