"""What runs, judgments, documents and click logs have in common."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Offsets, Positions
from rankwise.data.ids import Ids
from rankwise.data.log.pairs import pair_keys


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

    def entries_of(self, others: "Lists") -> Positions:
        """Return the entry here of each query and item pair of the others, or −1."""
        if not len(self.item):
            return np.full(len(others.item), -1)
        query = self.queries.find(others.queries)[row_of_each(others.offsets)]
        wanted = pair_keys(query, self.items.find(others.items)[others.item])
        own = pair_keys(row_of_each(self.offsets), self.item)
        order = np.argsort(own)
        entry = order.take(np.searchsorted(own[order], wanted), mode="clip")
        return np.where(own[entry] == wanted, entry, -1)

    def _frame(self, **columns: object) -> pl.DataFrame:
        """Return each entry's query and item, and those of these columns that are not None."""
        query, item = self.queries.decode(row_of_each(self.offsets)), self.items.decode(self.item)
        given = {name: cells for name, cells in columns.items() if cells is not None}
        return pl.DataFrame({"query": query, "item": item} | given)
