"""The task of a search ranker: ordering the documents of queries that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rankwise.core.types import Array, Codes, Mask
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

    def folds(self, documents: Documents, group: Array | None = None) -> Iterator[QueryFold]:
        """Yield each fold that leaves queries on both sides."""
        fold = self.fold_of_each(np.arange(len(documents)) if group is None else group)
        for number in range(self.count):
            if 0 < (fold == number).sum() < len(fold):
                yield _asking(documents, fold == number)


def _asking(documents: Documents, asked: Mask) -> QueryFold:
    held = documents.take(np.flatnonzero(asked))
    return Fold(documents.take(np.flatnonzero(~asked)), held, held.to_judgments())
