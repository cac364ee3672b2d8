"""The caller's ids, and the integer codes that stand for them inside."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.forking import require_working_tables
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Codes

IdsLike: TypeAlias = "Ids | pl.Series | Iterable[Any] | str | int"

_FEW = 2000  # up to this many look-ups, a dictionary beats a join
_PLAIN = {int, str, type(None)}


@dataclass(frozen=True, eq=False)
class Ids(Stored, kind="ids"):
    """Distinct ids, of the type that the caller gave. An id's code is its position.

    >>> Ids.of([7, 12]).find(["12", "007"]).tolist()
    [1, -1]
    """

    values: pl.Series

    @staticmethod
    def of(ids: IdsLike) -> "Ids":
        """Return the distinct ids, in the order in which they first appear."""
        return ids if isinstance(ids, Ids) else Ids(as_series(ids).unique(maintain_order=True))

    @staticmethod
    def along(ids: "IdsLike | None", count: int, what: str) -> "Ids":
        """Return the ids of an array's rows or columns, which are their numbers unless given."""
        series = as_series(np.arange(count) if ids is None else ids)
        if len(series) != count or series.drop_nulls().n_unique() != count:
            raise InputError(f"There are {count:,} {what}. Give a distinct id for each of them.")
        return Ids(series)

    @staticmethod
    def encode(column: IdsLike, *, sort: bool = False) -> tuple["Ids", Codes]:
        """Return a column's distinct ids and each row's code.

        Sorted ids make a model independent of the order of its training rows.
        """
        series = as_series(column)
        ids = Ids.of(series)
        if sort:
            ids = Ids(ids.values.gather(typed_ids(ids.text).arg_sort()))
        return ids, _positions(series, ids.values)

    def __len__(self) -> int:
        return self._count

    @cached_property
    def _count(self) -> int:
        return len(self.values)

    @cached_property
    def text(self) -> pl.Series:
        return id_text(self.values)

    @cached_property
    def _code_of_text(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.text.to_list())}

    def find(self, wanted: IdsLike) -> Codes:
        """Return the code of each id, or -1. Ids of different types match by their text."""
        if wanted is self:
            return np.arange(len(self), dtype=np.int32)
        if isinstance(wanted, list) and _PLAIN.issuperset(map(type, wanted)):
            return self._looked_up(wanted)
        series = as_series(wanted)
        if len(series) <= _FEW:
            return self._looked_up(id_text(series).to_list())
        if series.dtype == self.values.dtype:
            return _positions(series, self.values)
        return _positions(id_text(series), self.text)

    def _looked_up(self, ids: list[Any]) -> Codes:
        codes = self._code_of_text
        return np.array([-1 if each is None else codes.get(str(each), -1) for each in ids], "i4")

    def decode(self, codes: Array) -> pl.Series:
        """Return the id of each code."""
        return self.values.gather(codes)

    def take(self, codes: Array) -> "Ids":
        """Return the ids with these distinct codes."""
        if len(self) == 1:  # one user's request, which is kept from the table library
            return self if len(codes) else self._none
        return Ids(self.decode(codes))

    @cached_property
    def _none(self) -> "Ids":
        return Ids(self.values.clear())

    def in_use(self, codes: Array) -> tuple["Ids", Codes]:
        """Return the ids that these codes stand for, in their order, and the codes among those."""
        used = np.zeros(len(self), np.bool_)
        used[codes] = True
        return self.take(np.flatnonzero(used)), (np.cumsum(used, dtype=np.int32) - 1)[codes]

    def to_list(self) -> list[Any]:
        return self.values.to_list()

    def verify(self) -> None:
        require(isinstance(self.values, pl.Series), "ids are not a column")
        require(self.values.n_unique() == len(self), "an id appears twice")
        require(not self.values.has_nulls(), "an id is missing")


def as_series(ids: IdsLike) -> pl.Series:
    """Return ids as a column. Mixed types and categories become text."""
    if isinstance(ids, Ids):
        return ids.values
    if isinstance(ids, pl.Series):
        series = ids
    elif isinstance(ids, np.ndarray) and ids.dtype != object:
        series = pl.Series(ids)
    else:
        alone = isinstance(ids, str) or not isinstance(ids, Iterable)
        given: Any = [ids] if alone else ids
        listed = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
        listed = [value.item() if isinstance(value, np.generic) else value for value in listed]
        if not all(type(value) is int and abs(value) < 2**63 for value in listed):
            kinds = {type(value) for value in listed}
            if kinds != {float}:
                listed = [None if value is None else str(value) for value in listed]
        series = pl.Series(listed, dtype=None if listed else pl.Int64)
    if isinstance(series.dtype, pl.Categorical | pl.Enum):
        return series.cast(pl.String)
    return series


def id_text(series: pl.Series) -> pl.Series:
    """Spell each id. A whole float is spelt as an integer, which is what pandas made it from."""
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def typed_ids(text: pl.Series) -> pl.Series:
    """Return integers if every id survives the round trip through int64, or else the text.

    >>> typed_ids(pl.Series(["7", "12"])).to_list(), typed_ids(pl.Series(["007"])).to_list()
    ([7, 12], ['007'])
    """
    numbers = text.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(text) else text


def concat_ids(columns: Sequence[pl.Series]) -> pl.Series:
    """Join columns of ids end to end, as text where their types differ."""
    filled = [column for column in columns if len(column)] or [columns[0]]
    if len({column.dtype for column in filled}) > 1:
        whole = all(column.dtype.is_integer() for column in filled)
        text = pl.concat([id_text(column) for column in filled])
        return typed_ids(text) if whole else text
    return pl.concat(filled)


def _positions(column: pl.Series, distinct: pl.Series) -> Codes:
    if not len(distinct):
        return np.full(len(column), -1, np.int32)
    require_working_tables()
    codes = pl.Series(np.arange(len(distinct), dtype=np.int32))
    found = column.replace_strict(distinct, codes, default=-1, return_dtype=pl.Int32)
    return found.to_numpy(writable=True)
