"""Measuring one run on the queries that count, and summing up any group of them."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import take_rows
from rankwise.core.types import Doubles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog
from rankwise.measures.accuracy import per_query
from rankwise.measures.catalogue import random_run
from rankwise.measures.click_gains import ClickGains, reads_gains
from rankwise.measures.comparison import Comparison, Measured
from rankwise.measures.conventions import convention_named
from rankwise.measures.measure import Measure
from rankwise.measures.record import Evidence, Need
from rankwise.measures.significance import LEVEL_TOLERANCE, Doubts

_RANDOM_LISTS = 2000
_RANDOM_PAIRS = 20_000_000  # fewer random lists are drawn where they are long


@dataclass
class Judge:
    """The measures, and all that runs are measured against. `queries` are those that count.

    `log` is the click log behind the truth, if it was given. Expected clicks need its looks.
    """

    measures: list[Measure]
    queries: Ids
    evidence: Evidence
    convention: str
    seed: int
    log: ClickLog | None
    _random: dict[tuple[int, Measure], Doubles] = field(default_factory=dict)

    def measure(self, name: str, run: Run) -> Measured:
        """Measure a run on every query that counts. Warnings call it by `name`."""
        row = self.queries.find(run.queries)
        counted = (run.lengths > 0) & (row >= 0)
        self._check_overlap(name, run, bool(counted.any()))
        values = np.full((len(self.queries), len(self.measures)), np.nan)
        accuracy = [column for column, measure in enumerate(self.measures) if measure.is_accuracy]
        truth, threads = self.evidence.truth, self.evidence.threads
        if accuracy and truth is not None:
            wanted = [self.measures[column] for column in accuracy]
            if not convention_named(self.convention).listed_queries_only:
                values[:, accuracy] = [np.nan if each.lower_is_better else 0 for each in wanted]
            found = per_query(wanted, run, truth, self.convention, threads=threads)
            values[row[counted, None], accuracy] = found[counted]

        lists = run
        if len(accuracy) < len(self.measures) and not counted.all():
            lists = run.take(np.flatnonzero(counted))
        for column, measure in enumerate(self.measures):
            if measure.record.is_whole_run:
                continue
            if not measure.is_accuracy:
                values[row[counted], column] = measure.of_run(lists, self.evidence)
            if np.isnan(values[:, column]).all():
                warn(f"No list of {name} has a value for {measure}. {measure.record.no_value}")
        unjudged = int(np.sum((run.lengths > 0) & (row < 0)))
        return self._summary(lists, int(counted.sum()), values, unjudged, self._doubts(run))

    def measure_group(self, run: Run, whole: Measured, group: Ids) -> Measured:
        """Sum up some queries of a run that has been measured. They need not all count."""
        row, run_row = self.queries.find(group), run.queries.find(group)
        listed = np.append(run.lengths, 0)[run_row] > 0
        lists = run.take(run_row[listed & (row >= 0)])
        unjudged = int(np.sum(listed & (row < 0)))
        doubts = {column: each.take(row[row >= 0]) for column, each in whole.doubts.items()}
        return self._summary(lists, len(lists), whole.values[row[row >= 0]], unjudged, doubts)

    def with_clicks(self, comparison: Comparison, runs: dict[str, Run]) -> Comparison:
        """Add the share of each run's places that a log never showed, and its expected clicks."""
        truth, queries = self.evidence.truth, comparison.queries
        if truth is None or truth.clicks is None:
            return comparison
        rows, remarks = [], list(comparison.remarks)
        for name, run in runs.items():
            row = queries.find(run.queries)
            own = np.flatnonzero(row >= 0)
            gains = ClickGains.of(run.take(own), truth)
            for measure in self.measures:
                counted = gains.counted(measure)
                unshown = gains.unshown[counted].mean() if counted.any() else np.nan
                rows.append({"unshown": unshown})
                remark = f"{name}, {measure}: the log never showed {unshown:.1%} of its places."
                if self.log is not None:
                    mean, low, high = gains.earned(measure.cutoff, self.log, queries, row[own])
                    rows[-1] |= {"clicks": mean, "clicks_low": low, "clicks_high": high}
                    remark += f" It would earn {mean:.3g} clicks a search"
                    remark += f" ({low:.3g} to {high:.3g})."
                remarks.append(remark)
        return replace(comparison, estimates=pl.DataFrame(rows), remarks=remarks)

    def _doubts(self, run: Run) -> dict[int, Doubts]:
        truth = self.evidence.truth
        if truth is None or truth.clicks is None:
            return {}
        offsets, at = take_rows(run.offsets, run.queries.find(self.queries))
        lists = Run(self.queries, run.items, offsets, run.item[at], run.score[at])
        gains = ClickGains.of(lists, truth)
        return {
            column: gains.doubts(measure, convention_named(self.convention))
            for column, measure in enumerate(self.measures)
            if reads_gains(measure)
        }

    def _summary(
        self, lists: Run, listed: int, values: Doubles, unjudged: int, doubts: dict[int, Doubts]
    ) -> Measured:
        means, scaled = np.full((2, len(self.measures)), np.nan)
        counts = [listed] * len(self.measures)
        for column, measure in enumerate(self.measures):
            if measure.record.is_whole_run:
                means[column] = measure.of_run(lists, self.evidence)
                continue
            present = values[~np.isnan(values[:, column]), column]
            counts[column] = len(present)
            if len(present):
                means[column] = present.mean()
                if measure.record.compares_pairs and Need.TRUTH not in measure.needs:
                    longest = int(lists.lengths.max())
                    length = min(longest, measure.cutoff or longest)
                    scaled[column] = self._from_random(measure, length, means[column])
        unlisted = 0 if self.evidence.truth is None else len(values) - listed
        return Measured(values, means, counts, scaled, unjudged, unlisted, doubts)

    def _from_random(self, measure: Measure, length: int, mean: float) -> float:
        """Standardise a mean by the values of random lists of tagged items."""
        items = self.evidence.items
        assert isinstance(items, Items)
        key = length, replace(measure, cutoff=None)
        if key not in self._random:
            count = int(np.clip(_RANDOM_PAIRS // length**2, 20, _RANDOM_LISTS))
            catalogue = Ids.encode(items.ids.take(np.flatnonzero(items.tagged)), sort=True)[0]
            lists = random_run(Ids.of(np.arange(count)), catalogue, length, self.seed)
            self._random[key] = measure.of_run(lists, self.evidence)
        random = self._random[key]
        spread = random.std(ddof=1)
        return float((mean - random.mean()) / spread) if spread > LEVEL_TOLERANCE else np.nan

    def _check_overlap(self, name: str, run: Run, shared: bool) -> None:
        """Ids that never match usually mean the wrong file or the wrong column."""
        truth, items, history = self.evidence.truth, self.evidence.items, self.evidence.history
        if truth is not None and not shared:
            problem = _no_overlap(name, "the truth", "query", run.queries, truth.queries)
            if run.lengths.any() or convention_named(self.convention).listed_queries_only:
                raise InputError(problem)
            warn(problem)
        known = {"the truth": truth.items} if truth is not None and shared else {}
        if any(need is not Need.TRUTH for measure in self.measures for need in measure.needs):
            if isinstance(items, Items):
                known["the items table"] = items.ids
            if history is not None:
                known["the history"] = history.items
        for what, ids in known.items():
            if not (run.items.find(ids) >= 0).any():
                problem = _no_overlap(name, what, "item", run.items, ids)
                # Every item would seem novel, or have a stand-in. Otherwise 0 or no value is right.
                by_clicks = what == "the truth" and truth is not None and truth.clicks is not None
                if by_clicks or what == "the history":
                    raise InputError(problem)
                warn(problem)


def _no_overlap(name: str, other: str, role: str, ours: Ids, theirs: Ids) -> str:
    examples = [", ".join(map(repr, ids.text.head(3))) or "none" for ids in (ours, theirs)]
    return (
        f"The run {name} and {other} share no {role}: the run has {examples[0]}, and {other} has "
        f"{examples[1]}. Check the files, and which columns hold the ids."
    )
