"""From a table of what was shown and clicked to arrays with one entry for each impression."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.types import Array, Codes, Doubles
from rankwise.data.ids import Ids
from rankwise.data.log.pairs import distinct_keys, pair_keys
from rankwise.data.tables import names as usual
from rankwise.data.tables.columns import Kind, match_roles, some
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import finite_numbers, numbers
from rankwise.data.tables.table import Table, counted, joined_ids

# What a user may do with a result: each signal's usual names, and what it counts for by default.
_SIGNALS = {
    "click": ["click", "clicked", "isclick", "isclicked", "clickbool", "clicks"],
    "cart": ["cart", "addtocart", "addedtocart", "carted", "iscart", "basket"],
    "purchase": ["purchase", "purchased", "ispurchase", "bought", "ordered", "bookingbool"],
}
USUAL_WEIGHTS = {"click": 1.0, "cart": 3.0, "purchase": 10.0}

_SESSION = ["sessionid", "session", "impressionid", "serpid", "searchid", "requestid"]
_QUERY = ["queryid", "qid", "query", "querytext", "searchterm", "searchquery", *usual.QUERY]
CLICKS = Kind(
    "a click log",
    {"query": _QUERY, "session": _SESSION, "item": [*usual.ITEM, "url", "id"]}
    | {"position": ["position", "pos", "rank"], **_SIGNALS}
    | {"event": [name for name in usual.EVENT if name != "type"]}
    | {"weight": [], "propensity": ["propensity"], "grade": usual.GRADE},
    needed=["query", "item", "position"],
    numeric=["propensity", "position", *_SIGNALS],
)


class Impressions(NamedTuple):
    """Each time that a document was shown. `pair` is its query and item, as a code from 0.

    Pairs are sorted by query. `pair_of_row` follows the tables' rows, which in a log of events
    outnumber the impressions. `value` is the weighted sum of the click and any stronger signals.
    """

    queries: Ids
    items: Ids
    query_of_pair: Codes
    item_of_pair: Codes
    pair_of_row: Codes
    pair: Codes
    position: Codes
    value: Doubles
    weight: Doubles | None
    propensity: Doubles | None


def is_click_log(columns: Sequence[str], named: Mapping[str, str]) -> bool:
    """Whether a table with these columns says what was shown where, and what was clicked.

    >>> is_click_log(["session", "query", "item", "position", "click"], {})
    True
    >>> is_click_log(["query", "item", "grade", "position", "clicks"], {})
    False
    """
    roles = match_roles(columns, CLICKS, named)
    if not {"query", "item", "position"} <= roles.keys():
        return False
    if any(named.get(role) and role in roles for role in ("session", "position", "click")):
        return bool(roles.keys() & {*_SIGNALS, "event", "grade"})
    if "session" in roles and "click" in roles:
        return "grade" not in roles or plain(roles["click"]) != "clicks"
    if "grade" in roles:
        return False
    if "session" in roles:
        return "event" in roles
    return "click" in roles and plain(roles["click"]) != "clicks"  # which may be a feature


def click_kind(weights: Mapping[str, float] | None) -> Kind:
    """Return the kind of table, with a role for each other signal that has a weight."""
    others = {_role(name): [plain(name)] for name in weights or {} if _role(name) not in _SIGNALS}
    return replace(CLICKS, usual={**CLICKS.usual, **others})


def impressions_of(tables: Sequence[Table], weights: Mapping[str, float] | None) -> Impressions:
    """Read the rows of click logs. `weights` says what each signal counts for."""
    queries, query = Ids.encode(joined_ids(tables, "query"))
    items, item = Ids.encode(joined_ids(tables, "item"))
    keys, pair_of_row = distinct_codes(pair_keys(query, item))
    del query, item
    rows: dict[str, Any] = {
        "pair": pair_of_row,
        "position": np.concatenate([_positions(table) for table in tables]),
        "value": np.concatenate([_values(table, weights) for table in tables]),
        "weight": _optional(tables, "weight"),
        "propensity": _optional(tables, "propensity"),
    }
    if _lists_events(tables[0]):
        rows = _merged_events(tables, rows)
    position = rows["position"].astype(np.int32)
    if position.min() == 0:
        position += 1
        tables[0].note("positions counted from 0")
    _require_both_outcomes(tables[0], rows["value"])
    pairs = (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
    outcomes = rows["value"], rows["weight"], rows["propensity"]
    return Impressions(queries, items, *pairs, pair_of_row, rows["pair"], position, *outcomes)


def require_named_columns(table: Table, named: Mapping[str, str]) -> None:
    """Refuse a log that lacks a column which was named for it, since the result would differ."""
    for role in ("session", "position", "click", "weight", "propensity"):
        if named.get(role) and role not in table:
            raise InputError(f"{table.source} has no column {named[role]!r}. Correct --columns.")


def distinct_codes(keys: Array) -> tuple[Array, Codes]:
    """Return the distinct keys in order, and each row's place among them."""
    distinct = distinct_keys(keys)
    return distinct, np.searchsorted(distinct, keys).astype(np.int32)


