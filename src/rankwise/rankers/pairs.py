"""Pairs of documents with different grades, counted and drawn without being listed."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Positions
from rankwise.data.search.documents import Documents


class Pairs:
    """Each query's pairs of a better and a worse document.

    A pair weighs the product of its rows' weights, and a query the mean of its rows' weights.

    Attributes:
        order: Each query's rows, worst first.
        worse: For each row, how many rows of its query have a lower grade.
        count: For each query, the number of its pairs.
        share: Each query's part in a loss, which is 0 if it has no pairs. They sum to 1.
        scale: For each query, what turns a pair's weight into its part in a loss.
    """

    def __init__(self, documents: Documents) -> None:
        query, starts = row_of_each(documents.offsets), documents.offsets[:-1]
        self.order = documents.order_by(-documents.targets(), ties="file")
        grade, weight = documents.targets()[self.order], documents.weights()
        opens_level = np.r_[True, (grade[1:] != grade[:-1]) | (query[1:] != query[:-1])]
        level_start = np.maximum.accumulate(np.where(opens_level, np.arange(len(grade)), 0))
        self._start = starts[query]
        self.worse = np.empty(len(grade), np.int64)
        self.worse[self.order] = level_start - self._start
        self.count = np.add.reduceat(self.worse, starts)

        self._before = np.r_[0, np.cumsum(weight[self.order])]
        self._below = self._before[self._start + self.worse] - self._before[self._start]
        total = np.add.reduceat(weight * self._below, starts)
        share = np.add.reduceat(weight, starts) / np.diff(documents.offsets) * (total > 0)
        self.share = share / (share.sum() or 1)
        self.scale = self.share / np.where(total > 0, total, 1)
        self._chance = np.cumsum(weight * self._below * self.scale[query])

    def draw(self, size: int, random: np.random.Generator) -> tuple[Positions, Positions]:
        """Return the better and the worse rows of pairs, each drawn by its part in a loss."""
        better = np.searchsorted(self._chance, random.random(size) * self._chance[-1], "right")
        start = self._start[better]
        mark = self._before[start] + random.random(size) * self._below[better]
        place = np.searchsorted(self._before, mark, "right") - 1
        return better, self.order[np.minimum(place, start + self.worse[better] - 1)]
