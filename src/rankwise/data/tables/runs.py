"""From a table to the fields of a `Run`."""

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of, place_in_row
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions
from rankwise.data.ids import Ids
from rankwise.data.tables.names import DISTANCE, plain
from rankwise.data.tables.numbers import finite_numbers, numbers
from rankwise.data.tables.pairs import first_repeat
from rankwise.data.tables.table import Table
from rankwise.data.ties import with_ties_hashed

_FEWEST_STEPS = 4  # fewer scores may all rise by chance


def run_fields(table: Table) -> tuple[Ids, Ids, Offsets, Codes, Doubles]:
    """Order each list by rank, or else by score. A TREC run's score, or a named one, leads."""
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
    if not table.headed and table.form == "table" and not table.named & {"rank", "score"}:
        _tell_ranks_from_scores(table, query)
    by_score = table.form == "TREC run" or table.named & {"rank", "score"} == {"score"}
    rank = finite_numbers(table, "rank") if "rank" in table else None
    score = _scores(table, needed=by_score or rank is None)
    if score is not None and plain(table.roles["score"]) in DISTANCE:
        table.note("the nearest is first")
        score = -score
    keys = [key for key in (rank, None if score is None else -score) if key is not None]
    order = _order(query, keys[::-1] if by_score else keys)
    if rank is None or by_score:
        # Where no rank parts equal scores, the rows may well be in order of their grades.
        columns: list[Array] = [query[order], *(key[order] for key in keys)]
        follows_tie = np.all([column[1:] == column[:-1] for column in columns], axis=0)
        order = with_ties_hashed(order, follows_tie, queries, query, items, item)
    lengths = np.bincount(query, minlength=len(queries))
    if score is None:
        score = np.repeat(lengths.astype(np.float64), lengths) - place_in_row(offsets_of(lengths))
    else:
        score = score[order]
    if len(keys) == 2 and by_score and (_steps(keys[0][order], query[order]) < 0).any():
        table.note("ordered by score, where the ranks disagree")
    elif (_steps(score, query[order]) > 0).any():
        table.note("ordered by rank, where the scores disagree")
    return queries, items, offsets_of(lengths), item[order], score


def _scores(table: Table, *, needed: bool) -> Doubles | None:
    if "score" not in table:
        return None
    if needed or np.isfinite(numbers(table, table.roles["score"])).all():
        return finite_numbers(table, "score")
    table.note("some scores are missing or infinite, so only the ranks are used")
    return None


def _tell_ranks_from_scores(table: Table, query: Codes) -> None:
    """With no header, the first column that looks like ranks holds them. The other holds scores."""
    columns = [table.roles.pop(role) for role in ("rank", "score") if role in table]
    for column in columns:
        ranks = "rank" not in table and _are_ranks(numbers(table, column), query)
        table.roles.setdefault("rank" if ranks else "score", column)
    steps = _steps(numbers(table, columns[0]), query)
    if "rank" not in table and len(steps) >= _FEWEST_STEPS and (steps > 0).all():
        raise InputError(
            f"{table.source} has no header, and its column {columns[0]} rises down every list, as "
            f"distances do. Give --columns rank={columns[0]} if the lowest is best, or --columns "
            f"score={columns[0]} if the highest is."
        )


def _are_ranks(values: Doubles, query: Codes) -> bool:
    """Whole numbers are ranks if they rise down every list, or are shuffled and start near 1."""
    order = np.argsort(query, kind="stable")
    steps = _steps(values[order], query[order])
    if not (values % 1 == 0).all() or (values < 0).any() or (len(steps) and (steps <= 0).all()):
        return False
    order = np.lexsort((values, query))
    firsts = values[order][np.diff(query[order], prepend=-1) > 0]
    distinct = (_steps(values[order], query[order]) > 0).all()
    return bool((steps >= 0).all() or (distinct and 2 * (firsts <= 1).sum() >= len(firsts)))


def _steps(values: Doubles, query: Codes) -> Doubles:
    """Return the change from each row to the next of the same list."""
    with np.errstate(over="ignore"):
        return np.asarray(np.diff(values)[query[1:] == query[:-1]])


def _order(query: Codes, keys: list[Doubles]) -> Positions:
    """Sort by query and then by each key. Most runs are in order already."""
    if (np.diff(query) >= 0).all() and (_steps(keys[0], query) > 0).all():
        return np.arange(len(query))
    return np.lexsort([*keys[::-1], query.astype(np.float64)])
