"""Which feature each column of a matrix holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.stored import Stored, require
from rankwise.data.search.categories import recode
from rankwise.data.search.sparse import Matrix, compressed, dense, is_sparse
from rankwise.data.tables.columns import column_called, some

_NUMBERED = re.compile(r"(?:f|feat|feature)?[ _-]?([0-9]{1,20})", re.IGNORECASE)


@dataclass(frozen=True)
class Features(Stored, kind="features"):
    """Names for the columns and, for a LETOR file, their rising feature numbers.

    A LETOR feature's name is its number as text, unless the caller names it. `categories` has
    each categorical feature's values, and its column holds their positions in that list.
    """

    names: list[str]
    numbers: list[int] | None = None
    categories: dict[str, list[str]] = field(default_factory=dict)

    @staticmethod
    def numbered(numbers: list[int]) -> "Features":
        """Return LETOR features that have no names but their numbers."""
        return Features([str(number) for number in numbers], numbers)

    @staticmethod
    def union(parts: Sequence["Features"]) -> "Features":
        """Return every feature of some LETOR files, or else the first table's."""
        first = next((part for part in parts if part.numbers is None), None)
        if first is None:
            name_of: dict[int, str] = {}
            for part in parts:
                name_of.update(zip(part.numbers or [], part.names, strict=True))
            first = Features([name_of[number] for number in sorted(name_of)], sorted(name_of))
        categories: dict[str, list[str]] = {}
        for part in parts:
            for name in part.categories.keys() & first.names:
                joined = categories.get(name, []) + part.categories[name]
                categories[name] = list(dict.fromkeys(joined))
        return Features(first.names, first.numbers, categories)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def categorical(self) -> list[str]:
        """The names of the categorical features, which a reader of new data must be told."""
        return [name for name in self.names if name in self.categories]

    @property
    def categorical_columns(self) -> list[int]:
        return [at for at, name in enumerate(self.names) if name in self.categories]

    def column_of(self, feature: str | int, purpose: str) -> int:
        """Return the column of a feature, given its name or its number in a LETOR file.

        >>> Features(["bm25", "age"], [3, 8]).column_of(8, "to rank by")
        1
        """
        numbers = [str(number) for number in self.numbers or []]
        if str(feature) not in self.names and str(feature) in numbers:
            return numbers.index(str(feature))
        name = column_called(str(feature), self.names)
        if name is None:
            have = some(self.names, 50)
            raise InputError(f"There is no feature '{feature}' {purpose}. The data has: {have}.")
        return self.names.index(name)

    def numbers_in_names(self) -> list[int] | None:
        """Return the number in each name, if all are like f7 or feature_7."""
        found = [_NUMBERED.fullmatch(name) for name in self.names]
        numbers = [int(match[1]) for match in found if match]
        return numbers if len(set(numbers)) == len(self) else None

    def take(self, columns: Sequence[int]) -> "Features":
        """Return the features in these columns."""
        names = [self.names[at] for at in columns]
        numbers = None if self.numbers is None else [self.numbers[at] for at in columns]
        categories = {name: self.categories[name] for name in names if name in self.categories}
        return Features(names, numbers, categories)

    def renamed(self, names: list[str], numbers: list[int] | None) -> "Features":
        """Return the same columns under other names and numbers."""
        categories = {names[at]: self.categories[self.names[at]] for at in self.categorical_columns}
        return Features(names, numbers, categories)

    def arrange(self, values: Matrix, wanted: "Features") -> Matrix:
        """Return `values`, which holds these features, with the columns that a model wants.

        A feature that a LETOR file lacks is 0. One that a table lacks is refused. A category
        that the model does not know is a missing value.
        """
        if self == wanted:
            return values
        have, want = self._keys(wanted), wanted._keys(self)
        if have == want and self.categories == wanted.categories:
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
        present = [index for index, key in enumerate(want) if key in column]
        taken = values[:, [column[want[index]] for index in present]]
        shape = values.shape[0], len(want)
        if is_sparse(taken) and not wanted.categories:
            cells = taken.tocoo()
            return compressed(cells.data, cells.row, np.array(present, np.int64)[cells.col], shape)
        arranged = np.zeros(shape, np.float32)
        arranged[:, present] = dense(taken)
        for index, key in enumerate(want):
            own = self.categories.get(self.names[column[key]]) if key in column else None
            name = wanted.names[index]
            if name in wanted.categories:
                arranged[:, index] = recode(arranged[:, index], own, wanted.categories[name])
            elif own is not None:
                raise InputError(f"The model reads {name} as a number. Do not make it categorical.")
        return arranged

    def _keys(self, other: "Features") -> Sequence[int | str]:
        """Two LETOR files match by number. Beside a nameless one, a table's f7 is feature 7."""
        if self.numbers is not None and (other.numbers is not None or self.nameless):
            return self.numbers
        if not other.nameless:
            either_case = all(len(set(side._folded)) == len(side) for side in (self, other))
            return self._folded if either_case else self.names
        found = [_NUMBERED.fullmatch(name) for name in self.names]
        keys = [int(f[1]) if f else name for f, name in zip(found, self.names, strict=True)]
        return keys if len(set(keys)) == len(keys) else self.names

    @property
    def _folded(self) -> list[str]:
        return [name.casefold() for name in self.names]

    @property
    def nameless(self) -> bool:
        """Whether these are LETOR features known only by their numbers."""
        return self.numbers is not None and self.names == [str(n) for n in self.numbers]

    def verify(self) -> None:
        require(all(isinstance(name, str) for name in self.names), "a feature name is not text")
        if self.numbers is not None:
            require(len(self.numbers) == len(self.names), "features and names differ in number")
        require(self.categories.keys() <= set(self.names), "categories belong to no feature")
        for values in self.categories.values():
            is_text = isinstance(values, list) and all(isinstance(value, str) for value in values)
            require(is_text, "a category is not text")
