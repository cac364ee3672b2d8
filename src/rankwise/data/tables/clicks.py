"""From a table of what was shown and clicked to arrays with one entry for each impression."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.log.pairs import distinct_keys, pair_keys
from rankwise.data.log.vocabulary import UNUSED, event_type
from rankwise.data.tables import names as usual
from rankwise.data.tables.columns import Kind, some
from rankwise.data.tables.names import plain
from rankwise.data.tables.numbers import finite_numbers, numbers
from rankwise.data.tables.shown import complete_events, lists_events, one_for_each_result
from rankwise.data.tables.table import Table, blanks, joined_ids

Weights: TypeAlias = Mapping[str, float] | None  # what each signal counts for, if not the usual

# What a user may do with a result: each signal's usual names, and what it counts for by default.
_SIGNALS = {
    "click": ["click", "clicked", "isclick", "isclicked", "clickbool", "clicks"],
    "cart": ["cart", "addtocart", "addedtocart", "carted", "iscart", "basket"],
    "purchase": ["purchase", "purchased", "ispurchase", "bought", "ordered", "bookingbool"],
}
USUAL_WEIGHTS = {"click": 1.0, "cart": 3.0, "purchase": 10.0}

# An id of one list comes before that of a visit, which may hold several.
_VISIT = ["sessionid", "session", "visitid"]
_LIST = ["searchid", "serpid", "requestid", "impressionid", *_VISIT]
_QUERY = ["queryid", "qid", *usual.QUERY_WORDS, *usual.QUERY]
_UBI_ITEM, _UBI_POSITION = "eventattributesobjectobjectid", "eventattributespositionordinal"
_BESIDE_TOTALS = {*usual.TIME, "ctr", "clickthroughrate"}
_FREQUENT = 0.01  # of the rows
CLICKS = Kind(
    "a click log",
    {"query": _QUERY, "session": _LIST, "visit": _VISIT}
    | {"item": [*usual.ITEM, _UBI_ITEM, "url", "id"]}
    | {"position": ["position", "pos", "rank", "ordinal", _UBI_POSITION], **_SIGNALS}
    | {"page": ["page", "pagenumber", "pagenum", "pageno", "pageindex"]}
    | {"impressions": ["impressions", "views", "shown", "shows"]}
    | {"event": [name for name in usual.EVENT if name != "type"]}
    | {"weight": [], "propensity": ["propensity"], "grade": usual.GRADE},
    needed=["query", "item", "position"],
    numeric=["propensity", "position", "impressions", *_SIGNALS],
    only_beside={"impressions": "clicks"},
)


class Impressions(NamedTuple):
    """Each time that a document was shown. `pair` is its query and item, as a code from 0.

    Pairs are sorted by query. `pair_of_row` and `clicked_row` follow the tables' rows, which need
    not be one impression each. `value` is the weighted sum of the click and any stronger signals.
    """

    queries: Ids
    items: Ids
    query_of_pair: Codes
    item_of_pair: Codes
    pair_of_row: Codes
    clicked_row: Mask
    pair: Codes
    position: Codes
    value: Doubles
    weight: Doubles | None
    propensity: Doubles | None

    @property
    def offsets(self) -> Offsets:
        """Each query's first pair."""
        return offsets_of(np.bincount(self.query_of_pair))


def is_click_log(columns: Sequence[str], named: Mapping[str, str]) -> bool:
    """Whether a table with these columns says what was shown where, and what was clicked.

    >>> is_click_log(["session", "query", "item", "position", "click"], {})
    True
    >>> is_click_log(["query", "item", "grade", "position", "clicks"], {})
    False
    """
    roles = CLICKS.naming(named).roles_in(columns)
    if not {"query", "item", "position"} <= roles.keys():
        return False
    if any(named.get(role) and role in roles for role in ("session", "position", "click")):
        return bool(roles.keys() & {*_SIGNALS, "event", "grade"})
    if "session" in roles and "click" in roles:
        return "grade" not in roles or plain(roles["click"]) != "clicks"
    if "grade" in roles:
        return False
    if "session" in roles or "event" in roles:
        return "event" in roles
    if "impressions" in roles:  # beside features, such totals are features too
        return all(name in roles.values() or plain(name) in _BESIDE_TOTALS for name in columns)
    return "click" in roles and plain(roles["click"]) != "clicks"  # which may be a feature


def click_kind(weights: Weights) -> Kind:
    """Return the kind of table, with a role for each other signal that has a weight."""
    others = {_role(name): [plain(name)] for name in weights or {} if _role(name) not in _SIGNALS}
    return CLICKS.with_roles(others)


def impressions_of(tables: Sequence[Table], weights: Weights) -> Impressions:
    """Read the rows of click logs."""
    for table in tables:
        for role in ("session", "position", "click", "weight", "propensity"):
            if (name := table.asked.get(role)) and role not in table:  # the result would differ
                raise InputError(f"{table.source} has no column {name!r}. Correct --columns.")
    complete_events(tables)
    queries, query = Ids.encode(joined_ids(tables, "query"))
    items, item = Ids.encode(joined_ids(tables, "item"))
    query, item, pair_of_row = distinct_pairs(query, item)
    rows = _rows(tables, weights).with_columns(pair=pair_of_row)
    clicked_row = rows["value"].to_numpy() > 0
    rows = one_for_each_result(rows, tables[0])
    _require_both_outcomes(tables[0], rows["value"].to_numpy())
    return Impressions(
        queries,
        items,
        query,
        item,
        pair_of_row,
        clicked_row,
        rows["pair"].to_numpy(),
        np.minimum(rows["position"].to_numpy(), MAX_LIST_LENGTH).astype(np.int32),
        rows["value"].to_numpy(),
        rows["weight"].to_numpy() if "weight" in rows else None,
        rows["propensity"].to_numpy() if "propensity" in rows else None,
    )


