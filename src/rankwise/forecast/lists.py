"""What a forecaster sees of a ranked list, and the judged lists that it learns from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of, take_rows
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions, Singles
from rankwise.data.search.documents import Documents
from rankwise.forecast.signals.scores import SCORE_SIGNALS, score_signals
from rankwise.forecast.target import TargetMeasures
from rankwise.tasks import JudgedQueries

FEWEST_QUERIES = 10
_MANY_QUERIES = 1000  # two thirds of these teach a copy nearly as much as four fifths

_LARGEST_SCORE = 1e30
_NO_FEATURES = np.zeros((1, 0), np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class RankedLists:
    """Ranked lists as arrays, none empty, with no trace of their ids or grades.

    `signals` describe each whole list. Entry e has the features `values[rows[e]]`, or none if
    that row is -1. The matrix is shared with the documents, and has no columns if there are none.

    >>> lists = RankedLists.of(np.array([0, 2, 3]), np.array([0.9, 0.4, 0.7]))
    >>> lists.signal("top score").tolist()
    [0.9, 0.7]
    """

    offsets: Offsets
    score: Doubles
    signals: Doubles
    signal_names: list[str]
    rows: Positions
    values: Singles
    feature_names: list[str] = field(default_factory=list)

    @staticmethod
    def of(offsets: Offsets, score: Doubles) -> "RankedLists":
        """Describe lists by their scores."""
        score = np.minimum(np.maximum(score, -_LARGEST_SCORE), _LARGEST_SCORE)
        signals, rows = score_signals(score, offsets), np.zeros(len(score), np.int64)
        return RankedLists(offsets, score, signals, SCORE_SIGNALS, rows, _NO_FEATURES)

    @staticmethod
    def of_signals(signals: Mapping[str, Array]) -> "RankedLists":
        """Return lists that are known only by these signals. Each has one blank entry."""
        columns = np.array(list(signals.values())).T
        offsets, rows = np.arange(len(columns) + 1), np.zeros(len(columns), np.int64)
        return RankedLists(offsets, np.zeros(len(rows)), columns, list(signals), rows, _NO_FEATURES)

    @staticmethod
    def concat(parts: Sequence["RankedLists"]) -> "RankedLists":
        """Join lists that have the same features."""
        if len(parts) == 1:
            return parts[0]
        names = list(dict.fromkeys(name for part in parts for name in part.signal_names))
        parts = [part.with_signals(names) for part in parts]
        matrices = {id(part.values): part.values for part in parts}  # blocks of a run share one
        values = list(matrices.values())
        start = dict(zip(matrices, offsets_of(np.array(list(map(len, values)))), strict=False))
        rows = [np.where(part.rows < 0, -1, part.rows + start[id(part.values)]) for part in parts]
        return replace(
            parts[0],
            offsets=offsets_of(np.concatenate([part.lengths for part in parts])),
            score=np.concatenate([part.score for part in parts]),
            signals=np.concatenate([part.signals for part in parts]),
            rows=np.concatenate(rows),
            values=np.concatenate(values) if values[1:] else values[0],
        )

    def __len__(self) -> int:
        return len(self.signals)

    @property
    def lengths(self) -> Offsets:
        return self.offsets[1:] - self.offsets[:-1]

    def signal(self, name: str) -> Doubles:
        """Return one signal of every list."""
        return self.signals[:, self.signal_names.index(name)]

    def with_more(self, more: Mapping[str, Array]) -> "RankedLists":
        """Add these signals, each with a value for every list."""
        if not more:
            return self
        signals = np.concatenate([self.signals, np.array(list(more.values())).T], axis=1)
        return replace(self, signals=signals, signal_names=[*self.signal_names, *more])

    def with_signals(self, names: list[str]) -> "RankedLists":
        """Keep these signals, in this order. One that the lists lack is NaN."""
        if names == self.signal_names:
            return self
        column = {name: at for at, name in enumerate(self.signal_names)}
        padded = np.concatenate([self.signals, np.full((len(self), 1), np.nan)], axis=1)
        signals = padded.take([column.get(name, -1) for name in names], axis=1)
        return replace(self, signals=signals, signal_names=names)

    def with_features(self, documents: Documents, rows: Positions) -> "RankedLists":
        """Give each entry the features of its row among the documents."""
        names = documents.features.names
        return replace(self, rows=rows, values=documents.values, feature_names=names)

    def without_features(self) -> "RankedLists":
        return replace(self, rows=np.zeros_like(self.rows), values=_NO_FEATURES, feature_names=[])

    def take(self, lists: Array) -> "RankedLists":
        """Return the lists at these positions."""
        offsets, at = take_rows(self.offsets, lists)
        return replace(
            self,
            offsets=offsets,
            score=self.score[at],
            signals=self.signals[lists],
            rows=self.rows[at],
        )

    def span(self, start: int, stop: int) -> "RankedLists":
        """Return the lists from `start` up to `stop`."""
        return self if stop - start == len(self) else self.take(np.arange(start, stop))

    def in_blocks(self, work: Callable[["RankedLists"], Array], size: int = 256) -> Array:
        """Return `work`'s row for each list, from a few lists at a time, so memory stays flat."""
        if len(self) <= size:
            return work(self)
        first = work(self.span(0, size))
        rows = np.empty((len(self), *first.shape[1:]), first.dtype)
        rows[:size] = first
        for start, stop in even_spans(len(self), size)[1:]:
            rows[start:stop] = work(self.span(start, stop))
        return rows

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

    def some_entries(self, count: int = 10_000) -> Positions:
        """Return up to `count` entries, drawn at random but always the same."""
        return np.random.default_rng(0).permutation(len(self.score))[:count]


