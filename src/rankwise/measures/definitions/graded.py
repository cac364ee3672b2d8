"""Measures that weigh each item's gain by how likely a reader is to get that far."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles
from rankwise.measures.conventions import Convention
from rankwise.measures.hits import WHOLE_LIST, Hits


def ndcg(hits: Hits, rules: Convention, cutoff: int) -> Doubles:
    """The sum of grade / log2(rank + 1), over the same sum for the best order.

    The best order is that of all the judged items (Järvelin and Kekäläinen 2002).
    """
    form = rules.exponential_gain, rules.second_rank_undiscounted
    values = _ratios(hits, cutoff, *form, float(rules.nothing_relevant_is_perfect))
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
            gain = _exponential_gain(grade, hits.ideal[first]) if exponential else grade
            found += gain * discount[hits.place[hit]]
        if not found:
            values[row] = nothing_relevant if first == last else 0.0
            continue
        for place in range(min(last - first, cutoff)):
            grade = hits.ideal[first + place]
            gain = _exponential_gain(grade, hits.ideal[first]) if exponential else grade
            best += gain * discount[place]
        values[row] = min(found / best, 1.0)
    return values


def err(hits: Hits, rules: Convention, cutoff: int, top: float | None) -> Doubles:
    """Expected 1 / rank for a reader who stops with chance (2^grade - 1) / 2^top.

    It is Σ (1 / rank) · the chance of reading that far and stopping there (Chapelle et al. 2009).
    """
    return _expected_reciprocals(hits, cutoff, float(top or hits.top))


@kernel
def _expected_reciprocals(hits: Hits, cutoff: int, top: float) -> Doubles:
    values = np.empty(len(hits.lengths))
    for row in range(len(values)):
        total, reading = 0.0, 1.0
        for hit in range(hits.offsets[row], hits.offsets[row + 1]):
            if hits.place[hit] >= cutoff:
                break
            stopping = _exponential_gain(min(hits.grade[hit], top), top)
            total += reading * stopping / (hits.place[hit] + 1)
            reading *= 1 - stopping
        values[row] = total
    return values


def rbp(hits: Hits, rules: Convention, cutoff: int, p: float | None, rel: float | None) -> Doubles:
    """Relevant items per item read, for a reader who goes on with chance p.

    It is (1 − p) · Σ gain · p^(rank − 1) (Moffat and Zobel 2008). The gain is 1 for a relevant
    item. Under trec_eval's rules, unless `rel` is named, it is the grade over the query's highest.
    """
    graded = rules.graded_rbp and rel is None
    return _gain_rates(hits, cutoff, p or rules.rbp_persistence, rel or 1.0, graded)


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


@kernel
def _exponential_gain(grade: float, top: float) -> float:
    """Return (2^grade − 1) / 2^top, in a form that no grade overflows or rounds to 0."""
    return float(-np.exp2(grade - top) * np.expm1(-grade * np.log(2.0)))
