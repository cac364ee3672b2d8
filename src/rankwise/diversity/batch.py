"""Lists of candidates, as a re-ranker's kernel sees them."""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Codes, Doubles, Offsets, Positions
from rankwise.data.catalogue.distances import Space
from rankwise.diversity.scores import scaled


class Batch(NamedTuple):
    """Lists whose scores fall, and room for their picks.

    Attributes:
        pinned: How many candidates lead each list, and must be its first picks.
        scale: What each list's scores are divided by, or 0 for its own mean top score.
        kept: Where each list's picks start in `picks`.
        picks: To be filled with positions within each list.
    """

    space: Space
    offsets: Offsets
    item: Codes
    score: Doubles
    pinned: Positions
    scale: Doubles
    kept: Offsets
    picks: Positions

    def part(self, start: int, stop: int) -> "Batch":
        """Return some of the lists, which fill their part of the same picks."""
        rows, bounds = slice(start, stop), slice(start, stop + 1)
        return self._replace(
            offsets=self.offsets[bounds],
            pinned=self.pinned[rows],
            scale=self.scale[rows],
            kept=self.kept[bounds],
        )


class Tastes(NamedTuple):
    """For each list, the items that its user liked, as codes into `space`."""

    space: Space
    offsets: Offsets
    item: Codes

    @staticmethod
    def unknown(space: Space, lists: int) -> "Tastes":
        return Tastes(space, np.zeros(lists + 1, np.int64), np.zeros(0, np.int32))


@kernel
def rows_to_pick(batch: Batch) -> Positions:
    """Return the lists that are not empty. Numba's `flatnonzero` would import SciPy on each run."""
    rows, count = np.empty(len(batch.kept), np.int64), 0
    for row in range(len(batch.kept) - 1):
        rows[count] = row
        count += batch.kept[row + 1] > batch.kept[row]
    return rows[:count]


@kernel
def one_list(batch: Batch, row: int | np.intp) -> tuple[Codes, Doubles, Positions]:
    """Return a list's items, its scaled scores in a new array, and its part of the picks."""
    own = slice(batch.offsets[row], batch.offsets[row + 1])
    picks = batch.picks[batch.kept[row] : batch.kept[row + 1]]
    return batch.item[own], scaled(batch.score[own], len(picks), batch.scale[row]), picks
