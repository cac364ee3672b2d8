"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from rankwise.core.errors import InputError, SettingError, require_choice, warn
from rankwise.data.tables import names as usual
from rankwise.data.tables.names import plain

Columns: TypeAlias = Mapping[str, str] | str | None

ROLES = ["user", "query", "item", "rating", "time", "weight", "grade", "rank", "score"]
ROLES += ["title", "tags", "vector", "group", "event", "liked", "quantity", "subtopic"]
ROLES += ["session", "position", "click", "propensity", "segment", "amount", "text", "arm"]
ROLES += ["status", "basket", "step", "available", "visit", "page", "impressions"]
_OTHER_SPELLING = {"id": "item", "timestamp": "time", "genres": "tags", "label": "grade"}
# One --columns serves all of a command's files, so a name for any other role may well be absent.
_NAMED_FOR_ONE_FILE = {"rating", "time", "grade", "title", "tags", "vector", "event"}
RIVALLED = ["user", "query", "item", "time"]
_SAME_THING = {"user": "query", "query": "user"}


@dataclass(frozen=True)
class Kind:
    """A kind of table: its roles with their usual names, and the roles that it cannot lack.

    `unheaded` is the order of the columns where there is no header. `listed` is set if one row may
    hold a whole list of items, and is the role of a number that comes with each. `named` has the
    columns that the caller chose, as `parse_columns` gives them.
    """

    what: str
    usual: Mapping[str, Sequence[str]]
    needed: Sequence[str]
    unheaded: Sequence[str] = ()
    uses_other_columns: bool = False
    listed: str | None = None
    numeric: Sequence[str] = ()  # roles, beyond the usual ones, that hold numbers
    last_resorts: Mapping[str, Sequence[str]] = field(default_factory=dict)  # names, by role
    only_beside: Mapping[str, str] = field(default_factory=dict)  # the column that a role needs
    named: Mapping[str, str] = field(default_factory=dict, compare=False)

    def naming(self, named: Mapping[str, str]) -> "Kind":
        return replace(self, named=named)

    def with_roles(self, roles: Mapping[str, Sequence[str]]) -> "Kind":
        return replace(self, usual={**self.usual, **roles})

    def roles_in(self, names: Sequence[str]) -> dict[str, str]:
        """Return each role's column: the one named for it if it is here, or else the most usual."""
        roles = {}
        for role in self.usual:
            wanted = self.named.get(role, self.named.get(_SAME_THING.get(role, role)))
            if wanted and (name := column_called(wanted, names)) is not None:
                roles[role] = name
        # Weights and groups keep their usual role too, as in --weight rating --min-rating 4.
        taken = {name for role, name in roles.items() if role not in ("weight", "group")}
        free = {plain(name): name for name in reversed(names) if name not in taken}
        for role, spellings in self.usual.items():
            possible = role not in self.only_beside or self.only_beside[role] in map(plain, names)
            if role not in roles and self.named.get(role) != "" and possible:
                wanted_names = [*spellings, *self.last_resorts.get(role, [])]
                spelling = next((spelling for spelling in wanted_names if spelling in free), None)
                if spelling is not None:
                    roles[role] = free.pop(spelling)
        if plain(roles.get("status", "")) == "financialstatus" and "name" in free:
            roles.setdefault("basket", free["name"])  # as Shopify calls an order's number
        return {role: roles[role] for role in self.usual if role in roles}

    def candidates(self, names: Sequence[str], roles: Mapping[str, str]) -> list[str]:
        """Return the columns that have a role, and those that may yet take one from them."""
        rivals = {name for role in RIVALLED if role in roles for name in self.usual.get(role, [])}
        rivals -= {"", *usual.LISTED}
        kept = {*roles.values(), *item_columns(names, roles.get("item", ""))}
        return [name for name in names if name in kept or plain(name) in rivals]

    def require(self, source: str, names: Sequence[str], roles: Mapping[str, str]) -> None:
        """Refuse a table that lacks a needed column, and remark on a named one that it lacks."""
        if missing := [role for role in self.needed if role not in roles]:
            flag = ",".join(f"{role}=NAME" for role in missing)
            raise InputError(
                f"{source} has no {' or '.join(missing)} column. Its columns are: {some(names)}. "
                f"If it does hold {self.what}, say which with --columns {flag}."
            )
        for role in _NAMED_FOR_ONE_FILE & self.named.keys() & self.usual.keys():
            name = self.named[role]
            if name and column_called(name, names) is None and role not in names:
                warn(f"{source} has no column {name!r}. Its columns are: {some(names)}.")


