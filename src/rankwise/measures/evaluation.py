"""Measuring runs against the truth and against each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError, require_choice, warn
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles, Frame, Mask
from rankwise.data.coerce import as_interactions, as_items, as_judgments, as_run
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.accuracy import per_query
from rankwise.measures.catalogue import coverage, exposure, gini, novelty, random_run
from rankwise.measures.comparison import Comparison, Measured
from rankwise.measures.conventions import convention_named, in_order_of
from rankwise.measures.distance import eild, epd
from rankwise.measures.measure import DISTANCE, Measure, MeasuresLike, parse_measures
from rankwise.measures.significance import LEVEL_TOLERANCE, TESTS

_RANDOM_LISTS = 2000
_RANDOM_PAIRS = 20_000_000  # fewer random lists are drawn where they are long


def evaluate(
    truth: Judgments | Interactions | Frame | None,
    runs: Run | Mapping[str, Run | Frame] | Frame,
    measures: MeasuresLike,
    *,
    items: Items | Frame | None = None,
    history: Interactions | Frame | None = None,
    convention: str = "default",
    baseline: str | None = None,
    test: str = "paired",
    seed: int = 0,
    threads: int | None = None,
) -> Comparison:
    """Measure one run, or several by name, on the judged queries.

    With `truth=None`, measures that need no judgments are taken over every list. Distances come
    from `items`, and EPD and novelty need the users' `history`. Differences are from `baseline`,
    or else the first run, and `test` is "paired", "randomisation" or "unpaired".

    >>> import polars as pl
    >>> truth = pl.DataFrame({"query": ["a", "b"], "item": [1, 2], "grade": [1, 1]})
    >>> run = pl.DataFrame({"query": ["a", "b", "b"], "item": [1, 1, 2], "rank": [1, 1, 2]})
    >>> evaluate(truth, run, ["rr@10", "p@1"])
    run  rr@10   p@1
    ---  ------  ------
    run  0.7500  0.5000
    """
    parsed = parse_measures(measures)
    check_request(parsed, convention, test, truth=truth, items=items, history=history)
    rules = convention_named(convention)
    named = {name: in_order_of(rules, as_run(run)) for name, run in _named(runs).items()}
    baseline = next(iter(named)) if baseline is None else str(baseline)
    require_choice("baseline run", baseline, named)
    judge = _Judge(
        None if truth is None else as_judgments(truth),
        None if items is None else as_items(items),
        None if history is None else as_interactions(history),
        convention,
        seed,
        threads,
    )
    if judge.truth is None:
        queries = Ids.of(concat_ids([run.queries.values for run in named.values()]))
    else:
        queries = judge.truth.queries
    results = {name: judge.measure(name, run, parsed, queries) for name, run in named.items()}
    remarks = [
        remark
        for name, result in results.items()
        for remark in _remarks(name, result, rules.listed_queries_only)
    ]
    return Comparison(queries, parsed, results, baseline, test, seed, remarks)


def check_request(
    measures: list[Measure], convention: str, test: str, *, truth: Any, items: Any, history: Any
) -> None:
    """Refuse an unknown name, or a measure whose input is None, before any file is read."""
    convention_named(convention)
    require_choice("test", test, TESTS)
    for measure in measures:
        if truth is None and measure.needs_truth:
            raise SettingError(f"{measure} needs the truth: judgments or held-out interactions.")
        if items is None and measure.name in DISTANCE:
            raise SettingError(f"{measure} needs items' tags or vectors. Give them with --items.")
        if history is None and measure.name in ("epd", "novelty"):
            raise SettingError(f"{measure} needs the training likes. Give them with --history.")
        if items is None and history is None and measure.is_whole_run:
            raise SettingError(f"{measure} needs the catalogue. Give --items or --history.")


def _named(runs: Any) -> dict[str, Any]:
    if isinstance(runs, list | tuple):
        runs = {f"run{number}": run for number, run in enumerate(runs, 1)}
    if not isinstance(runs, Mapping):
        return {"run": runs}
    if not runs:
        raise SettingError("Give at least one run to evaluate.")
    return {str(name): run for name, run in runs.items()}


def _remarks(name: str, result: Measured, listed_only: bool) -> list[str]:
    fate = "left out" if listed_only else "scored 0 for accuracy"
    counts = {
        "that nobody judged, left out": result.unjudged,
        f"judged but with no list, {fate}": result.unlisted,
    }
    return [
        f"{name}: {count:,} {'query' if count == 1 else 'queries'} {what}."
        for what, count in counts.items()
        if count
    ]


@dataclass
class _Judge:
    """All that the runs are measured against."""

    truth: Judgments | None
    items: Items | None
    history: Interactions | None
    convention: str
    seed: int
    threads: int | None
    _random: dict[tuple[int, bool], Doubles] = field(default_factory=dict)

    def measure(self, name: str, run: Run, measures: list[Measure], queries: Ids) -> Measured:
        row = queries.find(run.queries)
        listed = run.lengths > 0
        counted = listed & (row >= 0)
        self._check_overlap(name, run, measures, bool(counted.any()))
        values = np.full((len(queries), len(measures)), np.nan)
        accuracy = [column for column, measure in enumerate(measures) if measure.is_accuracy]
        if accuracy and self.truth is not None:
            if not convention_named(self.convention).listed_queries_only:
                values[:, accuracy] = 0
            wanted = [measures[column] for column in accuracy]
            found = per_query(wanted, run, self.truth, self.convention, threads=self.threads)
            values[row[counted, None], accuracy] = found[counted]

        if len(accuracy) < len(measures) and not counted.all():
            run = run.take(np.flatnonzero(counted))
        means, scaled = np.full((2, len(measures)), np.nan)
        counts = [int(counted.sum())] * len(measures)
        for column, measure in enumerate(measures):
            if not measure.is_accuracy:
                top = run if measure.cutoff is None else run.top(measure.cutoff)
                if measure.is_whole_run:
                    means[column] = self._of_catalogue(measure, top)
                    continue
                values[row[counted], column] = self._of_lists(measure, top)
            present = values[~np.isnan(values[:, column]), column]
            counts[column] = len(present)
            if not len(present):
                warn(f"No list of {name} has a value for {measure}. {_WHY_NONE[measure.name]}")
                continue
            means[column] = present.mean()
            if measure.name in ("ild", "eild") and not measure.relevant_only:
                scaled[column] = self._from_random(measure, int(top.lengths.max()), means[column])
        unlisted = 0 if self.truth is None else len(queries) - int(counted.sum())
        return Measured(values, means, counts, scaled, int(np.sum(listed & (row < 0))), unlisted)

    def _of_lists(self, measure: Measure, run: Run) -> Doubles:
        if measure.name == "novelty":
            assert self.history is not None
            return novelty(run, self.history)
        assert self.items is not None
        options: dict[str, Any] = {"discounted": measure.discounted, "threads": self.threads}
        if measure.relevant_only and self.truth is not None:
            options["relevant"] = _relevant(run, self.truth, measure.rel)
        if measure.name == "epd":
            assert self.history is not None
            return epd(run, self.items, self.history, **options)
        return eild(run, self.items, **options)

    def _of_catalogue(self, measure: Measure, run: Run) -> float:
        if self.items is not None:
            counts = exposure(run, self.items.ids)
        else:
            assert self.history is not None
            counts = exposure(run, self.history.items)
        return coverage(counts) if measure.name == "coverage" else gini(counts)

    def _from_random(self, measure: Measure, length: int, mean: float) -> float:
        """Standardise a mean by the values of random lists of tagged items."""
        assert self.items is not None
        key = length, measure.discounted
        if key not in self._random:
            count = int(np.clip(_RANDOM_PAIRS // length**2, 20, _RANDOM_LISTS))
            tagged = self.items.ids.take(np.flatnonzero(self.items.tagged))
            catalogue = Ids.encode(tagged, sort=True)[0]
            lists = random_run(Ids.of(np.arange(count)), catalogue, length, self.seed)
            self._random[key] = self._of_lists(measure, lists)
        random = self._random[key]
        spread = random.std(ddof=1)
        return float((mean - random.mean()) / spread) if spread > LEVEL_TOLERANCE else np.nan

    def _check_overlap(self, name: str, run: Run, measures: list[Measure], shared: bool) -> None:
        """Ids that never match usually mean the wrong file or the wrong column."""
        truth = self.truth
        if truth is not None and not shared:
            problem = _no_overlap(name, "the truth", "query", run.queries, truth.queries)
            if convention_named(self.convention).listed_queries_only:
                raise InputError(problem)
            warn(problem)
        known = {"the truth": truth.items} if truth is not None and shared else {}
        if self.items is not None and not all(measure.is_accuracy for measure in measures):
            known["the items table"] = self.items.ids
        if self.history is not None and not all(measure.is_accuracy for measure in measures):
            known["the history"] = self.history.items
        for what, ids in known.items():
            if not (run.items.find(ids) >= 0).any():
                warn(_no_overlap(name, what, "item", run.items, ids))


_WHY_NONE = {
    "ild": "It needs two tagged items in a list.",
    "eild": "It needs two tagged items in a list.",
    "epd": "It needs a tagged item in a list, and one in that user's history.",
    "novelty": "It needs a list that is not empty.",
} | dict.fromkeys(["ndcg", "p", "recall", "rr", "err", "map"], "It needs a judged query.")


def _no_overlap(name: str, other: str, role: str, ours: Ids, theirs: Ids) -> str:
    examples = [", ".join(map(repr, ids.text.head(3))) or "none" for ids in (ours, theirs)]
    return (
        f"The run {name} and {other} share no {role}: the run has {examples[0]}, and {other} has "
        f"{examples[1]}. Check the files, and which columns hold the ids."
    )


def _relevant(run: Run, truth: Judgments, rel: float) -> Mask:
    """Mark the run's entries that have a grade of `rel` or more."""
    query = run.queries.find(truth.queries)[row_of_each(truth.offsets)].astype(np.int64)
    item = run.items.find(truth.items)[truth.item]
    wanted = (query * len(run.items) + item)[(truth.grade >= rel) & (query >= 0) & (item >= 0)]
    return np.isin(row_of_each(run.offsets).astype(np.int64) * len(run.items) + run.item, wanted)
