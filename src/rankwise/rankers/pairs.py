"""Pairs of documents with different grades, counted and drawn without being listed."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Positions
from rankwise.data.documents import Documents


class Pairs:
    """Each query's pairs of a better and a worse document.

    Attributes:
        order: Each query's rows, worst first.
        worse: For each row, how many rows of its query have a lower grade.
        count: For each query, the number of its pairs.
    """

    def __init__(self, documents: Documents) -> None:
        query, starts = row_of_each(documents.offsets), documents.offsets[:-1]
        self.order = documents.order_by(-documents.grades())
        grade = documents.grades()[self.order]
        opens_level = np.r_[True, (grade[1:] != grade[:-1]) | (query[1:] != query[:-1])]
        level_start = np.maximum.accumulate(np.where(opens_level, np.arange(len(grade)), 0))
        self._start = starts[query]
        self.worse = np.empty(len(grade), np.int64)
        self.worse[self.order] = level_start - self._start
        self.count = np.add.reduceat(self.worse, starts)
        self._chance = np.cumsum(self.worse / np.maximum(self.count, 1)[query])

    def draw(self, size: int, random: np.random.Generator) -> tuple[Positions, Positions]:
        """Return the better and the worse rows: any query alike, then any of its pairs alike."""
        better = np.searchsorted(self._chance, random.random(size) * self._chance[-1], "right")
        return better, self.order[self._start[better] + random.integers(self.worse[better])]
