"""What a forecaster sees of a ranked list, and the judged lists that it learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, require_choice
from rankwise.core.ragged import offsets_of, row_of_each, take_rows
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions, Singles
from rankwise.data.documents import Documents
from rankwise.data.ids import concat_ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.splits import fold_of_each
from rankwise.forecast.signals import SCORE_SIGNALS, score_signals
from rankwise.measures.accuracy import of_grades, per_query
from rankwise.measures.conventions import convention_named
from rankwise.measures.measure import ACCURACY, Measure, parse_measures

FEWEST_QUERIES = 10
MANY_QUERIES = 5_000  # from here on, one held-out fifth measures skill well enough

_LARGEST_SCORE = 1e30


@dataclass(frozen=True, eq=False, repr=False)
class Lists:
    """Ranked lists, none empty, with no trace of their grades.

    `signals` describe each whole list. Entry e has the features `values[rows[e]]`, or none if
    that row is -1. The matrix is shared with the documents, and has no columns if there are none.
    """

    queries: pl.Series
    offsets: Offsets
    score: Doubles
    signals: Doubles
    signal_names: list[str]
    rows: Positions
    values: Singles
    feature_names: list[str] = field(default_factory=list)

    @staticmethod
    def of(run: Run, context: Mapping[str, Array] | None = None) -> "Lists":
        """Describe a run with no empty list by its scores, and by more signals if given."""
        score = np.clip(run.score, -_LARGEST_SCORE, _LARGEST_SCORE)
        more = context or {}
        signals = np.column_stack([score_signals(score, run.offsets), *more.values()])
        rows, values = np.zeros(len(score), np.int64), np.zeros((1, 0), np.float32)
        names = [*SCORE_SIGNALS, *more]
        return Lists(run.queries.values, run.offsets, score, signals, names, rows, values)

    @staticmethod
    def concat(parts: Sequence["Lists"]) -> "Lists":
        if len(parts) == 1:
            return parts[0]
        starts = offsets_of(np.array([len(part.values) for part in parts]))
        return replace(
            parts[0],
            queries=concat_ids([part.queries for part in parts]),
            offsets=offsets_of(np.concatenate([part.lengths for part in parts])),
            score=np.concatenate([part.score for part in parts]),
            signals=np.concatenate([part.signals for part in parts]),
            rows=np.concatenate([p.rows + start for p, start in zip(parts, starts, strict=False)]),
            values=np.concatenate([part.values for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.queries)

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.offsets)

    def with_features(self, documents: Documents, rows: Positions) -> "Lists":
        names = documents.features.names
        return replace(self, rows=rows, values=documents.values, feature_names=names)

    def take(self, lists: Array) -> "Lists":
        offsets, at = take_rows(self.offsets, lists)
        return replace(
            self,
            queries=self.queries.gather(lists),
            offsets=offsets,
            score=self.score[at],
            signals=self.signals[lists],
            rows=self.rows[at],
        )

    def features_of(self, entries: Array) -> Singles:
        """Return the features of these entries, with NaN for an entry that has none."""
        rows = self.rows[entries]
        features: Singles = self.values[rows]
        features[rows < 0] = np.nan
        return features

    def top(self, lists: Array, depth: int) -> tuple[Positions, Mask]:
        """Return the first entries of these lists, [lists, depth], and which are not padding."""
        starts, place = self.offsets[lists, None], np.arange(depth)
        listed = starts + place < self.offsets[lists + 1, None]
        return starts + place * listed, listed

    def inputs(self, entries: Array) -> Singles:
        """Return what the thesis's models read: features, or else the score and list signals."""
        if self.feature_names:
            return self.features_of(entries)
        signals = self.signals[np.searchsorted(self.offsets, entries, side="right") - 1]
        return np.concatenate([self.score[entries, None], signals], axis=-1, dtype=np.float32)

    def some_entries(self, count: int = 10_000) -> Positions:
        """Return up to `count` entries, drawn at random but always the same."""
        return np.random.default_rng(0).permutation(len(self.score))[:count]


