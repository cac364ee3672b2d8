"""What is known to be relevant."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Doubles, Frame, Mask, Offsets
from rankwise.data.ids import Ids
from rankwise.data.subtopics import Subtopics
from rankwise.data.tables.columns import JUDGMENTS, Columns
from rankwise.data.tables.judgments import judgment_fields
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Judgments:
    """Graded items, grouped by query. No grade is negative, and no pair appears twice.

    Where items were judged for each of a query's `subtopics`, `grade` is the highest of those.
    `negative` marks the entries whose grade was given as below 0, if there are any.
    """

    queries: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    grade: Doubles
    subtopics: Subtopics | None = None
    negative: Mask | None = None

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        min_rating: float | None = None,
        graded: bool = False,
        columns: Columns = None,
    ) -> "Judgments":
        """Build from a frame with query, item and grade columns, or from one of interactions.

        Args:
            frame: From pandas, Polars or Arrow, or a dict of columns.
            min_rating: An interaction rated below this is left out, and a lower grade counts as 0.
            graded: Give an interaction its rating as its grade, and not 1.
            columns: The column for each role, where its name is not a usual one.

        >>> Judgments.from_frame({"query": [7, 7], "item": ["a", "b"], "grade": [2, 0]})
        Judgments(1 queries, 2 rows)
        """
        table = Table.of(frame, JUDGMENTS, columns)
        return Judgments(*judgment_fields(table, min_rating, graded=graded))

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
        grade, parts = np.where(self.grade >= minimum, self.grade, 0.0), self.subtopics
        if parts is not None:
            parts = parts._replace(grade=np.where(parts.grade >= minimum, parts.grade, 0.0))
        return replace(self, grade=grade, subtopics=parts)

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item and grade."""
        return pl.DataFrame(
            {
                "query": self.queries.decode(row_of_each(self.offsets)),
                "item": self.items.decode(self.item),
                "grade": self.grade,
            }
        )
