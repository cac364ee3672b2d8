"""The lines of a rule as they were given: items or tags, each for everyone or for one user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.types import Codes, Doubles, Mask, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, as_series, concat_ids, id_text
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.tables import names as usual
from rankwise.data.tables.availability import availability
from rankwise.data.tables.columns import ITEM_IDS, Kind, some
from rankwise.data.tables.frames import is_frame, to_polars
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import finite_numbers
from rankwise.data.tables.table import Table

RuleLike: TypeAlias = Any  # a `RuleTable`, a frame, or the plain forms of `as_rule_table`

MAX_BOOST = 100  # a boost of b has to look b + 1 times as far down the model's list

# In a table of items, these words would describe the item.
_QUERY = [name for name in usual.QUERY if name not in ("topic", "search", "request")]
# If such a column were passed over, its lines would hold for everyone.
_USER = [*usual.USER, "visitor", "client", "shopper", "buyer", "person", "personid", "viewer"]
_USER += ["reader", "listener", "employee", "employeeid", "login", "email", "useremail", "users"]
_WHOSE = {"user": _USER + _QUERY, "item": ITEM_IDS.usual["item"]}
FILTER = Kind(
    "item ids",
    _WHOSE | {"available": usual.AVAILABILITY + usual.QUANTITY},
    needed=["item"],
    unheaded=["item", "user"],
    uses_other_columns=True,
)
BOOSTS = Kind(
    "boosts",
    _WHOSE | {"tags": usual.TAGS, "amount": ["amount", "boost", "by", "weight", "value"]},
    needed=["amount"],
    unheaded=["item", "amount", "user"],
)
PINS = Kind(
    "pins",
    _WHOSE | {"position": ["position", "place", "slot", "pin", *usual.RANK]},
    needed=["item", "position"],
    unheaded=["item", "position", "user"],
)


@dataclass(frozen=True, eq=False)
class RuleTable:
    """The lines of one rule.

    Attributes:
        names: Each line's item, or its tag where `is_tag`.
        value: Each line's amount or position.
        users, user: The users or queries that are named, and each line's, or -1 for everyone.
        by_person: They come from a column of users, which the caller did not choose.
        available, available_column: What a filter's table says of each line's item, as in `Items`,
            and where. A blank is NaN.
        marks_bans: That column says which lines are bans, by its name or the caller's choice.
    """

    names: list[Any] | pl.Series
    value: Doubles | None = None
    is_tag: Mask | None = None
    users: Ids | None = None
    user: Codes | None = None
    by_person: bool = False
    available: Singles | None = None
    available_column: str = ""
    marks_bans: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def allowing(self) -> Mask:
        """Mark the lines of --only that allow their item: not those that are out of stock."""
        return np.ones(len(self), np.bool_) if self.available is None else self.available > 0

    def banning(self) -> Mask:
        """Mark the lines of --exclude that ban their item."""
        allowed = np.zeros(len(self), np.bool_) if self.available is None else self.available > 0
        if self.marks_bans:
            return ~allowed
        if allowed.any() and not allowed.all():
            column = self.available_column
            raise InputError(
                f"--exclude has a column {column}, so it may be a list of bans or of stock. To ban "
                f"only what is not available, give --columns available={column}, or give the table "
                "to --only. To ban every row, give --columns available= or remove that column."
            )
        return np.ones(len(self), np.bool_)


def as_rule_table(given: RuleLike, kind: Kind) -> RuleTable:
    """Take a rule in any form. Plain lists and dicts that name no user never touch Polars.

    Args:
        given: A frame, or a list of dicts, with the columns of the rule's file. A filter may also
            be ids, and boosts or pins a dict from each item to its amount or position.
        kind: `FILTER`, `BOOSTS` or `PINS`.

    >>> as_rule_table({"a": 2}, PINS).value.tolist(), as_rule_table(["a", "b"], FILTER).names
    ([2.0], ['a', 'b'])
    """
    if isinstance(given, RuleTable):
        return given
    if isinstance(given, Items | Interactions | Run | Judgments):
        given = given.to_frame()
    number = _number_role(kind)
    if number and isinstance(given, Mapping) and all(isinstance(v, Real) for v in given.values()):
        given = [{"item": item, number: value} for item, value in given.items()]
    if isinstance(given, list | tuple) and all(isinstance(line, Mapping) for line in given):
        return _of_dicts(given, kind)
    if is_frame(given):
        frame = to_polars(given)
        if number is None and frame.width == 1:
            return RuleTable(as_series(frame.to_series()))
        return rule_table_of([Table.of(frame, kind)], kind)
    if number is not None:
        raise InputError(f"Give {kind.what} as a frame, or as a dict of each item's {number}.")
    return RuleTable(given if isinstance(given, list) else as_series(given))


def rule_table_of(tables: Sequence[Table], kind: Kind) -> RuleTable:
    """Build a rule from tables, whether they came from files or a frame."""
    for table in tables:
        _require_plain_columns(table, kind)
    names, is_tag = zip(*(_names(table) for table in tables), strict=True)
    number = _number_role(kind)
    value = None if number is None else np.concatenate([_values(t, number) for t in tables])
    users, user = _coded(concat_ids([table.ids_or_null("user") for table in tables]))
    by_person = any(_is_by_person(table) for table in tables)
    rule = RuleTable(concat_ids(names), value, np.concatenate(is_tag), users, user, by_person)
    return _with_availability(rule, tables)


def _is_by_person(table: Table) -> bool:
    return "user" in table and "user" not in table.named and plain(table.roles["user"]) in _USER


def _with_availability(rule: RuleTable, tables: Sequence[Table]) -> RuleTable:
    said = [rows for table in tables if (rows := availability(table)) is not None]
    if not said:
        return rule
    table = next(table for table in tables if "available" in table)
    if len(said) < len(tables):
        raise InputError(
            f"{table.source} says what is available, and the rule's other files do not."
        )
    column = table.roles["available"]
    marks_bans = "available" in table.named or plain(column) in usual.BANNED
    available = np.concatenate(said)
    return replace(rule, available=available, available_column=column, marks_bans=marks_bans)


def _number_role(kind: Kind) -> str | None:
    return next((role for role in ("amount", "position") if role in kind.usual), None)


def _out_of_range(values: Doubles, role: str) -> tuple[Mask, str]:
    if role == "amount":
        return ~(np.abs(values) <= MAX_BOOST), f"a number from -{MAX_BOOST} to {MAX_BOOST}"
    fits = (values >= 1) & (values <= MAX_LIST_LENGTH) & (values == np.floor(values))
    return ~fits, f"a whole number from 1, the top of the list, to {MAX_LIST_LENGTH:,}"


def _of_dicts(lines: Sequence[Mapping[str, Any]], kind: Kind) -> RuleTable:
    number = _number_role(kind)
    targets = ["item", "tag"] if "tags" in kind.usual else ["item"]
    keys = {*targets, "user", "query", number}
    for line in lines:
        named = [key for key in targets if line.get(key) is not None]
        lacks_number = number is not None and not isinstance(line.get(number), Real)
        if len(named) != 1 or lacks_number or line.keys() - keys:
            wanted = " or ".join(targets) + (f", {number}" if number else "")
            raise InputError(f"Give each of the {kind.what} {wanted} and perhaps user, not {line}.")
    is_tag = np.array([line.get("item") is None for line in lines], np.bool_)
    names = [line["tag" if tag else "item"] for line, tag in zip(lines, is_tag, strict=True)]
    values = None
    if number is not None:
        values = np.array([line[number] for line in lines], np.float64)
        wrong, wanted = _out_of_range(values, number)
        if wrong.any():
            at = int(wrong.argmax())
            raise InputError(f"The {number} of {names[at]} must be {wanted}, not {values[at]:g}.")
    users = [line.get("user", line.get("query")) for line in lines]
    if all(user is None for user in users):
        return RuleTable(names, values, is_tag)
    by_person = any(line.get("user") is not None for line in lines)
    named_users, user = _coded(as_series(users))
    return RuleTable(names, values, is_tag, named_users, user, by_person)


def _coded(column: pl.Series) -> tuple[Ids, Codes] | tuple[None, None]:
    users = Ids.of(column.drop_nulls())
    return (users, users.find(column)) if len(users) else (None, None)


def _require_plain_columns(table: Table, kind: Kind) -> None:
    guessed = not table.headed and table.form == "table" and "user" not in table.named
    if guessed and "user" in table:
        header = ",".join(["user", *kind.unheaded[:-1]])
        raise InputError(
            f"{table.source} has no header to say which column holds the items. Add one such as "
            f"{header}, or number the columns with --columns user=1,item=2."
        )
    if len(table) and "item" not in table and "tags" not in table:
        raise InputError(
            f"{table.source} has no item or tag column. Say which with --columns item=NAME or "
            f"tags=NAME. Those in use are: {some(table.frame.columns)}."
        )


def _names(table: Table) -> tuple[pl.Series, Mask]:
    """A line with both an item and a tag is for the item, which the tag only describes."""
    if not len(table):
        return pl.Series([], dtype=pl.Int64), np.zeros(0, np.bool_)
    if "tags" not in table:
        return table.ids("item"), np.zeros(len(table), np.bool_)
    items = id_text(table.ids_or_null("item"))
    if not items.has_nulls():
        return items, np.zeros(len(table), np.bool_)
    names = items.fill_null(id_text(table.ids_or_null("tags")))
    table.refuse(names.is_null(), names, "there is neither an item nor a tag. Give one.")
    return names, items.is_null().to_numpy()


def _values(table: Table, role: str) -> Doubles:
    if not len(table):
        return np.zeros(0)
    values = finite_numbers(table, role)
    wrong, wanted = _out_of_range(values, role)
    table.refuse(wrong, table[role], f"the {role} must be {wanted}, not {{}}.")
    return values