@dataclass(frozen=True)
class Aim(Stored, kind="forecast-aim"):
    """What is forecast. `top` is the highest grade in training, which ERR keeps as its own."""

    measures: list[str]
    convention: str
    top: float

    @property
    def parsed(self) -> list[Measure]:
        parsed = [Measure.parse(text) for text in self.measures]
        return [replace(m, top=m.top or self.top) if m.name == "err" else m for m in parsed]

    def of_run(self, run: Run, truth: Judgments, threads: int | None = None) -> Doubles:
        return per_query(self.parsed, run, truth, self.convention, threads=threads)

    def of_grades(self, grades: Array, offsets: Offsets) -> Doubles:
        rules = self.convention
        return of_grades(self.parsed, grades, offsets, convention=rules, top=self.top, threads=1)

    def verify(self) -> None:
        convention_named(self.convention)
        require(self.top > 0, "the top grade is not above 0")
        require(self.measures and all(m.is_accuracy for m in self.parsed), "a measure is wrong")


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    """Lists with each entry's grade and each list's measures, `target` [lists, measures].

    The lists of one query or user share a `group`, and stay on one side of every split.
    """

    lists: Lists
    grade: Doubles
    target: Doubles
    group: Array
    aim: Aim

    @staticmethod
    def concat(parts: Sequence["Examples"]) -> "Examples":
        return Examples(
            Lists.concat([part.lists for part in parts]),
            np.concatenate([part.grade for part in parts]),
            np.concatenate([part.target for part in parts]),
            np.concatenate([part.group for part in parts]),
            parts[0].aim,
        )

    def __len__(self) -> int:
        return len(self.target)

    def take(self, lists: Array) -> "Examples":
        """Return the lists at these positions, or those that a mask marks."""
        lists = np.flatnonzero(lists) if lists.dtype == np.bool_ else lists
        _, at = take_rows(self.lists.offsets, lists)
        chosen = self.lists.take(lists)
        return Examples(chosen, self.grade[at], self.target[lists], self.group[lists], self.aim)

    def without_features(self) -> "Examples":
        rows, values = np.zeros_like(self.lists.rows), np.zeros((1, 0), np.float32)
        return replace(self, lists=replace(self.lists, rows=rows, values=values, feature_names=[]))

    def folds(self, seed: int) -> Codes:
        return folds_of(self.group, 5, seed)

    def split(self, seed: int) -> tuple["Examples", "Examples"]:
        """Return four fifths of the queries, and the other fifth."""
        held = self.folds(seed) == 0
        return self.take(~held), self.take(held)


def measure_texts(measures: Sequence[str] | str) -> list[str]:
    """Return the measures as they were asked for, if each can be forecast."""
    parsed = parse_measures(measures)
    for measure in parsed:
        require_choice("measure to forecast", measure.name, ACCURACY)
    return [measure.text for measure in parsed]


def folds_of(group: Array, folds: int, seed: int) -> Codes:
    """Deal whole groups into folds at random."""
    distinct, code = np.unique(group, return_inverse=True)
    return fold_of_each(len(distinct), folds, seed)[code]


def require_enough(count: int, what: str) -> None:
    if count < FEWEST_QUERIES:
        raise InputError(
            f"A forecaster learns from at least {FEWEST_QUERIES} {what}, and there are {count}. "
            "Give it more: a useful one needs a few hundred."
        )


def without_empty(run: Run) -> Run:
    return run if run.lengths.all() else run.take(np.flatnonzero(run.lengths))


def find_entries(run: Run, table: Documents | Judgments) -> Positions:
    """Return the row of the table that has each entry's query and item, or -1."""
    query = table.queries.find(run.queries).astype(np.int64)[row_of_each(run.offsets)]
    item = table.items.find(run.items)[run.item]
    keys = row_of_each(table.offsets).astype(np.int64) * len(table.items) + table.item
    if not len(keys):
        return np.full(len(item), -1)
    wanted, order = query * len(table.items) + item, np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where((query >= 0) & (item >= 0) & (keys[found] == wanted), found, -1)


def grades_of(run: Run, truth: Judgments) -> Doubles:
    """Return each entry's grade, 0 where nobody judged it."""
    return np.asarray(np.r_[truth.grade, 0.0][find_entries(run, truth)])
