"""Which feature each column of a matrix holds."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.stored import Stored, require
from rankwise.core.types import Singles


@dataclass(frozen=True)
class Features(Stored, kind="features"):
    """Names for the columns and, for a LETOR file, their rising feature numbers.

    A LETOR feature's name is its number as text, unless the caller names it.
    """

    names: list[str]
    numbers: list[int] | None = None

    @staticmethod
    def numbered(numbers: list[int]) -> "Features":
        return Features([str(number) for number in numbers], numbers)

    def __len__(self) -> int:
        return len(self.names)

    def arrange(self, values: Singles, wanted: "Features") -> Singles:
        """Return `values`, which holds these features, with the columns that a model wants."""
        by_number = self.numbers is not None and wanted.numbers is not None
        have = (self.numbers if by_number else self.names) or []
        want = (wanted.numbers if by_number else wanted.names) or []
        if have == want:
            return values
        column = {key: index for index, key in enumerate(have)}
        missing = [str(key) for key in want if key not in column]
        if missing and not by_number:
            raise InputError(
                f"The model needs features that the data lacks: {_some(missing)}. "
                f"The data has: {_some(self.names)}."
            )
        known = set(want)
        if unseen := [str(key) for key in have if key not in known]:
            warn(f"Ignoring features that training never saw: {_some(unseen)}.")
        arranged = np.zeros((len(values), len(want)), np.float32)
        present = [index for index, key in enumerate(want) if key in column]
        arranged[:, present] = values[:, [column[want[index]] for index in present]]
        return arranged

    def verify(self) -> None:
        require(all(isinstance(name, str) for name in self.names), "a feature name is not text")
        if self.numbers is not None:
            require(len(self.numbers) == len(self.names), "features and names differ in number")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(names[:10]) + more
