"""Finding the rows that repeat a pair of ids."""

import numpy as np
import polars as pl

from rankwise.core.types import Array, Mask, Positions
from rankwise.data.log.pairs import pair_keys


def is_repeated(first: Array, second: Array) -> Mask:
    """Mark every row whose pair appears more than once. They are often few, and cheap to sort."""
    keys = pair_keys(first, second)
    keys.sort()
    repeats = pl.Series(keys[1:][keys[1:] == keys[:-1]]).unique()
    if not len(repeats):
        return np.zeros(len(keys), np.bool_)
    return pl.Series(pair_keys(first, second)).is_in(repeats.implode()).to_numpy()


def first_repeat(first: Array, second: Array) -> int | None:
    """Return the first row whose pair has appeared before."""
    if not is_repeated(first, second).any():
        return None
    return pl.Series(pair_keys(first, second)).is_first_distinct().arg_min()


def superseded_rows(
    first: Array, second: Array, time: pl.Series | None = None
) -> tuple[Positions, Positions]:
    """Return the rows that a later one of the same pair replaces, and that last row for each.

    >>> [rows.tolist() for rows in superseded_rows(np.array([0, 1, 0]), np.array([5, 5, 5]))]
    [[0], [2]]
    """
    rows = np.flatnonzero(is_repeated(first, second))
    pairs = pl.DataFrame({"pair": pair_keys(first[rows], second[rows]), "row": rows})
    if time is not None:
        pairs = pairs.with_columns(time=time.gather(rows)).sort("time", maintain_order=True)
    rows, last = pairs.select("row", last=pl.col("row").last().over("pair")).to_numpy().T
    return rows[rows != last], last[rows != last]
