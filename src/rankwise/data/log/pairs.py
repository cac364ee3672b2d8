"""Merging the rows that concern the same user and item."""

from typing import NamedTuple

import numpy as np

from rankwise.core.ragged import group_by_row
from rankwise.core.types import Array, Codes, Doubles, Mask, Positions, Singles


class Merged(NamedTuple):
    """Each pair's last row, its weight, and whether any of its rows hides the item."""

    last: Positions
    weight: Singles
    hides: Mask | None


def pair_keys(first: Array, second: Array) -> Positions:
    """Return one integer for each pair of codes, which sorts by the first and then the second."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    return keys


def distinct_keys(keys: Positions) -> Positions:
    """Return each key once, in rising order. On millions, NumPy's `unique` takes far longer.

    >>> distinct_keys(np.array([7, 2, 7])).tolist()
    [2, 7]
    """
    keys = np.sort(keys)
    return keys.compress(np.append(True, keys[1:] != keys[:-1])[: len(keys)])


def among(keys: Positions, others: Positions) -> Mask:
    """Mark the keys that `others` has too. NumPy's `isin` would call `unique` on both.

    >>> among(np.array([9, 2, 3]), np.array([7, 2])).tolist()
    [False, True, False]
    """
    others = np.sort(others)
    if not len(others):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(others.take(others.searchsorted(keys), mode="clip") == keys)


def has_repeats(user: Codes, item: Codes) -> bool:
    keys = pair_keys(user, item)
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def merged_pairs(
    user: Array, item: Array, weight: Singles, hides: Mask | None, *, adds: bool
) -> Merged:
    """Merge rows that are given from the oldest to the newest. Pairs come by user, then by item.

    A weight of 0 takes back the pair's earlier likes. Later weights are summed if `adds`, and
    otherwise the last one stands. So merging in two steps gives what merging at once does.

    >>> one = np.zeros(4, np.int32)
    >>> merged_pairs(one, one, np.float32([4, 0, 1, 2]), None, adds=True).weight.tolist()
    [3.0]
    """
    keys = pair_keys(user, item)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    is_edge = np.ones(len(keys) + 1, np.bool_)
    is_edge[1:-1] = keys[1:] != keys[:-1]
    [edges] = is_edge.nonzero()
    starts, ends = edges[:-1], edges[1:]
    last = order[ends - 1]
    total = weight[last]
    if len(starts) == len(keys):
        return Merged(last, total, None if hides is None else hides[last])
    if adds:
        ordered, place = weight[order].astype(np.float64), np.arange(len(keys))
        taken_back = np.maximum.reduceat(np.where(ordered == 0, place, -1), starts)
        ordered[place < np.repeat(taken_back, ends - starts)] = 0
        total = np.add.reduceat(ordered, starts).astype(np.float32)
    return Merged(last, total, None if hides is None else np.maximum.reduceat(hides[order], starts))


def by_user_and_time(user: Codes, time: Doubles) -> Positions | slice:
    """Return what puts rows in that order. Ties keep theirs."""
    steps = np.diff(user)
    if ((steps > 0) | ((steps == 0) & (np.diff(time) >= 0))).all():
        return slice(None)
    by_time = np.argsort(time, kind="stable")
    return by_time[group_by_row(user[by_time], int(user.max()) + 1)[1]]
