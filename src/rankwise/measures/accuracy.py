"""nDCG, precision, recall, RR, ERR and MAP.

Only items with a grade above 0 add to any of them. So each list is read once, for the places and
grades of those hits, and every measure is a sum over the hits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.jit import kernel
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions, for_kernel
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.conventions import Convention, convention_named, in_order_of
from rankwise.measures.measure import ACCURACY, Measure, MeasuresLike

NDCG, PRECISION, RECALL, RR, ERR, MAP = range(len(ACCURACY))
_SPAN_ENTRIES = 2**19


class _Plan(NamedTuple):
    """The measures as kernels see them. A cutoff of 0 is the whole list."""

    kind: Positions
    cutoff: Positions
    rel: Doubles
    top: Doubles
    discount: Doubles  # for each place, from 0
    convention: Convention


def per_query(
    measures: MeasuresLike,
    run: Run,
    judgments: Judgments,
    convention: str = "default",
    *,
    threads: int | None = None,
) -> Doubles:
    """Return [len(run), len(measures)] values in the run's order, NaN where nobody judged."""
    longest = max(run.lengths.max(initial=0), np.diff(judgments.offsets).max(initial=0))
    plan = _plan(measures, convention, judgments.top_grade, int(longest))
    run = in_order_of(plan.convention, run)
    judged_row = judgments.queries.find(run.queries)
    if plan.convention.listed_queries_only:
        judged_row[run.lengths == 0] = -1
    # An item that the run never lists goes to a spare slot at the end of the grade table.
    slot = run.items.find(judgments.items)
    slot[slot < 0] = len(run.items)
    offsets, item = for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32)
    truth = (
        for_kernel(judgments.offsets, np.int64),
        slot[judgments.item],
        for_kernel(judgments.grade, np.float64),
    )
    values = np.full((len(run), len(plan.kind)), np.nan)

    def work(start: int, stop: int) -> None:
        grade_of, rows = np.zeros(len(run.items) + 1), judged_row[start:stop]
        _score_run(
            plan, offsets[start : stop + 1], item, rows, *truth, grade_of, values[start:stop]
        )

    map_spans(work, weighted_spans(offsets, _SPAN_ENTRIES), threads)
    return values


def of_grades(
    measure: MeasuresLike,
    grades: Array,
    offsets: Offsets,
    *,
    convention: str = "default",
    top: float | None = None,
    threads: int | None = None,
) -> Doubles:
    """Measure lists of grades that are in rank order, and hold all that was judged.

    One measure gives [lists], and a sequence gives [lists, measures]. ERR's top grade is the
    measure's own, or else `top`, or else the highest of `grades`.

    >>> of_grades("rr", np.array([0, 2, 1, 0, 0]), np.array([0, 3, 5])).tolist()
    [0.5, 0.0]
    """
    offsets = for_kernel(offsets, np.int64)
    highest = float(np.max(grades, initial=0)) if top is None else top
    plan = _plan(measure, convention, highest, int(np.diff(offsets).max(initial=0)))
    values = np.empty((len(offsets) - 1, len(plan.kind)))

    def work(start: int, stop: int) -> None:
        block = for_kernel(grades[offsets[start] : offsets[stop]], np.float64)
        _score_grades(plan, offsets[start : stop + 1] - offsets[start], block, values[start:stop])

    map_spans(work, weighted_spans(offsets, _SPAN_ENTRIES), threads)
    return values[:, 0] if isinstance(measure, str | Measure) else values


def _plan(measures: MeasuresLike, convention: str, top: float, longest: int) -> _Plan:
    given = [measures] if isinstance(measures, str | Measure) else measures
    parsed: Sequence[Measure] = [Measure.parse(measure) for measure in given]
    for measure in parsed:
        if not measure.is_accuracy:
            raise SettingError(
                f"{measure} is not a measure of accuracy. Choose from: {', '.join(ACCURACY)}."
            )
    rules = convention_named(convention)
    rank = np.arange(1, longest + 1)
    return _Plan(
        np.array([ACCURACY.index(measure.name) for measure in parsed], np.int64),
        np.array([measure.cutoff or 0 for measure in parsed], np.int64),
        np.array([measure.rel for measure in parsed], np.float64),
        np.array([measure.top or top for measure in parsed], np.float64),
        1 / np.log2(np.maximum(rank, 2) if rules.second_rank_undiscounted else rank + 1),
        rules,
    )


