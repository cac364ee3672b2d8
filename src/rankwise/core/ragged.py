"""Ragged arrays: one flat array, and the offset at which each row starts.

These use slices and array methods. NumPy's functions, such as `diff`, cost several times as much
for one row, which is what a server has.
"""

import numpy as np

from rankwise.core.types import Array, Codes, Mask, Offsets, Positions


def offsets_of(lengths: Array) -> Offsets:
    """
    >>> offsets_of(np.array([2, 0, 1])).tolist()
    [0, 2, 2, 3]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.asarray(lengths).cumsum(out=offsets[1:])
    return offsets


def row_of_each(offsets: Offsets) -> Codes:
    """
    >>> row_of_each(np.array([0, 2, 2, 3])).tolist()
    [0, 0, 2]
    """
    return np.arange(len(offsets) - 1, dtype=np.int32).repeat(offsets[1:] - offsets[:-1])


def place_in_row(offsets: Offsets) -> Positions:
    """
    >>> place_in_row(np.array([0, 2, 2, 3])).tolist()
    [0, 1, 0]
    """
    return np.arange(offsets[-1], dtype=np.int64) - offsets[:-1].repeat(offsets[1:] - offsets[:-1])


def take_rows(offsets: Offsets, rows: Array) -> tuple[Offsets, Positions]:
    """Return the offsets of these rows and the positions of their entries. Row -1 is empty.

    >>> [part.tolist() for part in take_rows(np.array([0, 2, 2, 3]), np.array([2, -1, 0]))]
    [[0, 1, 1, 3], [2, 0, 1]]
    """
    if len(rows) == 1 and rows[0] >= 0:
        start, stop = offsets[rows[0] : rows[0] + 2].tolist()
        return np.array([0, stop - start], np.int64), np.arange(start, stop, dtype=np.int64)
    starts = offsets[rows]
    lengths = np.where(rows < 0, 0, offsets[rows + 1] - starts)
    taken = offsets_of(lengths)
    return taken, np.arange(taken[-1], dtype=np.int64) + np.repeat(starts - taken[:-1], lengths)


def keep_entries(offsets: Offsets, keep: Mask) -> Offsets:
    """Return the offsets that are left when only the marked entries stay.

    >>> keep_entries(np.array([0, 2, 2, 3]), np.array([False, True, True])).tolist()
    [0, 1, 1, 2]
    """
    return offsets_of(keep)[offsets]


def falling_order(offsets: Offsets, value: Array) -> Positions:
    """Return what sorts each row from its highest value down. Ties keep their order; NaN is last.

    Rows are sorted side by side, so they should be of much the same length.

    >>> falling_order(np.array([0, 3, 4]), np.array([1.0, 2.0, 1.0, 5.0])).tolist()
    [1, 0, 2, 3]
    """
    lengths = offsets[1:] - offsets[:-1]
    if len(lengths) == 1:
        return (-value).argsort(kind="stable")
    real = np.arange(lengths.max(initial=0)) < lengths[:, None]
    table = np.full(real.shape, np.inf)
    table[real] = -value
    order = table.argsort(axis=1)  # many times as fast as a stable sort, which few rows need
    rising = np.take_along_axis(table, order, 1)
    tied = (real[:, 1:] & ~(rising[:, :-1] < rising[:, 1:])).any(axis=1)
    order[tied] = table[tied].argsort(axis=1, kind="stable")
    return np.asarray((order + offsets[:-1, None])[order < lengths[:, None]])


def group_by_row(row: Array, rows: int) -> tuple[Offsets, Positions]:
    """Return the offsets and the stable order that bring each row's entries together.

    >>> [part.tolist() for part in group_by_row(np.array([1, 0, 1]), 3)]
    [[0, 1, 3, 3], [1, 0, 2]]
    """
    keys = (row.astype(np.int64) << 32) | np.arange(len(row))
    keys.sort()  # several times as fast as a stable argsort
    return offsets_of(np.bincount(row, minlength=rows)), keys & (2**32 - 1)
