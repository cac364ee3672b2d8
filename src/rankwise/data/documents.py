"""Feature rows grouped by query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of, row_of_each, take_rows
from rankwise.core.types import Array, Codes, Doubles, Frame, Offsets, Positions, Singles
from rankwise.data.features import Features
from rankwise.data.ids import Ids, IdsLike, as_series, concat_ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.splits import held_out_queries
from rankwise.data.tables.columns import DOCUMENTS, Columns
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Documents:
    """Each query's documents in file order, one row of `values` each. NaN is a missing value.

    No grade is negative, and no query has an item twice or no rows.
    """

    queries: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    values: Singles
    features: Features
    grade: Doubles | None = None

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        columns: Columns = None,
        features: Sequence[str] | str | None = None,
        ignore: Sequence[str] | str | None = None,
    ) -> "Documents":
        """Build from a frame with a query column, perhaps items and grades, and features.

        >>> Documents.from_frame({"qid": [1, 1], "label": [2, 0], "bm25": [9.1, 3.0]})
        Documents(1 queries, 2 rows, 1 features)
        """
        from rankwise.data.tables.documents import build_documents

        return build_documents([Table.of(frame, DOCUMENTS, columns)], features, ignore)

    @staticmethod
    def from_arrays(
        values: Any,
        query: IdsLike,
        grade: Array | None = None,
        *,
        item: "IdsLike | None" = None,
        feature_names: Sequence[str] | None = None,
    ) -> "Documents":
        """Build from a NumPy or SciPy matrix of rows × features, and each row's query.

        Features are numbered from 1, as in a LETOR file.
        """
        from rankwise.data.tables.documents import dense_values, grouped

        matrix = dense_values(values)
        keys: dict[str, Any] = {"query": as_series(query)}
        keys |= {} if item is None else {"item": as_series(item)}
        keys |= {} if grade is None else {"grade": np.asarray(grade)}
        table = Table.of(keys, DOCUMENTS, source="The data")
        numbers = list(range(1, matrix.shape[1] + 1))
        names = [str(name) for name in (numbers if feature_names is None else feature_names)]
        if matrix.shape != (len(table), len(names)) or len(set(names)) < len(names):
            raise InputError("Give a query for each row, and a distinct name for each feature.")
        return grouped([table], matrix, Features(names, numbers))

    @staticmethod
    def concat(parts: Sequence["Documents"]) -> "Documents":
        """Join documents that have different queries. An absent LETOR feature is 0."""
        if len(parts) == 1:
            return parts[0]
        queries = concat_ids([part.queries.values for part in parts])
        if len(shared := queries.filter(queries.is_duplicated())):
            raise InputError(f"Query {shared[0]} is in two sets of documents. Give it to one only.")
        features = Features.union([part.features for part in parts])
        items, item = Ids.encode(concat_ids([part.items.decode(part.item) for part in parts]))
        graded = all(part.grade is not None for part in parts)
        return Documents(
            Ids(queries),
            items,
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            item,
            np.concatenate([part.with_features(features).values for part in parts]),
            features,
            np.concatenate([part.grades() for part in parts]) if graded else None,
        )

    def __len__(self) -> int:
        return len(self.queries)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} queries, {len(self.item):,} rows, {len(self.features):,} features"
        return f"Documents({sizes})"

    def grades(self) -> Doubles:
        if self.grade is None:
            raise InputError("These documents have no grades. Name them with --columns grade=NAME.")
        return self.grade

    def with_features(self, wanted: Features) -> "Documents":
        """Return these documents with exactly the columns that a model was trained on."""
        return replace(self, values=self.features.arrange(self.values, wanted), features=wanted)

    def take(self, rows: Array) -> "Documents":
        """Return the queries at these positions."""
        offsets, at = take_rows(self.offsets, rows)
        return replace(
            self,
            queries=self.queries.take(rows),
            offsets=offsets,
            item=self.item[at],
            values=self.values[at],
            grade=None if self.grade is None else self.grade[at],
        )

    def split(self, test: float = 0.2, *, seed: int = 0) -> tuple["Documents", "Documents"]:
        """Return training and test documents, with each query whole on one side."""
        held = held_out_queries(len(self), test, seed)
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))

    def order_by(self, score: Doubles) -> Positions:
        """Return the rows of each query, best first. Ties keep their file order."""
        return np.lexsort((-score, row_of_each(self.offsets)))

    def ranked_by(self, score: Doubles) -> Run:
        order = self.order_by(score)
        return Run(self.queries, self.items, self.offsets, self.item[order], score[order])

    def to_judgments(self) -> Judgments:
        return Judgments(self.queries, self.items, self.offsets, self.item, self.grades())

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item and grade, then one for each feature."""
        keys = {
            "query": self.queries.decode(row_of_each(self.offsets)),
            "item": self.items.decode(self.item),
        } | ({} if self.grade is None else {"grade": pl.Series(self.grade)})
        values = pl.DataFrame(self.values, schema=self.features.names, orient="row")
        return pl.DataFrame(keys).hstack(values.fill_nan(None))