_ITEMS = usual.ITEM + usual.LISTED
_LOGGED = {"time": usual.TIME, "liked": usual.LIKED, "event": usual.EVENT}
_LOGGED |= {"quantity": usual.QUANTITY, "status": usual.STATUS}
_LOGGED |= {"basket": usual.BASKET, "step": usual.STEP}
INTERACTIONS = Kind(
    "interactions",
    {"user": usual.USER, "item": _ITEMS, "rating": [*usual.RATING, "score"], "weight": []}
    | _LOGGED,
    needed=["user", "item"],
    unheaded=["user", "item", "rating", "time"],
    listed="rating",
    last_resorts={"user": usual.VISIT},
)
JUDGMENTS = Kind(
    "judgments",
    {"query": usual.QUERY + usual.USER, "item": _ITEMS, "grade": usual.GRADE}
    | {"rating": usual.RATING, "subtopic": usual.SUBTOPIC, "rank": ["rank"], "score": ["score"]}
    | _LOGGED,
    needed=["query", "item"],
    unheaded=["query", "item", "rating", "time"],
    listed="grade",
    last_resorts={"query": usual.VISIT},
)
RUN = Kind(
    "a run",
    {"query": usual.QUERY + usual.USER, "item": _ITEMS}
    | {"rank": usual.RANK, "score": usual.SCORE + usual.DISTANCE},
    needed=["query", "item"],
    unheaded=["query", "item", "rank", "score"],
    listed="score",
    last_resorts={"query": usual.VISIT},
)
DOCUMENTS = Kind(
    "documents",
    {"query": usual.QUERY, "item": [*usual.ITEM, "id"], "grade": usual.GRADE},
    needed=["query"],
    uses_other_columns=True,
)
ITEMS = Kind(
    "items",
    {"item": ["itemid", *usual.ITEM_IDS, "id", *usual.ITEM, ""], "title": usual.TITLE}
    | {"tags": usual.TAGS, "vector": usual.VECTOR, "group": usual.GROUP}
    | {"available": usual.AVAILABILITY, "amount": []},
    needed=["item"],
    unheaded=["item", "title", "tags"],
    uses_other_columns=True,
)
USER_IDS = Kind(
    "user ids",
    {"user": [*usual.USER, *usual.QUERY, "id", "users"]},
    needed=["user"],
    unheaded=["user"],
    last_resorts={"user": usual.VISIT},
)
ITEM_IDS = Kind("item ids", {"item": [*usual.ITEM, "id", "items"]}, ["item"], ["item"])
ID_LISTS = {"user": USER_IDS, "item": ITEM_IDS}
# A row of data may well hold the words that name the roles left out here.
USUAL_NAMES = frozenset(usual.ITEM + usual.SCORE) | frozenset(
    name
    for kind in (INTERACTIONS, JUDGMENTS, RUN, ITEMS)
    for role, names in kind.usual.items()
    for name in names
    if name and role not in ("event", "liked", "subtopic", "status", "basket", "step", "available")
    if name not in usual.LISTED[1:]
)


def parse_columns(columns: Columns) -> dict[str, str]:
    """Return the column named for each role. An empty name means that there is none.

    >>> parse_columns("user=visitor, item=sku")
    {'user': 'visitor', 'item': 'sku'}
    """
    if isinstance(columns, str):
        parts = [part for part in re.split(r",(?=\s*\w+\s*=|\s*$)", columns) if part.strip()]
        if not all("=" in part for part in parts):
            raise SettingError(f"--columns takes pairs such as user=a,item=b, not {columns!r}.")
        columns = {part.split("=")[0]: part.partition("=")[2].strip() for part in parts}
    named = {}
    for given, name in (columns or {}).items():
        role = given.strip().lower()
        role = _OTHER_SPELLING.get(role, role)
        require_choice("column role", role, ROLES)
        named[role] = str(name)
    return named


def column_called(wanted: str, names: Sequence[str]) -> str | None:
    """Return the column with this name, or else the one that differs only in its spelling."""
    if wanted in names:
        return wanted
    return next((name for name in names if plain(name) == plain(wanted) != ""), None)


def item_columns(names: Sequence[str], first: str) -> list[str]:
    """Return rec1, rec2 and so on in order, if `first` starts such a family."""
    stem = plain(first)[:-1] if plain(first) in usual.FIRST_OF_MANY else "\n"
    family = [name for name in names if re.fullmatch(stem + r"\d{1,6}", plain(name))]
    return sorted(family, key=lambda name: int(plain(name).removeprefix(stem)))


def some(names: Sequence[str], count: int = 20) -> str:
    """List the first few names, for a message."""
    more = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(name[:60] for name in names[:count]) + more
