"""What is known to be relevant."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Doubles, Frame, Offsets
from rankwise.data.ids import Ids
from rankwise.data.tables.columns import JUDGMENTS, Columns
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Judgments:
    """Graded items, grouped by query. No grade is negative, and no pair appears twice."""

    queries: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    grade: Doubles

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        min_rating: float | None = None,
        graded: bool = False,
        columns: Columns = None,
    ) -> "Judgments":
        """Build from a frame with query, item and grade columns, or from one of interactions.

        An interaction has the grade 1, or its rating if `graded`.
        """
        from rankwise.data.tables.lists import build_judgments

        return build_judgments(Table.of(frame, JUDGMENTS, columns), min_rating, graded=graded)

    def __len__(self) -> int:
        return len(self.queries)

    def __repr__(self) -> str:
        return f"Judgments({len(self):,} queries, {len(self.item):,} rows)"

    @property
    def top_grade(self) -> float:
        return float(np.max(self.grade, initial=0.0))

    def at_least(self, minimum: float | None) -> "Judgments":
        """Count each grade below the minimum as 0."""
        if minimum is None:
            return self
        return replace(self, grade=np.where(self.grade >= minimum, self.grade, 0.0))

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item and grade."""
        return pl.DataFrame(
            {
                "query": self.queries.decode(row_of_each(self.offsets)),
                "item": self.items.decode(self.item),
                "grade": self.grade,
            }
        )
