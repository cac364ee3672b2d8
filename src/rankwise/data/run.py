"""Ranked lists for many queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.limits import require_list_length
from rankwise.core.ragged import keep_entries, offsets_of, place_in_row, row_of_each, take_rows
from rankwise.core.types import Array, Codes, Doubles, Frame, Mask, Offsets
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.tables.columns import RUN, Columns
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Ranked lists, best first, as flat arrays. A list may be empty."""

    queries: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    score: Doubles

    @staticmethod
    def from_frame(frame: Frame, *, columns: Columns = None) -> "Run":
        """Build from a frame with query and item columns, ordered by rank, or else by score.

        >>> Run.from_frame({"query": [1, 1], "item": ["a", "b"], "score": [0.2, 0.9]})[1]
        ['b', 'a']
        """
        from rankwise.data.tables.lists import build_run

        return build_run(Table.of(frame, RUN, columns))

    @staticmethod
    def concat(parts: Sequence["Run"]) -> "Run":
        """Join runs that have different queries and the same `items`."""
        if len(parts) == 1:
            return parts[0]
        return Run(
            Ids(concat_ids([part.queries.values for part in parts])),
            parts[0].items,
            offsets_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.item for part in parts]),
            np.concatenate([part.score for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.queries)

    def __repr__(self) -> str:
        return f"Run({len(self):,} queries, {len(self.item):,} rows)"

    def __getitem__(self, query: Any) -> list[Any]:
        """Return one query's items, best first."""
        row = self.queries.find([query])[0]
        if row < 0:
            raise KeyError(query)
        return self.items.decode(self.item[self.offsets[row] : self.offsets[row + 1]]).to_list()

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.offsets)

    def top(self, n: int) -> "Run":
        """Cut each list to its first n items."""
        if self.lengths.max(initial=0) <= require_list_length(n):
            return self
        return self.keep(place_in_row(self.offsets) < n)

    def keep(self, entries: Mask) -> "Run":
        """Keep the marked entries of each list."""
        offsets = keep_entries(self.offsets, entries)
        return Run(self.queries, self.items, offsets, self.item[entries], self.score[entries])

    def take(self, rows: Array) -> "Run":
        """Return the lists at these positions."""
        offsets, at = take_rows(self.offsets, rows)
        return Run(self.queries.take(rows), self.items, offsets, self.item[at], self.score[at])

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item, rank and score, with rank from 1."""
        return pl.DataFrame(
            {
                "query": self.queries.decode(row_of_each(self.offsets)),
                "item": self.items.decode(self.item),
                "rank": place_in_row(self.offsets) + 1,
                "score": self.score,
            }
        )