def _rows(tables: Sequence[Table], weights: Weights) -> pl.DataFrame:
    """Return the columns that all the tables have, under the names that the later steps use."""

    def all_have(role: str) -> bool:
        return all(role in table for table in tables)

    columns: dict[str, Doubles | pl.Series | None] = {
        "position": np.concatenate([_positions(table) for table in tables]),
        "value": np.concatenate([_values(table, weights) for table in tables]),
    }
    columns |= {role: _optional(tables, role) for role in ("weight", "propensity", "impressions")}
    if all_have("impressions") and all_have("click"):
        columns["click"] = np.concatenate([_counts(t, t.roles["click"]) for t in tables])
    if all_have("page"):  # which holds no numbers where it is an address
        columns["page"] = pl.concat([t["page"].cast(pl.Float32, strict=False) for t in tables])
    if all_have("session") and lists_events(tables[0]):
        columns["list"] = joined_ids(tables, "session")
    elif all_have("session") and not any(blanks(table["session"]).any() for table in tables):
        columns["list"] = concat_ids([table["session"] for table in tables])
    if all_have("visit"):
        columns["visit"] = concat_ids([table["visit"] for table in tables])
    given = {name: cells for name, cells in columns.items() if cells is not None}
    return pl.DataFrame(given, nan_to_null=True)


def distinct_pairs(first: Array, second: Array) -> tuple[Codes, Codes, Codes]:
    """Return the two halves of each distinct pair of codes, in order, and each row's pair."""
    keys = pair_keys(first, second)
    distinct = distinct_keys(keys)
    pair = np.searchsorted(distinct, keys).astype(np.int32)
    return (distinct >> 32).astype(np.int32), (distinct & 0xFFFFFFFF).astype(np.int32), pair


def _role(signal: str) -> str:
    known = (role for role, names in _SIGNALS.items() if plain(signal) in names)
    common = event_type(signal).name
    return next(known, common if common in _SIGNALS else f"signal {plain(signal)}")


def _positions(table: Table) -> Doubles:
    if lists_events(table):  # a purchase need not repeat the place
        position = numbers(table, table.roles["position"])
    else:
        position = finite_numbers(table, "position")
    wrong = (position < 0) | (position > MAX_LIST_LENGTH) | (np.floor(position) < position)
    problem = "the position {} is not a place in a list. Give a whole number, from 0 or from 1."
    table.refuse(wrong, table["position"], problem)
    return position


def _values(table: Table, weights: Weights) -> Doubles:
    worth = {_role(name): max(weight, 0) for name, weight in (weights or USUAL_WEIGHTS).items()}
    if lists_events(table):
        types, code = Ids.encode(table.ids("event"))
        roles = [_role(name) for name in types.text]
        if weights is None:
            _require_known_types(table, types.text.to_list(), np.bincount(code))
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
    if absent := [name for name in weights or [] if _role(name) not in found]:
        raise InputError(f"{table.source} has no signal {some(absent)}. {present}")
    if found & worth.keys() - {"click"}:
        used = [f"{role.split()[-1]}={worth[role]:g}" for role in worth if role in found]
        table.note(f"signals {','.join(used)}")
    return value


def _require_known_types(table: Table, names: list[str], rows: Array) -> None:
    """Any of them might be a click."""
    unknown = [_role(name) not in _SIGNALS and event_type(name).meaning == UNUSED for name in names]
    if rows[unknown].sum() >= _FREQUENT * len(table):
        raise InputError(
            f"{table.source} has event types that are not known: "
            f"{some(np.array(names)[unknown].tolist())}. Say which types count, and for how much, "
            "with --events, such as --events click=1,purchase=10."
        )


def _counts(table: Table, column: str) -> Doubles:
    """A blank is 0, as a join of impressions with clicks leaves it."""
    remedy = "Give 1 where it happened, and 0 or nothing where it did not."
    count = numbers(table, column, remedy)
    wrong = (count < 0) | np.isinf(count)
    table.refuse(wrong, table.frame[column], f"{{}} in the column {column} is no count. {remedy}")
    return np.nan_to_num(count)


def _optional(tables: Sequence[Table], role: str) -> Doubles | None:
    lacking = [table.source for table in tables if role not in table]
    if len(lacking) == len(tables):
        return None
    if lacking:
        raise InputError(f"{lacking[0]} has no {role} column, and another log has. Give it one.")
    parts = [numbers(table, table.roles[role]) for table in tables]
    # A server that explores gives a propensity only to the few items that it placed at random.
    if role != "propensity" or np.isnan(np.concatenate(parts)).mean() < 0.5:
        parts = [finite_numbers(table, role) for table in tables]
    for table, part in zip(tables, parts, strict=True):
        if role != "propensity":
            table.refuse(part < 0, table[role], f"the {role} {{}} is negative. Correct it.")
            continue
        # Against the first place's, a look may be a little over 1. Inverses are so on average.
        wrong = (part <= 0) | ((part > 1) & (np.nan_to_num(part, nan=1).mean() > 1))
        problem = "the propensity {} is not the chance of a look, which is above 0 and up to 1."
        table.refuse(wrong, table[role], f"{problem} Do not give its inverse.")
    return np.concatenate(parts)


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