@dataclass(frozen=True, eq=False, repr=False)
class JudgedLists:
    """Lists with each entry's grade and each list's `target` [lists, measures], from 0 to 1.

    The lists of one query or user share a `group`, and stay on one side of every random split.
    """

    lists: RankedLists
    grade: Doubles
    target: Doubles
    group: Array
    measures: TargetMeasures

    @staticmethod
    def concat(parts: Sequence["JudgedLists"]) -> "JudgedLists":
        return JudgedLists(
            RankedLists.concat([part.lists for part in parts]),
            np.concatenate([part.grade for part in parts]),
            np.concatenate([part.target for part in parts]),
            np.concatenate([part.group for part in parts]),
            parts[0].measures,
        )

    def __len__(self) -> int:
        return len(self.target)

    def take(self, lists: Array) -> "JudgedLists":
        """Return the lists at these positions, or those that a mask marks."""
        lists = np.flatnonzero(lists) if lists.dtype == np.bool_ else lists
        _, at = take_rows(self.lists.offsets, lists)
        target, group = self.target[lists], self.group[lists]
        return JudgedLists(self.lists.take(lists), self.grade[at], target, group, self.measures)

    def folds(self, seed: int, count: int = 5) -> Codes:
        """Deal the groups into folds, each with its share of good and bad lists."""
        return JudgedQueries(count, seed).balanced_fold_of_each(
            self.group, self.target.mean(axis=1)
        )

    def split(self, seed: int) -> tuple["JudgedLists", "JudgedLists"]:
        """Return four fifths of the queries, and the other fifth."""
        held = self.folds(seed) == 0
        return self.take(~held), self.take(held)


def fold_count(queries: int) -> int:
    """Return how many folds cross-validate a model of so many queries or users."""
    return 5 if queries < _MANY_QUERIES else 3


def require_enough(count: int, what: str) -> None:
    """Refuse too few queries or users to learn from."""
    if count < FEWEST_QUERIES:
        raise InputError(
            f"A forecaster learns from at least {FEWEST_QUERIES} {what}, and there are {count}. "
            "Give it more: a useful one needs a few hundred."
        )
