"""From tables to a `Run` and to `Judgments`."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import group_by_row, offsets_of, place_in_row
from rankwise.core.types import Codes, Doubles, Offsets, Positions
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.tables.columns import plain, some
from rankwise.data.tables.interactions import build_interactions
from rankwise.data.tables.numbers import finite_numbers, numbers
from rankwise.data.tables.pairs import first_repeat, superseded_rows
from rankwise.data.tables.table import Table, counted


def build_run(table: Table, *, by_score: bool = False) -> Run:
    """Order each list by rank, or else by score. With `by_score`, ranks only settle ties."""
    if "rank" not in table and "score" not in table:
        raise InputError(
            f"{table.source} has no rank or score column, so it gives no order. "
            "If it does hold a run, say which with --columns rank=NAME or score=NAME."
        )
    queries, query = Ids.encode(table.ids("query"))
    items, item = Ids.encode(table.ids("item"))
    if (row := first_repeat(query, item)) is not None:
        twice = f"query {table['query'][row]} lists the item {table['item'][row]} twice"
        raise table.error(row, f"{twice}. Remove one of the two rows.")
    offsets = offsets_of(np.bincount(query, minlength=len(queries)))
    rank = finite_numbers(table, "rank") if "rank" in table else None
    score = _scores(table, needed=by_score or rank is None)
    if not table.headed and "score" not in table and rank is not None:
        rank, score = (rank, None) if _count_up(rank, query, offsets) else (None, rank)
    keys = [key for key in (rank, None if score is None else -score) if key is not None]
    order = _order(query, keys[::-1] if by_score else keys)
    falling = np.repeat(np.diff(offsets), np.diff(offsets)) - place_in_row(offsets)
    scores = falling.astype(np.float64) if score is None else score[order]
    return Run(queries, items, offsets, item[order], scores)


def _scores(table: Table, *, needed: bool) -> Doubles | None:
    if "score" not in table:
        return None
    if needed or np.isfinite(numbers(table, table.roles["score"])).all():
        return finite_numbers(table, "score")
    warn(f"{table.source} has missing or infinite scores, so only its ranks are used.")
    return None


def _count_up(values: Doubles, query: Codes, offsets: Offsets) -> bool:
    """Whether an unnamed column holds ranks: 1, 2, 3 or 0, 1, 2 in every list."""
    starts = values[_order(query, [values])] - place_in_row(offsets)
    return bool((starts == 0).all() or (starts == 1).all())


def _order(query: Codes, keys: list[Doubles]) -> Positions:
    """Sort by query and then by each key. Most runs are in order already."""
    step, rise = np.diff(query), np.diff(keys[0])
    if ((step > 0) | ((step == 0) & (rise > 0))).all():
        return np.arange(len(query))
    return np.lexsort([*keys[::-1], query.astype(np.float64)])


def build_judgments(
    table: Table, min_rating: float | None = None, *, graded: bool = False
) -> Judgments:
    """A table with grades holds judgments. One without them holds interactions."""
    table = _with_grades_settled(table)
    if "grade" not in table:
        held_out = replace(table, roles=table.roles | {"user": table.roles["query"]})
        if graded and "rating" not in table:
            raise InputError(
                f"{table.source} has no rating column, which --graded needs. "
                "Name it with --columns rating=NAME, or leave --graded out."
            )
        if graded and min_rating is None:
            finite_numbers(table, "rating")
        likes = build_interactions([held_out], min_rating)
        if not graded and min_rating is None and likes.rating is not None:
            _remark_on_zeros(table, likes.rating)
        return likes.to_judgments(graded=graded)

    queries, query = Ids.encode(table.ids("query"))
    items, item = Ids.encode(table.ids("item"))
    grade = np.fmax(finite_numbers(table, "grade"), 0.0)
    dropped, last = superseded_rows(query, item)
    if changed := int((grade[dropped] != grade[last]).sum()):
        warn(f"{table.source} changes {counted(changed, 'grade')} in later rows. The last counts.")
    rows = np.delete(np.arange(len(table)), dropped)
    offsets, order = group_by_row(query[rows], len(queries))
    return Judgments(queries, items, offsets, item[rows[order]], grade[rows[order]]).at_least(
        min_rating
    )


def _remark_on_zeros(table: Table, rating: Doubles) -> None:
    """Grades with no header look like ratings, and then a 0 would count as relevant."""
    if zeros := int((rating <= 0).sum()):
        warn(
            f"{table.source} has {counted(zeros, 'row')} rated 0 or less, and every row counts as "
            "relevant. If the ratings are grades, give --graded. Or give --min-rating."
        )


def _with_grades_settled(table: Table) -> Table:
    """A column called score holds ratings beside users, grades beside queries, or a run's."""
    if "grade" in table or "rating" in table or not ("rank" in table or "score" in table):
        return table
    if "rank" not in table:
        column = table.roles["score"]
        if not plain(table.roles["query"]).startswith(("q", "topic")):
            return replace(table, roles=table.roles | {"rating": column})
        if not (finite_numbers(table, "score") % 1).any():
            return replace(table, roles=table.roles | {"grade": column})
    raise InputError(
        f"{table.source} looks like a run, not judgments: it has {some(table.frame.columns)}. "
        "Give the judgments first, or name their column with --columns grade=NAME."
    )
