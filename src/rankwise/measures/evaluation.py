"""Measuring runs against the truth and against each other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.types import Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items, as_judgments, as_run, as_truth
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog
from rankwise.data.segments import as_segments
from rankwise.data.tables.table import counted
from rankwise.measures.comparison import Comparison
from rankwise.measures.conventions import convention_named, in_order_of
from rankwise.measures.judge import Judge
from rankwise.measures.measure import Measure, MeasuresLike, parse_measures
from rankwise.measures.record import Evidence
from rankwise.measures.segmented import EVERY_QUERY, SegmentedComparison, covering
from rankwise.measures.significance import TESTS


def evaluate(
    truth: Judgments | Interactions | ClickLog | Frame | None,
    runs: Run | Mapping[str, Run | Frame] | Frame,
    measures: MeasuresLike,
    *,
    items: Items | Frame | None = None,
    history: Interactions | Frame | None = None,
    segments: Mapping[Any, Any] | Frame | None = None,
    convention: str = "default",
    baseline: str | None = None,
    test: str = "paired",
    seed: int = 0,
    threads: int | None = None,
) -> Comparison:
    """Measure one run, or several by name, on the judged queries.

    Args:
        truth: Judgments, held-out interactions or a click log. With None, measures that need no
            judgments are taken over every list.
        runs: A run, a list of them, or a dict of them by name.
        measures: Such as "ndcg@10", or a function as for `define_measure`, or several.
        items: Tags, vectors or distances, for ILD, EILD and EPD.
        history: The users' past likes, for EPD and novelty.
        segments: Groups of queries to give figures for too: a frame with query and segment
            columns, or a dict of each segment's queries.
        convention: Whose rules to follow: "default", "trec", "ranklib", "lightgbm" or "letor".
        baseline: The run that the others are compared with. The default is the first.
        test: "paired", "randomisation" or "unpaired".
        seed: Fixes the randomisation test, and the random lists that ILD is set beside.
        threads: The most threads to use.

    >>> import polars as pl
    >>> truth = pl.DataFrame({"query": ["a", "b"], "item": [1, 2], "grade": [1, 1]})
    >>> run = pl.DataFrame({"query": ["a", "b", "b"], "item": [1, 1, 2], "rank": [1, 1, 2]})
    >>> evaluate(truth, run, ["rr@10", "p@1"])
    run  rr@10                      p@1
    ---  -------------------------  -------------------------
    run  0.7500 (0.0000 to 1.0000)  0.5000 (0.0000 to 1.0000)
    (95% interval over queries.)
    """
    parsed = parse_measures(measures)
    check_request(parsed, convention, test, truth=truth, items=items, history=history)
    rules = convention_named(convention)
    named = {name: as_run(run) for name, run in named_runs(runs).items()}
    baseline = next(iter(named)) if baseline is None else str(baseline)
    require_choice("baseline run", baseline, named)
    truth = None if truth is None else as_truth(truth)
    evidence = Evidence(
        None if truth is None else as_judgments(truth),
        None if items is None else as_items(items),
        None if history is None else as_interactions(history),
        threads,
    )
    named = {name: in_order_of(rules, run, evidence.truth) for name, run in named.items()}
    groups = None if segments is None else as_segments(segments)
    if evidence.truth is None:
        queries = Ids.of(concat_ids([run.queries.values for run in named.values()]))
    else:
        queries = evidence.truth.queries
    log = truth if isinstance(truth, ClickLog) else None
    judge = Judge(parsed, queries, evidence, convention, seed, log)
    results = {name: judge.measure(name, run) for name, run in named.items()}
    fate = "left out" if rules.listed_queries_only else "scored 0 for accuracy"
    reasons = "that nobody judged, left out", f"judged but with no list, {fate}"
    remarks = [
        f"{name}: {counted(count, 'query')} {reason}."
        for name, result in results.items()
        for count, reason in zip((result.unjudged, result.unlisted), reasons, strict=True)
        if count
    ]
    whole = Comparison(queries, parsed, results, baseline, test, seed, remarks)
    whole = judge.with_clicks(whole, named)
    if groups is None:
        return whole

    groups, remarks = covering(groups, queries)
    parts = {EVERY_QUERY: whole}
    for segment, group in groups.items():
        rows = queries.find(group)
        own = {name: judge.measure_group(run, results[name], group) for name, run in named.items()}
        part = replace(whole, queries=queries.take(rows[rows >= 0]), runs=own, remarks=[])
        parts[segment] = judge.with_clicks(part, named)
    fields: dict[str, Any] = vars(whole) | {"remarks": whole.remarks + remarks}
    return SegmentedComparison(**fields, segments=parts)


def check_request(
    measures: list[Measure], convention: str, test: str, *, truth: Any, items: Any, history: Any
) -> None:
    """Refuse an unknown name, or a measure whose input is None, before any file is read."""
    convention_named(convention)
    require_choice("test", test, TESTS)
    for measure in measures:
        measure.require_inputs(truth=truth, items=items, history=history)


def named_runs(runs: Any) -> dict[str, Any]:
    """Return runs by name, from one run, a list or a dict.

    >>> list(named_runs([None, None]))
    ['run1', 'run2']
    """
    if isinstance(runs, list | tuple):
        runs = {f"run{number}": run for number, run in enumerate(runs, 1)}
    if not isinstance(runs, Mapping):
        return {"run": runs}
    if not runs:
        raise SettingError("Give at least one run to evaluate.")
    return {str(name): run for name, run in runs.items()}
