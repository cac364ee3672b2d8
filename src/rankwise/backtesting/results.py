"""Judging each window's lists, and pooling the windows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankwise.backtesting.plan import Plan
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Doubles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.run import Run
from rankwise.measures.accuracy import per_query
from rankwise.measures.catalogue import coverage, exposure
from rankwise.measures.diversity import per_list
from rankwise.measures.significance import mean_by_user
from rankwise.tasks.outer import ALL, OuterFold

POOLED = "all"
LISTED_REPEATS, LISTED_NEW_ITEMS = "listed repeats", "listed new items"

_TEXT = ["window", "start", "end", "model", "group", "measure"]
_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(_TEXT, pl.String),
    **dict.fromkeys(["value", "low", "high"], pl.Float64),
    "baseline": pl.String,
    **dict.fromkeys(["difference", "difference_low", "difference_high"], pl.Float64),
    **dict.fromkeys(["lists", "likes"], pl.Int64),
    "share": pl.Float64,
}


class _Sample(NamedTuple):
    """One measure of one group's lists in one window."""

    window: str
    user: Codes  # in the whole log
    values: Doubles  # [models, lists]; a measure of the whole run has the same value throughout
    likes: int


class Tally:
    """Collects the windows' measures, one window at a time."""

    def __init__(self, plan: Plan, items: Items | None, threads: int | None) -> None:
        self.plan, self.items, self.threads = plan, items, threads
        self._samples: dict[tuple[str, str], list[_Sample]] = defaultdict(list)
        self._bounds: dict[str, tuple[str | None, str | None]] = {}
        self._likes: dict[str, int] = {}

    def add(self, window: OuterFold, runs: list[Run]) -> None:
        """Judge each model's lists for the window that follows those added so far."""
        label = window.label
        self._bounds[label], self._likes[label] = window.bounds, len(window.likes)
        for group, marked in window.groups().items():
            if not marked.any():
                continue
            truth = window.truth(marked)
            own = [run.take(run.queries.find(truth.queries)) for run in runs]
            found = [per_query(self.plan.measures, run, truth, threads=self.threads) for run in own]
            values = {
                measure.text: np.array([each[:, column] for each in found])
                for column, measure in enumerate(self.plan.measures)
            }
            if group == ALL:
                described = [self._describe(run, window) for run in own]
                values |= {key: np.array([each[key] for each in described]) for key in described[0]}
            user = window.log.users.find(truth.queries)
            for measure, rows in values.items():
                self._samples[group, measure].append(_Sample(label, user, rows, int(marked.sum())))

    def _describe(self, run: Run, window: OuterFold) -> dict[str, Doubles]:
        """Measure what the lists hold, whatever was then liked."""
        n, before = self.plan.n, window.known.likes()
        row, item = row_of_each(run.offsets), before.items.find(run.items)[run.item]
        pairs = pair_keys(before.users.find(run.queries)[row], item)
        had = among(pairs, pair_keys(before.user, before.item))
        lengths = np.where(run.lengths > 0, run.lengths, np.nan)
        catalogue = before.items
        if self.plan.new_items and self.items is not None:
            catalogue = Ids.of(concat_ids([catalogue.values, self.items.ids.values]))
        found = {}
        if self.items is not None and self.items.tagged.any() and n > 1:
            found[f"ild@{n}"] = per_list(f"ild@{n}", run, self.items, threads=self.threads)
        return found | {
            f"coverage@{n}": np.full(len(run), coverage(exposure(run, catalogue))),
            LISTED_REPEATS: np.bincount(row, had, len(run)) / lengths,
            LISTED_NEW_ITEMS: np.bincount(row, item < 0, len(run)) / lengths,
        }

    def to_frame(self) -> pl.DataFrame:
        """Return a row for each window, model, group and measure, with the pooled rows first."""
        bounds = list(self._bounds.values())
        rows = []
        for label, (start, end) in ({POOLED: (bounds[0][0], bounds[-1][1])} | self._bounds).items():
            total = self._likes.get(label, sum(self._likes.values()))
            for (group, measure), samples in self._samples.items():
                chosen = [each for each in samples if label in (POOLED, each.window)]
                likes = sum(each.likes for each in chosen)
                keys = {"window": label, "start": start, "end": end, "group": group}
                sizes = {"likes": likes, "share": likes / total}
                rows += [keys | row | sizes for row in self._estimates(measure, chosen)]
        return pl.DataFrame(rows, _SCHEMA).fill_nan(None)

    def _estimates(self, measure: str, samples: list[_Sample]) -> Iterator[dict[str, Any]]:
        if not samples:
            return
        names, baseline = list(self.plan.models), self.plan.baseline
        user = np.concatenate([each.user for each in samples])
        values = np.hstack([each.values for each in samples])
        if measure == f"coverage@{self.plan.n}":  # no one user's, so it has no interval over them
            user = np.zeros_like(user)
        for name, own in zip(names, values, strict=True):
            row = {"model": name, "lists": len(user)} | mean_by_user(own, user)._asdict()
            if name != baseline:
                change, low, high = mean_by_user(own - values[names.index(baseline)], user)
                row |= {"difference": change, "difference_low": low, "difference_high": high}
            yield row | {"measure": measure, "baseline": baseline}