def _role(signal: str) -> str:
    known = (role for role, names in _SIGNALS.items() if plain(signal) in names)
    return next(known, f"signal {plain(signal)}")


def _lists_events(table: Table) -> bool:
    """Whether a row is one event, such as an impression or a click, and not one result."""
    return "event" in table and "click" not in table


def _positions(table: Table) -> Doubles:
    if _lists_events(table):  # a purchase need not repeat the place
        position = numbers(table, table.roles["position"])
    else:
        position = finite_numbers(table, "position")
    wrong = (position < 0) | (position > MAX_LIST_LENGTH) | (np.floor(position) < position)
    problem = "the position {} is not a place in a list. Give a whole number, from 0 or from 1."
    table.refuse(pl.Series(wrong), table["position"], problem)
    return position


def _values(table: Table, weights: Mapping[str, float] | None) -> Doubles:
    worth = {_role(name): weight for name, weight in (weights or USUAL_WEIGHTS).items()}
    if _lists_events(table):
        types, code = Ids.encode(table.ids("event"))
        roles = [_role(name) for name in types.text]
        found, value = set(roles), np.array([worth.get(role, 0.0) for role in roles])[code]
        present = f"Its events are: {some(types.text.to_list())}."
    else:
        columns = {role: table.roles[role] for role in worth if role in table}
        if "click" in worth and "click" not in table and "grade" in table:
            columns["click"] = table.roles["grade"]
        found, value = set(columns), np.zeros(len(table))
        for role, column in columns.items():
            value += worth[role] * _counts(table, column)
        present = "Give a column of that name, with 1 where it happened."
    absent = [name for name in weights or [] if _role(name) not in found]
    if absent:
        raise InputError(f"{table.source} has no signal {some(absent)}. {present}")
    if found & worth.keys() - {"click"}:
        used = [f"{role.split()[-1]}={worth[role]:g}" for role in worth if role in found]
        table.note(f"signals {','.join(used)}")
    return value


def _counts(table: Table, column: str) -> Doubles:
    """A blank is 0, as a join of impressions with clicks leaves it."""
    remedy = "Give 1 where it happened, and 0 or nothing where it did not."
    count = numbers(table, column, remedy)
    wrong = pl.Series((count < 0) | np.isinf(count))
    table.refuse(wrong, table.frame[column], f"{{}} in the column {column} is no count. {remedy}")
    return np.nan_to_num(count)


def _optional(tables: Sequence[Table], role: str) -> Doubles | None:
    lacking = [table.source for table in tables if role not in table]
    if len(lacking) == len(tables):
        return None
    if lacking:
        raise InputError(f"{lacking[0]} has no {role} column, and another log has. Give it one.")
    parts = [finite_numbers(table, role) for table in tables]
    for table, part in zip(tables, parts, strict=True):
        if role == "weight":
            table.refuse(pl.Series(part < 0), table[role], "the weight {} is negative. Correct it.")
            continue
        # Against the first place's, a look may be a little over 1. Inverses are so on average.
        wrong = (part <= 0) | ((part > 1) & (part.mean() > 1))
        problem = "the propensity {} is not the chance of a look, which is above 0 and up to 1."
        table.refuse(pl.Series(wrong), table[role], f"{problem} Do not give its inverse.")
    return np.concatenate(parts)


def _merged_events(tables: Sequence[Table], rows: dict[str, Any]) -> dict[str, Any]:
    """Make one impression of the events that a session had with a document."""
    if any("session" not in table for table in tables):
        raise InputError(
            f"{tables[0].source} lists events, and needs a session column to tell which "
            "impression each belongs to. Name it with --columns session=NAME."
        )
    given = {name: column for name, column in rows.items() if column is not None}
    events = pl.DataFrame(given).with_columns(session=joined_ids(tables, "session")).fill_nan(None)
    firsts = pl.exclude("session", "pair", "value").drop_nulls().first()
    merged = events.group_by("session", "pair", maintain_order=True).agg(pl.sum("value"), firsts)
    placed = merged.drop_nulls("position")
    if not placed.height:
        raise InputError(f"{tables[0].source} has no row with a position. Fill them in.")
    if placed.height < merged.height:
        tables[0].note(f"{counted(merged.height - placed.height, 'event')} never shown, left out")
    return {name: placed[name].to_numpy() if name in given else None for name in rows}


def _require_both_outcomes(table: Table, value: Doubles) -> None:
    if not value.any():
        raise InputError(
            f"{table.source} has no clicks. Name their column with --columns click=NAME, or the "
            "events that count with --events."
        )
    if value.all():
        raise InputError(
            f"Every row of {table.source} is a click. Add the results that were shown and not "
            "clicked, with a click of 0."
        )
