"""Ranking by one feature, such as BM25: the baseline that a team has before it trains."""

from typing import ClassVar, Self

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.stored import require
from rankwise.core.types import Array, Doubles, Frame
from rankwise.data.coerce import as_documents
from rankwise.data.search.documents import Documents
from rankwise.rankers.base import Ranker

_LOWEST = float(np.finfo(np.float32).min)


class ColumnRanker(Ranker, kind="column"):
    """One feature's value is the score. A missing value ranks last.

    Attributes:
        column: The feature's name, or its number in a LETOR file.
    """

    column: str | int | None = None

    argument: ClassVar[tuple[str, str] | None] = ("column", "NAME")

    def fit(self, data: Documents | Frame, *, valid: Documents | Frame | None = None) -> Self:
        """Find the column. Nothing is learned, so the documents need no grades."""
        documents = as_documents(data)
        features = documents.features
        if not len(documents):
            raise InputError("There are no documents to train on.")
        if self.column is None:
            raise SettingError("Name the feature to rank by, as in column:bm25 or column:25.")
        column = features.column_of(self.column, "to rank by")
        if column in features.categorical_columns:
            raise SettingError(f"{self.column} is categorical, so it has no order to rank by.")
        return self._adopt(features.take([column]))

    def verify(self) -> None:
        super().verify()
        require(len(self.features_) == 1, "it ranks by more than one column")

    def _score(self, values: Array) -> Doubles:
        return np.nan_to_num(values[:, 0], nan=_LOWEST).astype(np.float64)

    def _importance(self) -> Doubles:
        return np.ones(1)
