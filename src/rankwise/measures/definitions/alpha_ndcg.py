"""α-nDCG (Clarke et al. 2008), which rewards a list for covering a query's subtopics early."""

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Codes, Doubles, Offsets, Positions, for_kernel
from rankwise.data.run import Run
from rankwise.measures.hits import WHOLE_LIST
from rankwise.measures.record import Evidence


def alpha_ndcg(
    run: Run, evidence: Evidence, cutoff: int | None, alpha: float, rel: float
) -> Doubles:
    """nDCG over subtopics, each worth 1 - alpha as much every time it is met again.

    An item gains (1 − α)^n for each subtopic that it is relevant to, where n items above it were
    relevant to that subtopic too. The best order is found greedily, as ndeval does.
    """
    truth = evidence.truth
    if truth is None or truth.subtopics is None:
        raise InputError(
            "alpha-ndcg needs judgments by subtopic: qrels whose second field is the subtopic, or "
            "a table with a subtopic column. These have none, so use ndcg."
        )
    parts = truth.subtopics
    relevant = parts.grade >= rel
    return _ratios(
        for_kernel(run.offsets, np.int64),
        truth.entries_of(run),
        truth.queries.find(run.queries),
        for_kernel(truth.offsets, np.int64),
        truth.items.text.rank("ordinal").to_numpy().astype(np.int64)[truth.item],
        offsets_of(np.bincount(parts.entry[relevant], minlength=len(truth.item))),
        for_kernel(parts.subtopic[relevant], np.int32),
        len(parts.names),
        1 - alpha,
        cutoff or WHOLE_LIST,
    )


@kernel
def _ratios(
    offsets: Offsets,
    judgment: Positions,
    judged_row: Codes,
    judged_offsets: Offsets,
    id_order: Positions,
    starts: Offsets,
    subtopic: Codes,
    subtopics: int,
    fade: float,
    cutoff: int,
) -> Doubles:
    """Judgment j is relevant to subtopic[starts[j] : starts[j + 1]], each now of some `worth`."""
    values, worth = np.zeros(len(judged_row)), np.ones(subtopics)
    for row in range(len(values)):
        if judged_row[row] < 0:
            continue
        first, last = judged_offsets[judged_row[row]], judged_offsets[judged_row[row] + 1]
        found, own = 0.0, subtopic[starts[first] : starts[last]]
        for at in range(offsets[row], offsets[row + 1]):
            if judgment[at] >= 0:
                for part in range(starts[judgment[at]], starts[judgment[at] + 1]):
                    found += worth[subtopic[part]] / np.log2(at - offsets[row] + 2)
                    worth[subtopic[part]] *= fade
        worth[own] = 1
        if found:
            best = _greedy_best(first, last, id_order, starts, subtopic, worth, fade, cutoff)
            values[row] = found / best
            worth[own] = 1
    return values


@kernel
def _greedy_best(
    first: int,
    last: int,
    id_order: Positions,
    starts: Offsets,
    subtopic: Codes,
    worth: Doubles,
    fade: float,
    cutoff: int,
) -> float:
    """Take the item that gains most at each rank. Of those that tie, ndeval takes the last id."""
    left, count = np.empty(last - first, np.int64), 0
    for entry in range(first, last):
        left[count] = entry
        count += starts[entry + 1] > starts[entry]
    total = 0.0
    for place in range(min(count, cutoff)):
        best, most = 0, -1.0
        for at in range(count - place):
            gain = 0.0
            for part in range(starts[left[at]], starts[left[at] + 1]):
                gain += worth[subtopic[part]]
            if gain > most or (gain == most and id_order[left[at]] > id_order[left[best]]):
                best, most = at, gain
        if total + most == total:  # gains only fall, so the rest are lost in rounding too
            break
        total += most / np.log2(place + 2)
        for part in range(starts[left[best]], starts[left[best] + 1]):
            worth[subtopic[part]] *= fade
        left[best] = left[count - place - 1]
    return total
