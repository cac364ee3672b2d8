"""Feature rows grouped by query."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import row_of_each, take_rows
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.features import Features
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.splits import held_out_count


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
        count = held_out_count(len(self), test, "queries")
        order = np.random.default_rng(seed).permutation(len(self))
        return self.take(np.sort(order[count:])), self.take(np.sort(order[:count]))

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
