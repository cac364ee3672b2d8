"""From a table to the fields of `Judgments`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.ragged import group_by_row
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Positions
from rankwise.data.ids import Ids
from rankwise.data.log.reading import EventWeights, Reading
from rankwise.data.tables.columns import JUDGMENTS, some
from rankwise.data.tables.interactions import build_events
from rankwise.data.tables.names import QUERY_WORDS, USER, plain
from rankwise.data.tables.numbers import finite_numbers
from rankwise.data.tables.pairs import superseded_rows
from rankwise.data.tables.table import Table, counted

_ANNOTATIONS = {"", "q0", "iter", "iteration", "comment", "note", "notes", "title", *QUERY_WORDS}
_ANNOTATIONS |= {"judge", "rater", "assessor", "annotator", *USER}


class Subtopics(NamedTuple):
    """A row for each time that an item was judged for one of its query's subtopics.

    `entry` is the position in `Judgments.item`, and rises. `subtopic` is a code into `names`.
    """

    names: Ids
    entry: Positions
    subtopic: Codes
    grade: Doubles


Fields: TypeAlias = tuple[Ids, Ids, Offsets, Codes, Doubles, Subtopics | None, Mask | None]


def names_only_grades(names: Sequence[str], named: Mapping[str, str]) -> bool:
    """Whether a table with these columns holds judgments, and no features."""
    roles = JUDGMENTS.naming(named).roles_in(names)
    others = [name for name in names if name not in roles.values()]
    numbers = roles.keys() & {"grade", "rating", "score", "rank", "liked", "quantity"}
    is_judged = {"query", "item"} <= roles.keys() and len(numbers) <= 1
    return is_judged and all(plain(name) in _ANNOTATIONS for name in others)


def judgment_fields(
    table: Table, min_rating: float | None, *, graded: bool, events: EventWeights = None
) -> Fields:
    """A table with grades holds judgments. One without them holds interactions."""
    _settle_grades(table, min_rating)
    if "grade" not in table:
        return _held_out(table, Reading.of(min_rating, events=events), graded)

    if events is not None:
        raise SettingError("--events has no use with graded judgments. Leave it out.")
    queries, query = Ids.encode(table.ids("query"))
    items, item = Ids.encode(table.ids("item"))
    given = finite_numbers(table, "grade")
    grade = np.where(given >= max(min_rating or 0, 0), given, 0.0)
    dropped, last = superseded_rows(query, item)
    rows = np.delete(np.arange(len(table)), dropped)
    offsets, order = group_by_row(query[rows], len(queries))
    entry = np.empty(len(table), np.int64)
    entry[rows[order]] = np.arange(len(rows))
    entry[dropped] = entry[last]
    subtopics = _subtopics(table, entry, grade)
    by_highest = subtopics is not None or not _holds_queries(table)
    if changed := int((given[dropped] != given[last]).sum()):
        kept = "highest" if by_highest else "last"
        table.note(f"{counted(changed, 'grade')} at odds with another, so the {kept} counts")
    rows, given = rows[order], given[rows[order]]
    best = grade[rows]
    if by_highest:
        np.maximum.at(best, entry[dropped], grade[dropped])
    negative = (given < 0) & (best == 0)
    marked = negative if negative.any() else None
    return queries, items, offsets, item[rows], best, subtopics, marked


def _held_out(table: Table, reading: Reading, graded: bool) -> Fields:
    """Judge each pair whose latest row is a like."""
    if graded:
        table.require("rating", "--graded")
    if graded and reading.min_rating is None:
        finite_numbers(table, "rating")
        reading = replace(reading, min_rating=math.ulp(0))  # a low rating is a low grade
    table.roles["user"] = table.roles["query"]
    events = build_events([table], reading)
    table.notes += events.reading.decisions()
    del table.roles["user"]
    kept = events.is_like.copy()
    kept[superseded_rows(events.user, events.item, events.time)[0]] = False
    likes = events if kept.all() else events.keep(kept)
    offsets, order = group_by_row(likes.user, len(likes.users))
    grade = likes.rating[order] if graded and likes.rating is not None else np.ones(len(order))
    return likes.users, likes.items, offsets, likes.item[order], np.fmax(grade, 0.0), None, None


def _subtopics(table: Table, entry: Positions, grade: Doubles) -> Subtopics | None:
    """In plain qrels the second field is a constant, or a round of judging such as 0.5."""
    if "subtopic" not in table or table["subtopic"].null_count() == len(table):
        return None
    names, subtopic = Ids.encode(table.ids("subtopic"), sort=True)
    if not table.headed and (len(names) == 1 or not names.values.dtype.is_integer()):
        return None
    table.note(counted(len(names), "subtopic"))
    rows = np.delete(np.arange(len(table)), superseded_rows(entry, subtopic)[0])
    rows = rows[np.argsort(entry[rows], kind="stable")]
    return Subtopics(names, entry[rows], subtopic[rows], grade[rows])


def _holds_queries(table: Table) -> bool:
    """Whether the lists are for searches, and not for users."""
    name = plain(table.roles["query"])
    return name.startswith(("q", "topic", "search")) or (not table.headed and "grade" in table)


def _settle_grades(table: Table, min_rating: float | None) -> None:
    """Beside queries, ratings and whole scores are grades. Beside users, scores are ratings."""
    if "grade" in table:
        return
    if "rating" in table:
        if _holds_queries(table) and min_rating is None:
            table.roles["grade"] = table.roles.pop("rating")
    elif "rank" in table or "score" in table:
        is_search = _holds_queries(table)
        if "rank" in table or (is_search and (finite_numbers(table, "score") % 1).any()):
            raise InputError(
                f"{table.source} looks like a run, not judgments: it has "
                f"{some(table.frame.columns)}. Give the judgments first, or name their column "
                "with --columns grade=NAME."
            )
        table.roles["grade" if is_search else "rating"] = table.roles.pop("score")
