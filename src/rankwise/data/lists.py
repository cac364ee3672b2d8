"""What runs, judgments, documents and click logs have in common."""

from dataclasses import dataclass

import polars as pl

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Offsets
from rankwise.data.ids import Ids


@dataclass(frozen=True, eq=False, repr=False)
class Lists:
    """Items grouped by query. `item` has codes into `items`, and `offsets` each query's first."""

    queries: Ids
    items: Ids
    offsets: Offsets
    item: Codes

    def __len__(self) -> int:
        return len(self.queries)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} queries, {len(self.item):,} rows)"

    @property
    def lengths(self) -> Offsets:
        return self.offsets[1:] - self.offsets[:-1]

    def _frame(self, **columns: object) -> pl.DataFrame:
        """Return each entry's query and item, and those of these columns that are not None."""
        query, item = self.queries.decode(row_of_each(self.offsets)), self.items.decode(self.item)
        given = {name: cells for name, cells in columns.items() if cells is not None}
        return pl.DataFrame({"query": query, "item": item} | given)
