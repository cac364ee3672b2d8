"""Which feature each column of a matrix holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.stored import Stored, require
from rankwise.core.types import Singles
from rankwise.data.tables.columns import some

_NUMBERED = re.compile(r"(?:f|feat|feature)?[ _-]?([0-9]{1,20})", re.IGNORECASE)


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

    @staticmethod
    def union(parts: Sequence["Features"]) -> "Features":
        """Return every feature of some LETOR files, or else the first table's."""
        if any(part.numbers is None for part in parts):
            return next(part for part in parts if part.numbers is None)
        name_of = {n: name for p in parts for n, name in zip(p.numbers or [], p.names, strict=True)}
        return Features([name_of[number] for number in sorted(name_of)], sorted(name_of))

    def __len__(self) -> int:
        return len(self.names)

    def arrange(self, values: Singles, wanted: "Features") -> Singles:
        """Return `values`, which holds these features, with the columns that a model wants.

        A feature that a LETOR file lacks is 0. One that a table lacks is refused.
        """
        have, want = self._keys(wanted), wanted._keys(self)
        if have == want:
            return values
        column = {key: index for index, key in enumerate(have)}
        missing = [
            name
            for name, key in zip(wanted.names, want, strict=True)
            if key not in column and (self.numbers is None or isinstance(key, str))
        ]
        if missing:
            remedy = "Add them" if self.numbers is None else "Name them with --feature-names"
            raise InputError(
                f"The model needs features that the data lacks: {some(missing)}. "
                f"The data has: {some(self.names)}. {remedy}."
            )
        known = set(want)
        if unseen := [name for name, key in zip(self.names, have, strict=True) if key not in known]:
            warn(f"Ignoring features that training never saw: {some(unseen)}.")
        arranged = np.zeros((len(values), len(want)), np.float32)
        present = [index for index, key in enumerate(want) if key in column]
        arranged[:, present] = values[:, [column[want[index]] for index in present]]
        return arranged

    def _keys(self, other: "Features") -> Sequence[int | str]:
        """Two LETOR files match by number. Beside a nameless one, a table's f7 is feature 7."""
        if self.numbers is not None and (other.numbers is not None or self._nameless):
            return self.numbers
        if not other._nameless:
            either_case = all(len(set(side._folded)) == len(side) for side in (self, other))
            return self._folded if either_case else self.names
        found = [_NUMBERED.fullmatch(name) for name in self.names]
        keys = [int(f[1]) if f else name for f, name in zip(found, self.names, strict=True)]
        return keys if len(set(keys)) == len(keys) else self.names

    @property
    def _folded(self) -> list[str]:
        return [name.casefold() for name in self.names]

    @property
    def _nameless(self) -> bool:
        return self.numbers is not None and self.names == [str(n) for n in self.numbers]

    def verify(self) -> None:
        require(all(isinstance(name, str) for name in self.names), "a feature name is not text")
        if self.numbers is not None:
            require(len(self.numbers) == len(self.names), "features and names differ in number")
