"""What is known to be relevant."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Doubles, Offsets
from rankwise.data.ids import Ids


@dataclass(frozen=True, eq=False, repr=False)
class Judgments:
    """Graded items, grouped by query. No grade is negative, and no pair appears twice."""

    queries: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    grade: Doubles

    def __len__(self) -> int:
        return len(self.queries)

    def __repr__(self) -> str:
        return f"Judgments({len(self):,} queries, {len(self.item):,} rows)"

    @property
    def top_grade(self) -> float:
        return float(np.max(self.grade, initial=0.0))

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item and grade."""
        return pl.DataFrame(
            {
                "query": self.queries.decode(row_of_each(self.offsets)),
                "item": self.items.decode(self.item),
                "grade": self.grade,
            }
        )
