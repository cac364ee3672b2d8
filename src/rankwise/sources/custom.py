"""A scorer that was written outside the package, in the same shell as the others."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Array, Codes, Doubles, Offsets, PathLike, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer, Scorer
from rankwise.pipeline.vectors import VectorScorer
from rankwise.sources.scorer_model import ScorerModel
from rankwise.tasks.training import TrainingSet

_LARGEST = np.finfo(np.float32).max


class CustomRecommender(ScorerModel, kind="custom"):
    """Gives a `Scorer` of your own all that the built-in models have, but a model file.

    Each fit trains a deep copy of the scorer, so the one that you give never changes.

    >>> class Rarest:
    ...     def fit(self, histories, items):
    ...         self.likes = histories.popularity
    ...     def score(self, histories, items):
    ...         return np.tile(1 / self.likes[items], (len(histories), 1))
    >>> log = {"user": [1, 2, 2, 3], "item": ["a", "b", "c", "b"]}
    >>> CustomRecommender(Rarest()).fit(log).rank()[1]
    ['c', 'b']
    """

    scorer: Any = field(kw_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.scorer, type) or not isinstance(self.scorer, Scorer):
            raise SettingError(
                "A scorer is an object with fit(histories, items) and score(histories, items), "
                f"which {self.scorer!r} is not."
            )

    @property
    def uses_time(self) -> bool:
        return bool(getattr(self.scorer, "uses_time", False))

    def train_scorer(self, training: TrainingSet) -> FittedScorer:
        scorer = copy.deepcopy(self.scorer)
        scorer.fit(training.histories, training.items)
        has_vectors = hasattr(scorer, "item_vectors") and hasattr(scorer, "user_vectors")
        return (CustomVectors if has_vectors else CustomScores)(training.histories.items, scorer)

    def save(self, path: PathLike) -> None:
        raise SettingError(
            "A model file holds no code, so it cannot hold your scorer. If it has vectors, export "
            "those, and train --model vectors:DIR."
        )


@dataclass(frozen=True, eq=False)
class CustomScores(FittedScorer):
    """Calls the scorer on one thread, since it may not be safe on more."""

    scorer: Scorer

    def score_all(self, histories: Histories) -> Singles:
        return self._score(histories, np.arange(len(self.catalogue), dtype=np.int32))

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        scores, user = np.empty(len(item)), row_of_each(offsets)
        for rows in histories.blocks(self._users_at_once) if len(item) else []:
            own = slice(offsets[rows[0]], offsets[rows[-1] + 1])
            wanted, column = np.unique(item[own], return_inverse=True)
            scores[own] = self._score(histories.take(rows), wanted)[user[own] - rows[0], column]
        return scores

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        return super().top(histories, n, exclusions, 1)

    def _score(self, histories: Histories, items: Codes) -> Singles:
        scores = _shaped(self.scorer.score(histories, items), "score", len(histories), len(items))
        return np.where(np.isneginf(scores), np.nan, scores.clip(max=_LARGEST))


@dataclass(frozen=True, eq=False)
class CustomVectors(VectorScorer):
    scorer: Any

    def item_vectors(self) -> Singles:
        return _vectors(self.scorer.item_vectors(), "item_vectors", len(self.catalogue), None)

    def user_vectors(self, histories: Histories, threads: int | None = None) -> Singles:
        width = self.index.vectors.shape[1]
        if not len(histories):
            return np.zeros((0, width), np.float32)
        return _vectors(self.scorer.user_vectors(histories), "user_vectors", len(histories), width)


def _shaped(given: Array, method: str, rows: int, columns: int | None) -> Singles:
    values = np.array(given, np.float32, order="C")
    if values.ndim != 2 or len(values) != rows or columns not in (None, values.shape[1]):
        wanted = f"({rows}, {'factors' if columns is None else columns})"
        raise InputError(f"The scorer's {method} gave the shape {values.shape}, not {wanted}.")
    return values


def _vectors(given: Array, method: str, rows: int, columns: int | None) -> Singles:
    vectors = _shaped(given, method, rows, columns)
    if not np.isfinite(vectors).all():
        raise InputError(f"The scorer's {method} gave NaN or infinity.")
    return vectors
