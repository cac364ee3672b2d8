"""Each list's value for measures of accuracy, from a run or from bare grades."""

from collections.abc import Callable

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, for_kernel
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.click_gains import ClickGains, reads_gains
from rankwise.measures.conventions import Convention, convention_named, in_order_of
from rankwise.measures.hits import WHOLE_LIST, Hits, hits_of_grades, hits_of_run
from rankwise.measures.measure import Measure, MeasuresLike, is_one_measure, parse_each
from rankwise.measures.record import Evidence, HitMeasure
from rankwise.measures.registry import records

_SPAN_ENTRIES = 2**18


def per_query(
    measures: MeasuresLike,
    run: Run,
    judgments: Judgments,
    convention: str = "default",
    *,
    threads: int | None = None,
) -> Doubles:
    """Measure each list of a run against the judgments.

    If they were made from clicks, the values' mean and their paired differences are fair to every
    ranker, and one list's value may pass 1.

    Args:
        measures: One measure of accuracy, or several.
        run: The lists.
        judgments: The truth.
        convention: Whose rules to follow: "default", "trec", "ranklib", "lightgbm" or "letor".
        threads: The most threads to use.

    Returns:
        [lists, measures] values in the run's order, with NaN for a query that nobody judged.

    >>> truth = Judgments.from_frame({"query": [1], "item": ["b"], "grade": [1]})
    >>> run = Run.from_frame({"query": [1, 1, 2], "item": ["a", "b", "b"], "rank": [1, 2, 1]})
    >>> per_query(["rr", "p@1"], run, truth).tolist()
    [[0.5, 0.0], [nan, nan]]
    """
    parsed, rules = _accuracy_measures(measures), convention_named(convention)
    run = in_order_of(rules, run, judgments)
    judged_row = judgments.queries.find(run.queries)
    empty = run.lengths == 0
    if rules.listed_queries_only:
        judged_row[empty] = -1
    find = _hit_finder(run, judgments, judged_row, parsed)
    values = _of_hits(parsed, find, run.offsets, rules, threads)
    gains = None if judgments.clicks is None else ClickGains.of(run, judgments)
    for column, measure in enumerate(parsed):
        if gains is not None and reads_gains(measure):
            values[:, column] = gains.values(measure, rules)
        elif not isinstance(measure.record, HitMeasure):
            values[:, column] = measure.of_run(run, Evidence(judgments, threads=threads))
        if not measure.lower_is_better:
            values[empty, column] = np.nan_to_num(values[empty, column])
    values[judged_row < 0] = np.nan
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

    Args:
        measure: One measure, which gives [lists] values, or several, which give [lists, measures].
        grades: Every list's grades, end to end.
        offsets: Where each list starts, and where the last one ends.
        convention: Whose rules to follow.
        top: The highest grade, for a measure that names none. The default is that of `grades`.
        threads: The most threads to use.

    >>> of_grades("rr", np.array([0, 2, 1, 0, 0]), np.array([0, 3, 5])).tolist()
    [0.5, 0.0]
    """
    parsed, offsets = _accuracy_measures(measure), for_kernel(offsets, np.int64)
    for each in parsed:
        if not isinstance(each.record, HitMeasure):
            raise SettingError(f"{each} needs more than a list's grades. Use it in evaluate.")
    highest = float(np.max(grades, initial=0) if top is None else top)

    def find(start: int, stop: int, above: float) -> Hits:
        block = for_kernel(grades[offsets[start] : offsets[stop]], np.float64)
        starts = offsets[start : stop + 1] - offsets[start]
        return hits_of_grades(starts, block, above, highest)

    values = _of_hits(parsed, find, offsets, convention_named(convention), threads)
    return values[:, 0] if is_one_measure(measure) else values


def _accuracy_measures(measures: MeasuresLike) -> list[Measure]:
    parsed = parse_each(measures)
    for measure in parsed:
        if not measure.is_accuracy:
            names = ", ".join(record.name for record in records() if record.is_accuracy)
            raise SettingError(f"{measure} is not a measure of accuracy. Choose from: {names}.")
    return parsed


def _hit_finder(
    run: Run, judgments: Judgments, judged_row: Codes, measures: list[Measure]
) -> Callable[[int, int, float], Hits]:
    # An item that the run never lists goes to a spare slot at the end of the grade table.
    slot = run.items.find(judgments.items)
    slot[slot < 0] = len(run.items)
    judged_offsets, judged_item = for_kernel(judgments.offsets, np.int64), slot[judgments.item]
    grade = for_kernel(judgments.grade, np.float64)
    if judgments.negative is not None:
        grade = np.where(judgments.negative, -1.0, grade)
    offsets, item = for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32)
    depth = max((measure.cutoff or WHOLE_LIST for measure in measures), default=0)
    top = judgments.top_grade

    def find(start: int, stop: int, above: float) -> Hits:
        lists = offsets[start : stop + 1], item, len(run.items), judged_row[start:stop]
        return hits_of_run(*lists, judged_offsets, judged_item, grade, above, depth, top)

    return find


def _of_hits(
    measures: list[Measure],
    find: Callable[[int, int, float], Hits],
    offsets: Offsets,
    rules: Convention,
    threads: int | None,
) -> Doubles:
    """Return [lists, measures], in which those that read hits are filled. They share the hits."""
    values = np.empty((len(offsets) - 1, len(measures)))

    def work(start: int, stop: int) -> None:
        found: dict[float, Hits] = {}
        for column, measure in enumerate(measures):
            if isinstance(measure.record, HitMeasure):
                above = -np.inf if measure.record.reads_all_judged else 0.0
                if above not in found:
                    found[above] = find(start, stop, above)
                values[start:stop, column] = measure.of_hits(found[above], rules)

    # A user's function may not be safe on threads, and Python would gain nothing from them.
    if any(measure.custom for measure in measures):
        threads = 1
    map_spans(work, weighted_spans(offsets, _SPAN_ENTRIES), threads)
    return values