@kernel
def _score_run(
    plan: _Plan,
    offsets: Offsets,
    item: Codes,
    judged_row: Codes,
    judged_offsets: Offsets,
    judged_item: Codes,
    judged_grade: Doubles,
    grade_of: Doubles,
    out: Doubles,
) -> None:
    room = len(plan.discount) + 1
    place, grade, ideal = np.empty(room, np.int64), np.empty(room), np.empty(room)
    for query in range(len(judged_row)):
        if judged_row[query] < 0:
            continue
        first, last = judged_offsets[judged_row[query]], judged_offsets[judged_row[query] + 1]
        graded = 0
        for entry in range(first, last):
            grade_of[judged_item[entry]] = ideal[graded] = judged_grade[entry]
            graded += judged_grade[entry] > 0
        listed = item[offsets[query] : offsets[query + 1]]
        hits = 0
        for at in range(len(listed)):
            found = grade_of[np.uint32(listed[at])]
            if found > 0:
                place[hits], grade[hits] = at, found
                hits += 1
        for entry in range(first, last):
            grade_of[judged_item[entry]] = 0
        _score_hits(plan, len(listed), place[:hits], grade[:hits], ideal[:graded], out[query])


@kernel
def _score_grades(plan: _Plan, offsets: Offsets, grades: Doubles, out: Doubles) -> None:
    room = len(plan.discount) + 1
    place, grade, ideal = np.empty(room, np.int64), np.empty(room), np.empty(room)
    for row in range(len(offsets) - 1):
        listed = grades[offsets[row] : offsets[row + 1]]
        hits = 0
        for at in range(len(listed)):
            place[hits] = at
            grade[hits] = ideal[hits] = listed[at]
            hits += listed[at] > 0
        _score_hits(plan, len(listed), place[:hits], grade[:hits], ideal[:hits], out[row])


@kernel
def _score_hits(
    plan: _Plan, length: int, place: Positions, grade: Doubles, ideal: Doubles, out: Doubles
) -> None:
    """Fill `out` for one list. `ideal` holds all the query's grades above 0, and gets sorted."""
    rules = plan.convention
    _sort_falling(ideal)
    for column in range(len(plan.kind)):
        kind, cutoff, rel = plan.kind[column], plan.cutoff[column], plan.rel[column]
        depth = cutoff if cutoff else max(length, len(ideal))
        hits = 0
        while hits < len(place) and place[hits] < depth:
            hits += 1
        if kind == NDCG:
            value = _ndcg(place[:hits], grade, ideal[:depth], plan.discount, rules.exponential_gain)
            if not len(ideal) and rules.nothing_relevant_is_perfect:
                value = 1.0
            out[column] = 0.0 if rules.short_list_is_zero and length < cutoff else value
            continue
        if kind == ERR:
            out[column] = _err(place[:hits], grade, plan.top[column])
            continue
        found, reciprocal, precisions, relevant = 0, 0.0, 0.0, 0
        for hit in range(hits):
            if grade[hit] >= rel:
                found += 1
                reciprocal = max(reciprocal, 1 / (place[hit] + 1))
                precisions += found / (place[hit] + 1)
        for judged in ideal:
            relevant += judged >= rel
        if kind == PRECISION:
            shown = min(depth, length) if rules.precision_over_length or not cutoff else cutoff
            out[column] = found / max(shown, 1)
        elif kind == RECALL:
            out[column] = found / max(relevant, 1)
        elif kind == RR:
            out[column] = reciprocal
        elif relevant:
            out[column] = precisions / (min(relevant, depth) if rules.map_over_cutoff else relevant)
        else:
            out[column] = 1.0 if rules.nothing_relevant_is_perfect else 0.0


@kernel
def _ndcg(
    place: Positions, grade: Doubles, ideal: Doubles, discount: Doubles, exponential: bool
) -> float:
    """Σ gain · discount, over the same sum for the best order."""
    if not len(place):
        return 0.0
    found = best = 0.0
    for hit in range(len(place)):
        gain = _exponential(grade[hit], ideal[0]) if exponential else grade[hit]
        found += gain * discount[place[hit]]
    for at in range(len(ideal)):
        best += (_exponential(ideal[at], ideal[0]) if exponential else ideal[at]) * discount[at]
    return min(found / best, 1.0)


@kernel
def _err(place: Positions, grade: Doubles, top: float) -> float:
    """Σ (1 / rank) · the chance of reading that far and stopping there (Chapelle et al. 2009)."""
    total, reading = 0.0, 1.0
    for hit in range(len(place)):
        stopping = _exponential(min(grade[hit], top), top)
        total += reading * stopping / (place[hit] + 1)
        reading *= 1 - stopping
    return total


@kernel
def _exponential(grade: float, top: float) -> float:
    """(2^grade − 1) / 2^top, in a form that no grade overflows or rounds to 0."""
    return float(-np.exp2(grade - top) * np.expm1(-grade * np.log(2.0)))


@kernel
def _sort_falling(values: Doubles) -> None:
    """Shell sort: on a handful of grades it is far quicker than Numba's, to run and to compile."""
    gap = 1
    while gap < len(values) // 9:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(values)):
            value, at = values[start], start
            while at >= gap and values[at - gap] < value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
        gap //= 3
