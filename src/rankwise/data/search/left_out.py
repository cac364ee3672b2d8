"""Which features the rows of a LETOR file left out. They read as 0, but not to every tool."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.types import Array, Mask


@dataclass(frozen=True, eq=False)
class LeftOut:
    """A bit for each row and each of the feature `numbers`, set where the row gave no value."""

    numbers: list[int]
    bits: Array

    def take(self, rows: Array) -> "LeftOut":
        return LeftOut(self.numbers, self.bits[rows])

    def mask(self, numbers: list[int]) -> Mask:
        """Mark the cells of these features that were left out. An unknown one always was.

        >>> LeftOut([1, 2], np.packbits([[0, 1]], axis=1)).mask([1, 2, 9]).tolist()
        [[False, True, True]]
        """
        cells = np.unpackbits(self.bits, axis=1, count=len(self.numbers) + 1).astype(np.bool_)
        cells[:, -1] = True
        column = {number: at for at, number in enumerate(self.numbers)}
        return cells[:, [column.get(number, -1) for number in numbers]]
