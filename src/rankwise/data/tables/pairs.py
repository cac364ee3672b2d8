"""Finding the rows that repeat a pair of ids."""

import numpy as np
import polars as pl

from rankwise.core.types import Codes, Positions


def pair_keys(first: Codes, second: Codes) -> Positions:
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    return keys


def repeated_rows(first: Codes, second: Codes) -> Positions:
    """Return every row whose pair appears more than once, in order.

    >>> repeated_rows(np.array([0, 1, 0]), np.array([5, 5, 5])).tolist()
    [0, 2]
    """
    keys = pair_keys(first, second)
    keys.sort()
    repeats = keys[1:][keys[1:] == keys[:-1]]
    del keys
    if not len(repeats):
        return np.zeros(0, np.int64)
    marked = pl.Series(pair_keys(first, second)).is_in(pl.Series(repeats).unique().implode())
    return np.flatnonzero(marked.to_numpy())


def first_repeat(first: Codes, second: Codes) -> int | None:
    """Return the first row whose pair has appeared before."""
    rows = repeated_rows(first, second)
    if not len(rows):
        return None
    return int(rows[pl.Series(pair_keys(first[rows], second[rows])).is_first_distinct().arg_min()])


def superseded_rows(
    first: Codes, second: Codes, time: pl.Series | None = None
) -> tuple[Positions, Positions]:
    """Return the rows that a later one of the same pair replaces, and that last row for each.

    >>> [rows.tolist() for rows in superseded_rows(np.array([0, 1, 0]), np.array([5, 5, 5]))]
    [[0], [2]]
    """
    rows = repeated_rows(first, second)
    if time is not None:
        ticks = time.gather(rows).to_physical()
        rows = rows[np.argsort(ticks.fill_null(ticks.min() or 0).to_numpy(), kind="stable")]
    keys = pair_keys(first[rows], second[rows])
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    last = rows[np.searchsorted(keys, keys, side="right") - 1]
    return rows[rows != last], last[rows != last]
