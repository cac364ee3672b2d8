"""Measures to which an item is relevant or not: it is if its grade is `rel` or more."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles, Positions
from rankwise.measures.conventions import Convention
from rankwise.measures.hits import WHOLE_LIST, Hits


def precision(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """Relevant items in the top k, over k."""
    over_length = rules.precision_over_length or cutoff == WHOLE_LIST
    return hits.listed(cutoff, rel) / (np.clip(hits.lengths, 1, cutoff) if over_length else cutoff)


def recall(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """Relevant items in the top k, over all relevant items."""
    return hits.listed(cutoff, rel) / np.maximum(hits.judged(rel), 1)


def success(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """1 if a relevant item is in the top k, or else 0."""
    return (hits.listed(cutoff, rel) > 0).astype(np.float64)


def r_precision(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """Precision in the top R, where R is the number of relevant items."""
    relevant = hits.judged(rel)
    return hits.listed(np.minimum(relevant, cutoff), rel) / np.maximum(relevant, 1)


def judged(hits: Hits, rules: Convention, cutoff: int) -> Doubles:
    """The share of the top k that has a judgment, relevant or not."""
    lowest = 0.0 if rules.negative_is_unjudged else -1.0
    return np.asarray(hits.listed(cutoff, lowest) / np.clip(hits.lengths, 1, cutoff))


def reciprocal_rank(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """1 / the rank of the first relevant item."""
    return _precision_sums(hits, cutoff, rel, 1)


def average_precision(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """The precisions at each relevant item's rank, summed, over all relevant items."""
    relevant = hits.judged(rel)
    counted = np.minimum(relevant, cutoff) if rules.map_over_cutoff else relevant
    values = _precision_sums(hits, cutoff, rel, WHOLE_LIST) / np.maximum(counted, 1)
    if rules.nothing_relevant_is_perfect:
        values[relevant == 0] = 1
    return values


@kernel
def _precision_sums(hits: Hits, cutoff: int, rel: float, most: int) -> Doubles:
    """Sum the precisions at each list's first `most` relevant items."""
    sums = np.empty(len(hits.lengths))
    for row in range(len(sums)):
        found, total = 0, 0.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] < cutoff and hits.grade[hit] >= rel:
                found += 1
                total += found / (hits.place[hit] + 1)
                if found == most:
                    break
        sums[row] = total
    return sums


def bpref(hits: Hits, rules: Convention, cutoff: int, rel: float) -> Doubles:
    """How often relevant items come before those judged not relevant.

    It is Σ (1 − min(n, R) / min(N, R)) / R over the listed relevant items (Buckley and Voorhees
    2004). The query has R relevant items and N judged not relevant, and n of those N are listed
    above the item. As in trec_eval, a grade below 0 counts as not judged.
    """
    relevant = hits.judged(rel)
    most_above = np.minimum(relevant, hits.judged(0) - relevant)
    return _preferences(hits, cutoff, rel, most_above) / np.maximum(relevant, 1)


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
