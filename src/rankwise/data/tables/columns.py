"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from rankwise.core.errors import InputError, SettingError, require_choice, warn

Columns: TypeAlias = Mapping[str, str] | str | None


def _id_names(things: str, short: str) -> list[str]:
    """A column of ids is preferred to a bare noun, which may hold names."""
    nouns = things.split()
    return [f"{noun}{end}" for end in ("id", "ids", "") for noun in nouns] + short.split()


# Each list is in order of preference, and spelt as `plain` leaves it.
_USER = _id_names("user", "uid username") + _id_names("customer member reviewer account", "")
_QUERY = _id_names("query", "qid") + _id_names("topic search request", "")
_ITEM = [
    *_id_names("item", "iid"),
    *_id_names("movie film anime product book track song video article game show", "asin isbn"),
    *_id_names("doc document corpus passage business", "docno pid"),
]
_RATING = ["rating", "ratings", "stars", "userrating", "bookrating", "feedback"]
_GRADE = ["grade", "relevance", "rel", "label", "relevancy", "judgment", "judgement", "target"]
_TIME = ["timestamp", "time", "datetime", "date", "ts", "eventtime", "createdat", "ratedat"]
_TAGS = ["genres", "genre", "tags", "tag", "categories", "category", "keywords", "topics", "labels"]
_GROUP = _id_names("group artist seller brand studio author publisher vendor provider", "")
_TITLE = ["title", "name", "movietitle", "itemtitle", "itemname", "productname", "moviename"]
_RANK = ["rank", "position", "pos", "ranking"]

ROLES = ["user", "query", "item", "rating", "time", "weight", "grade", "rank", "score"]
ROLES += ["title", "tags", "vector", "group"]
_OTHER_SPELLING = {"id": "item", "timestamp": "time", "genres": "tags", "label": "grade"}
# One --columns serves all of a command's files, so a name for any other role may well be absent.
_NAMED_FOR_ONE_FILE = {"rating", "time", "grade", "title", "tags", "vector"}
_SAME_THING = {"user": "query", "query": "user"}


@dataclass(frozen=True)
class Kind:
    """A kind of table: its roles with their usual names, and the roles that it cannot lack."""

    what: str
    usual: Mapping[str, Sequence[str]]
    needed: Sequence[str]
    unheaded: Sequence[str] = ()
    uses_other_columns: bool = False


INTERACTIONS = Kind(
    "interactions",
    {"user": _USER, "item": _ITEM, "rating": [*_RATING, "score"], "time": _TIME}
    | {"weight": [], "liked": ["liked"]},
    needed=["user", "item"],
    unheaded=["user", "item", "rating", "time"],
)
JUDGMENTS = Kind(
    "judgments",
    {"query": _QUERY + _USER, "item": _ITEM, "grade": _GRADE, "rating": _RATING, "time": _TIME}
    | {"rank": ["rank"], "score": ["score"], "liked": ["liked"]},
    needed=["query", "item"],
    unheaded=["query", "item", "rating", "time"],
)
RUN = Kind(
    "a run",
    {"query": _QUERY + _USER, "item": _ITEM, "rank": _RANK}
    | {"score": ["score", "scores", "prediction", "pred", "similarity", "sim"]},
    needed=["query", "item"],
    unheaded=["query", "item", "rank", "score"],
)
DOCUMENTS = Kind(
    "documents",
    {"query": _QUERY, "item": [*_ITEM, "id"], "grade": _GRADE},
    needed=["query"],
    uses_other_columns=True,
)
ITEMS = Kind(
    "items",
    {"item": [*_ITEM[:2], "id", *_ITEM[2:], ""], "title": _TITLE, "tags": _TAGS}
    | {"vector": ["vector", "embedding", "embeddings", "factors"], "group": _GROUP},
    needed=["item"],
    unheaded=["item", "title", "tags"],
    uses_other_columns=True,
)
ID_LISTS = {
    "user": Kind("user ids", {"user": [*_USER, *_QUERY, "id", "users"]}, ["user"], ["user"]),
    "item": Kind("item ids", {"item": [*_ITEM, "id", "items"]}, ["item"], ["item"]),
}
USUAL_NAMES = frozenset(
    name
    for kind in (INTERACTIONS, JUDGMENTS, RUN, ITEMS)
    for names in kind.usual.values()
    for name in names
) - {""}


def plain(name: str) -> str:
    """Drop case, spacing, punctuation, and a type or unit at the end.

    >>> plain("Movie ID"), plain("user_id:token"), plain("Rating (1-5)"), plain("Unnamed: 0")
    ('movieid', 'userid', 'rating', '')
    """
    bare = re.sub(r"(:(token|float)(_seq)?|(?<=\w)\s*\([^()]*\))$", "", name.strip().casefold())
    bare = re.sub(r"[\W_]", "", bare)
    return "" if re.fullmatch(r"unnamed\d+|indexlevel\d+", bare) else bare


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


def match_roles(names: Sequence[str], kind: Kind, named: Mapping[str, str]) -> dict[str, str]:
    """Return each role's column: the one named for it if it is here, or else the most usual."""
    roles = {}
    for role in kind.usual:
        wanted = named.get(role, named.get(_SAME_THING.get(role, role)))
        if wanted and (name := column_called(wanted, names)) is not None:
            roles[role] = name
    # A column of weights or groups keeps its usual role too, as in --weight rating --min-rating 4.
    taken = {name for role, name in roles.items() if role not in ("weight", "group")}
    free = {plain(name): name for name in reversed(names) if name not in taken}
    for role, usual in kind.usual.items():
        if role not in roles and named.get(role) != "":
            spelling = next((spelling for spelling in usual if spelling in free), None)
            if spelling is not None:
                roles[role] = free.pop(spelling)
    return {role: roles[role] for role in kind.usual if role in roles}


def require_roles(
    source: str,
    names: Sequence[str],
    kind: Kind,
    roles: Mapping[str, str],
    named: Mapping[str, str],
) -> None:
    """Refuse a table that lacks a needed column, and remark on a named one that it lacks."""
    if missing := [role for role in kind.needed if role not in roles]:
        flag = ",".join(f"{role}=NAME" for role in missing)
        raise InputError(
            f"{source} has no {' or '.join(missing)} column. Its columns are: {some(names)}. "
            f"If it does hold {kind.what}, say which with --columns {flag}."
        )
    for role in _NAMED_FOR_ONE_FILE & named.keys() & kind.usual.keys():
        if named[role] and column_called(named[role], names) is None and role not in names:
            warn(f"{source} has no column {named[role]!r}. Its columns are: {some(names)}.")


def some(names: Sequence[str], count: int = 20) -> str:
    """List the first few names, for a message."""
    more = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(name[:60] for name in names[:count]) + more
