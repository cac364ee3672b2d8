"""The task of a search ranker: ordering the documents of queries that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rankwise.core.types import Array, Codes
from rankwise.data.search.documents import Documents
from rankwise.data.splits import fold_of_each
from rankwise.tasks.folds import Fold

QueryFold: TypeAlias = Fold[Documents, Documents]


@dataclass(frozen=True)
class JudgedQueries:
    """Deals the queries into `count` folds, so that each is asked once.

    >>> rows = {"query": [1, 2, 3, 4], "grade": [1, 0, 2, 1], "bm25": [9, 8, 7, 6]}
    >>> folds = JudgedQueries(2).folds(Documents.from_frame(rows))
    >>> [(len(fold.known), len(fold.asked)) for fold in folds]
    [(2, 2), (2, 2)]
    """

    count: int = 5
    seed: int = 0

    def fold_of_each(self, group: Array) -> Codes:
        """Return each query's fold. Queries of one `group`, such as copies, share a fold."""
        groups, member = np.unique(group, return_inverse=True)
        return fold_of_each(len(groups), self.count, self.seed)[member]

    def balanced_fold_of_each(self, group: Array, score: Array) -> Codes:
        """Like `fold_of_each`, but each fold gets its share of high and low scores.

        Otherwise a fold that is easy by chance is forecast by a model of the hard rest, which on a
        hundred queries takes 0.02 off the τ of the folds pooled.
        """
        member = np.unique(group, return_inverse=True)[1]
        level = np.bincount(member, score) / np.bincount(member)
        rng = np.random.default_rng(self.seed)
        rounds = np.tile(np.arange(self.count), (len(level) // self.count + 1, 1))
        dealt = rng.permuted(rounds, axis=1).ravel()[: len(level)]
        fold = np.empty(len(level), np.int32)
        fold[np.lexsort((rng.random(len(level)), level))] = dealt
        return fold[member]

    def folds(self, documents: Documents, group: Array | None = None) -> Iterator[QueryFold]:
        """Yield each fold that leaves queries on both sides."""
        fold = self.fold_of_each(np.arange(len(documents)) if group is None else group)
        for number in range(self.count):
            if 0 < (fold == number).sum() < len(fold):
                held = documents.take(np.flatnonzero(fold == number))
                known = documents.take(np.flatnonzero(fold != number))
                yield Fold(known, held, held.to_judgments())
