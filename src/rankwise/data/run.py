"""Ranked lists for many queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.limits import require_list_length
from rankwise.core.ragged import keep_entries, offsets_of, place_in_row, take_rows
from rankwise.core.types import Array, Bytes, Doubles, Frame, Mask, Offsets
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.lists import Lists
from rankwise.data.tables.columns import RUN, Columns
from rankwise.data.tables.runs import run_fields
from rankwise.data.tables.table import Table

# The bits of `Run.placed_by`. An entry is there for variety if the plain list would not have it.
PINNED, BOOSTED, VARIETY, EXPLORED, VALUED = 1, 2, 4, 8, 16


@dataclass(frozen=True, eq=False, repr=False)
class Run(Lists):
    """Ranked lists, best first, as flat arrays. A list may be empty.

    `score` falls along each list. Where a re-ranker or a rule set the order, `model_score` holds
    what the model gave each entry. `source_scores` is [entries, sources], from a model that has
    several. `placed_by` marks the entries that a pin, a boost or a diversity method put there.
    `because` says in words why each entry is there, where that was asked for. `chance` is
    that of a like or of relevance, from a calibrated model, and NaN where it cannot tell.
    """

    score: Doubles
    model_score: Doubles | None = None
    source_scores: Doubles | None = None
    placed_by: Bytes | None = None
    because: Array | None = None
    chance: Doubles | None = None

    @staticmethod
    def from_frame(frame: Frame, *, columns: Columns = None) -> "Run":
        """Build from a frame with query and item columns, ordered by rank, or else by score.

        >>> Run.from_frame({"query": [1, 1], "item": ["a", "b"], "score": [0.2, 0.9]})[1]
        ['b', 'a']
        """
        return Run(*run_fields(Table.of(frame, RUN, columns)))

    @staticmethod
    def concat(parts: Sequence["Run"], queries: Ids | None = None) -> "Run":
        """Join runs that have the same `items`, and different queries unless those are given."""
        if len(parts) == 1:
            return parts[0]
        if queries is None:
            queries = Ids(concat_ids([part.queries.values for part in parts]))
        is_reordered = any(part.model_score is not None for part in parts)
        return Run(
            queries,
            parts[0].items,
            offsets_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.item for part in parts]),
            np.concatenate([part.score for part in parts]),
            np.concatenate([part.own_score for part in parts]) if is_reordered else None,
            _source_scores(parts),
            _placed_by(parts),
            _in_all([part.because for part in parts]),
            _in_all([part.chance for part in parts]),
        )

    def __getitem__(self, query: Any) -> list[Any]:
        """Return one query's items, best first."""
        row = self.queries.find([query])[0]
        if row < 0:
            raise KeyError(query)
        return self.items.decode(self.item[self.offsets[row] : self.offsets[row + 1]]).to_list()

    @property
    def own_score(self) -> Doubles:
        """The model's score of each entry, whether or not that set the order."""
        return self.score if self.model_score is None else self.model_score

    def top(self, n: int) -> "Run":
        """Cut each list to its first n items."""
        if self.lengths.max(initial=0) <= require_list_length(n):
            return self
        return self.keep(place_in_row(self.offsets) < n)

    def keep(self, entries: Mask) -> "Run":
        """Keep the marked entries of each list."""
        return self.gather(keep_entries(self.offsets, entries), entries)

    def take(self, rows: Array) -> "Run":
        """Return the lists at these positions."""
        return self.gather(*take_rows(self.offsets, rows), self.queries.take(rows))

    def gather(self, offsets: Offsets, entries: Array, queries: Ids | None = None) -> "Run":
        """Return lists that are made of these entries, each with all its scores."""
        return Run(
            self.queries if queries is None else queries,
            self.items,
            offsets,
            self.item[entries],
            self.score[entries],
            None if self.model_score is None else self.model_score[entries],
            None if self.source_scores is None else self.source_scores[entries],
            None if self.placed_by is None else self.placed_by[entries],
            None if self.because is None else self.because[entries],
            None if self.chance is None else self.chance[entries],
        )

    def marked(self, entries: Mask, cause: int) -> "Run":
        """Add a bit of `placed_by` to these entries."""
        marks = entries * np.uint8(cause)
        return replace(self, placed_by=marks if self.placed_by is None else marks | self.placed_by)

    def counting_down(self, n: int) -> "Run":
        """Score each list from n down, so that any tool keeps its order, and keep `own_score`."""
        falling = (n - place_in_row(self.offsets)).astype(np.float64)
        return replace(self, score=falling, model_score=self.own_score)

    def to_frame(self) -> pl.DataFrame:
        """Return query, item, rank (from 1), score, and any model_score, chance and because."""
        because = None if self.because is None else pl.Series(list(self.because), dtype=pl.String)
        return self._frame(
            rank=place_in_row(self.offsets) + 1,
            score=self.score,
            model_score=self.model_score,
            chance=None if self.chance is None else pl.Series(self.chance, nan_to_null=True),
            because=because,
        )


def _in_all(columns: Sequence[Array | None]) -> Array | None:
    given = [column for column in columns if column is not None]
    return np.concatenate(given) if len(given) == len(columns) else None


def _placed_by(parts: Sequence[Run]) -> Bytes | None:
    if all(part.placed_by is None for part in parts):
        return None
    marks = [np.zeros(len(p.item), np.uint8) if p.placed_by is None else p.placed_by for p in parts]
    return np.concatenate(marks)


def _source_scores(parts: Sequence[Run]) -> Doubles | None:
    """A part that no source scored, such as the lists of users with no history, gets NaN."""
    widths = {part.source_scores.shape[1] for part in parts if part.source_scores is not None}
    if len(widths) != 1:
        return None
    blank = [np.broadcast_to(np.nan, (len(part.item), *widths)) for part in parts]
    scores = [part.source_scores for part in parts]
    return np.concatenate([b if s is None else s for s, b in zip(scores, blank, strict=True)])
