"""A rule's lines in a model's codes, with all that the model does not know counted and named."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import warn
from rankwise.core.ragged import take_rows
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions
from rankwise.data.ids import Ids
from rankwise.data.log.pairs import pair_keys
from rankwise.data.rule_table import RuleTable
from rankwise.data.tables.table import counted
from rankwise.rules.described import spelt_otherwise
from rankwise.rules.sources import looked_up

_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines in order of user and then of code. Those for everyone come first, as user -1.

    Attributes:
        users: The users or queries that the rule names, if any.
        code: Each line's item or tag.
        value: Each line's amount or position.
    """

    users: Ids | None
    user: Codes
    code: Codes
    value: Doubles

    @staticmethod
    def of(table: RuleTable, code: Codes) -> "Lines":
        """Keep the lines whose `code` is not -1."""
        user = np.full(len(code), -1, np.int32) if table.user is None else table.user
        value = np.ones(len(code)) if table.value is None else table.value
        known = np.flatnonzero(code >= 0)
        order = known[np.lexsort((value[known], code[known], user[known]))]
        lines = Lines(table.users, user[order], code[order], value[order])
        repeated = (lines.keys[1:] == lines.keys[:-1]) & (lines.value[1:] == lines.value[:-1])
        return lines.keep(np.append(True, ~repeated)) if repeated.any() else lines

    def keep(self, lines: Mask) -> "Lines":
        return Lines(self.users, self.user[lines], self.code[lines], self.value[lines])

    @cached_property
    def keys(self) -> Positions:
        return pair_keys(self.user, self.code)

    @cached_property
    def shared(self) -> slice:
        """Where the lines for everyone are."""
        return slice(0, int(np.searchsorted(self.user, 0)))

    @property
    def clash(self) -> int | None:
        """The first line for whose user and code the next line has another value."""
        twice = np.flatnonzero(self.keys[1:] == self.keys[:-1])
        return int(twice[0]) if len(twice) else None

    @cached_property
    def _offsets(self) -> Offsets:
        return np.searchsorted(self.user, np.arange(len(self.users or ()) + 1))

    def users_among(self, queries: Ids) -> Codes:
        """Return each query's code in `users`, or -1 if no line is its own."""
        if self.users is None:
            return np.full(len(queries), -1, np.int32)
        return self.users.find(queries)

    def own(self, user: Array) -> tuple[Offsets, Positions]:
        """Return the offsets and the positions of these users' own lines."""
        return take_rows(self._offsets, user)

    def own_value(self, user: Array, code: Array) -> Doubles:
        """Return the value of each user's own line for each code, or 0."""
        return np.where(user < 0, 0, looked_up(self.keys, self.value, pair_keys(user, code), 0))

    def whose(self, line: int) -> str:
        """Say whom a line is for, in a message."""
        user = int(self.user[line])
        return "" if user < 0 or self.users is None else f" for {self.users.text[user]}"


def item_lines(
    table: RuleTable,
    catalogue: Ids,
    flag: str,
    holding: Mask | None = None,
    *,
    loosely: bool = False,
) -> Lines:
    """Return the lines that name an item of the catalogue, and warn of those that name another.

    With `holding`, only the marked lines count. With `loosely`, an unknown id stands for one that
    is nearly the same, since a ban must not miss because a spreadsheet dropped its zeros.
    """
    code = catalogue.find(table.names) if len(table) else np.zeros(0, np.int32)
    if loosely and (absent := code < 0).any():
        code[absent] = spelt_otherwise(catalogue, _names_on(table, absent))
    is_item = np.ones(len(code), np.bool_) if table.is_tag is None else ~table.is_tag
    is_item = is_item if holding is None else is_item & holding
    unknown = distinct_names(table, is_item & (code < 0))
    if unknown and not (code[is_item] >= 0).any():
        warn(f"The model knows none of the items in {flag}: {first_of(unknown)}.")
    elif unknown:
        items = counted(len(unknown), "item")
        warn(f"{flag} names {items} that the model cannot list: {first_of(unknown)}.")
    return Lines.of(table, np.where(is_item, code, np.int32(-1)))


def distinct_names(table: RuleTable, lines: Mask) -> list[Any]:
    """Return what the marked lines name, each once."""
    return list(dict.fromkeys(_names_on(table, lines))) if lines.any() else []


def _names_on(table: RuleTable, lines: Mask) -> list[Any]:
    if isinstance(table.names, pl.Series):
        return table.names.filter(lines).to_list()
    return list(compress(table.names, lines))


def first_of(names: list[Any]) -> str:
    """Name the first few, and count the rest.

    >>> first_of(list("abcdefg"))
    'a, b, c, d, e and 2 more'
    """
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(str(name)[:60] for name in names[:_MOST_NAMED]) + more
