"""Feature rows grouped by query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of, row_of_each, take_rows
from rankwise.core.types import Array, Doubles, Frame, Positions, Singles
from rankwise.data.ids import Ids, IdsLike, as_series, concat_ids
from rankwise.data.judgments import ClickSums, Judgments
from rankwise.data.lists import Lists
from rankwise.data.run import Run
from rankwise.data.search.categories import category_text, encode_categories
from rankwise.data.search.features import Features
from rankwise.data.search.sparse import LeftOut, Matrix, dense, is_sparse
from rankwise.data.splits import held_out_queries
from rankwise.data.tables.columns import DOCUMENTS, Columns
from rankwise.data.tables.documents import (
    FeatureChoice,
    Names,
    dense_values,
    document_fields,
    grouped,
)
from rankwise.data.tables.table import Table
from rankwise.data.ties import Ties, with_ties_hashed


@dataclass(frozen=True, eq=False, repr=False)
class Documents(Lists):
    """Each query's documents in file order, one row of `values` each. NaN is a missing value.

    No grade is negative, and no query has an item twice or no rows. Documents from a click log
    also have `weight`, how much each row counts in training, `relevance`, the estimate that their
    grades were rounded from, and `clicks`, by which rankers are judged on them.

    A wide and sparse LETOR file is `stored` as compressed rows, and `values` is made on first use.
    `left_out` marks the features that the rows of any other LETOR file left out.
    """

    values: Singles
    features: Features
    grade: Doubles | None = None
    weight: Doubles | None = None
    relevance: Doubles | None = None
    left_out: LeftOut | None = None
    clicks: ClickSums | None = None

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        columns: Columns = None,
        features: Names = None,
        ignore: Names = None,
        categorical: Names = None,
    ) -> "Documents":
        """Build from a frame with a query column, perhaps items and grades, and features.

        Args:
            frame: A Polars or pandas frame, or a dict of columns.
            columns: The column of each role, where its name is not a usual one.
            features: The feature columns. By default, all that have no role.
            ignore: Columns that are not features.
            categorical: Features whose values are categories, as text or numbers.

        >>> Documents.from_frame({"qid": [1, 1], "label": [2, 0], "bm25": [9.1, 3.0]})
        Documents(1 queries, 2 rows, 1 features)
        """
        table = Table.of(frame, DOCUMENTS, columns)
        return Documents(*document_fields([table], FeatureChoice.of(features, ignore, categorical)))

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
        matrix = dense_values(values)
        keys: dict[str, Any] = {"query": as_series(query)}
        keys |= {} if item is None else {"item": as_series(item)}
        keys |= {} if grade is None else {"grade": np.asarray(grade)}
        table = Table.of(keys, DOCUMENTS, source="The data")
        numbers = list(range(1, matrix.shape[1] + 1))
        names = [str(name) for name in (numbers if feature_names is None else feature_names)]
        if matrix.shape != (len(table), len(names)) or len(set(names)) < len(names):
            raise InputError("Give a query for each row, and a distinct name for each feature.")
        return Documents(*grouped([table], matrix, Features(names, numbers)))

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
        estimated = graded and any(part.relevance is not None for part in parts)
        weighted = any(part.weight is not None for part in parts)
        return Documents(
            Ids(queries),
            items,
            offsets_of(np.concatenate([part.lengths for part in parts])),
            item,
            np.concatenate([part.with_features(features).values for part in parts]),
            features,
            np.concatenate([part.grades() for part in parts]) if graded else None,
            np.concatenate([part.weights() for part in parts]) if weighted else None,
            np.concatenate([part.targets() for part in parts]) if estimated else None,
            _joined_left_out(parts, features),
            ClickSums.concat([part.clicks for part in parts]),
        )

    def __repr__(self) -> str:
        sizes = f"{len(self):,} queries, {len(self.item):,} rows, {len(self.features):,} features"
        return f"Documents({sizes})"

    @property
    def stored(self) -> Matrix:
        """The rows as they were given, which may be sparse."""
        return vars(self)["_stored"]

    def _dense(self) -> Singles:
        if "_values" not in vars(self):
            vars(self)["_values"] = dense(self.stored)
        return cast(Singles, vars(self)["_values"])

    def _store(self, values: Matrix) -> None:
        vars(self)["_stored"] = values

    def grades(self) -> Doubles:
        """Return each row's grade, or refuse if there are none."""
        if self.grade is None:
            raise InputError(
                "These documents have no grades, or some are blank. Fill them in, or name their "
                "column with --columns grade=NAME."
            )
        return self.grade

    def targets(self) -> Doubles:
        """Return what a ranker learns to order rows by: their relevance, or else their grades."""
        return self.grades() if self.relevance is None else self.relevance

    def weights(self) -> Doubles:
        """Return each row's weight, which is 1 unless given."""
        return np.ones(len(self.item)) if self.weight is None else self.weight

    def with_choice(self, choice: FeatureChoice) -> "Documents":
        """Return these documents with only the chosen features, some taken for categories."""
        kept, chosen = choice.among(self.features), self
        if len(kept) < len(self.features):
            chosen = replace(self, values=self.stored[:, kept], features=self.features.take(kept))
        new = [name for name in choice.categorical if name not in chosen.features.categories]
        return chosen._with_categorical(new) if new else chosen

    def _with_categorical(self, names: Sequence[str]) -> "Documents":
        """Take the numbers in some features, given by name or LETOR number, for categories."""
        values, categories = self.values.copy(), dict(self.features.categories)
        for column in [self.features.column_of(name, "to make categorical") for name in names]:
            name = self.features.names[column]
            if name not in categories:
                text = category_text(pl.Series(values[:, column]))
                categories[name], values[:, column] = encode_categories(name, text)
        return replace(self, values=values, features=replace(self.features, categories=categories))

    def with_features(self, wanted: Features) -> "Documents":
        """Return these documents with exactly the columns that a model was trained on."""
        if wanted is self.features:  # a copy of sparse ones would be made dense again
            return self
        return replace(self, values=self.features.arrange(self.stored, wanted), features=wanted)

    def with_left_out_as_missing(self) -> "Documents":
        """Return these documents with NaN, not 0, for what their LETOR rows left out."""
        if is_sparse(self.stored):
            given, values = self.stored.tocoo(), np.full(self.stored.shape, np.nan, np.float32)
            values[given.row, given.col] = given.data
            return replace(self, values=values)
        if self.left_out is None or self.features.numbers is None:
            return self
        values = np.where(self.left_out.mask(self.features.numbers), np.nan, self.values)
        return replace(self, values=values, left_out=None)

    def take(self, rows: Array) -> "Documents":
        """Return the queries at these positions."""
        offsets, at = take_rows(self.offsets, rows)
        return replace(
            self,
            queries=self.queries.take(rows),
            offsets=offsets,
            item=self.item[at],
            values=self.stored[at],
            grade=None if self.grade is None else self.grade[at],
            weight=None if self.weight is None else self.weight[at],
            relevance=None if self.relevance is None else self.relevance[at],
            left_out=None if self.left_out is None else self.left_out.take(at),
            clicks=None if self.clicks is None else self.clicks.take(at),
        )

    def split(self, test: float = 0.2, *, seed: int = 0) -> tuple["Documents", "Documents"]:
        """Return training and test documents, with each query whole on one side."""
        held = held_out_queries(len(self), test, seed)
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))

    def order_by(self, score: Doubles, ties: Ties = "hash") -> Positions:
        """Return the rows of each query, best first. Ties go by a hash of ids, or in file order."""
        query = row_of_each(self.offsets)
        order = np.lexsort((-score, query))
        if ties == "file":
            return order
        falling = score[order]
        follows_tie = (falling[1:] == falling[:-1]) & (query[1:] == query[:-1])
        return with_ties_hashed(order, follows_tie, self.queries, query, self.items, self.item)

    def ranked_by(self, score: Doubles) -> Run:
        """Return each query's list, ordered by a score for each row."""
        order = self.order_by(score)
        return Run(self.queries, self.items, self.offsets, self.item[order], score[order])

    def to_judgments(self) -> Judgments:
        """Return the grades, without the features."""
        keys = self.queries, self.items, self.offsets, self.item
        return Judgments(*keys, self.grades(), clicks=self.clicks)

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item and grade, then one for each feature."""
        values = pl.DataFrame(self.values, schema=self.features.names, orient="row")
        values = values.fill_nan(None)
        for name, categories in self.features.categories.items():
            text = pl.Series(name, categories, pl.String).gather(values[name].cast(pl.UInt32))
            values = values.with_columns(text)
        return self._frame(grade=self.grade).hstack(values)


Documents.values = property(Documents._dense, Documents._store)  # type: ignore[assignment]


def _joined_left_out(parts: Sequence[Documents], features: Features) -> LeftOut | None:
    numbers = features.numbers
    if numbers is None or all(part.left_out is None for part in parts):
        return None
    masks = [
        np.tile(~np.isin(numbers, part.features.numbers or []), (len(part.item), 1))
        if part.left_out is None
        else part.left_out.mask(numbers)
        for part in parts
    ]
    return LeftOut(numbers, np.concatenate([np.packbits(mask, axis=1) for mask in masks]))
