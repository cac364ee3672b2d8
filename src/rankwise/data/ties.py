"""Ordering equal scores in a way that cannot know their grades.

Files are often sorted by grade, and their ids are often given in that order too. So ties go by a
hash of the query's id and the item's, which is the same on every machine and in every release.
"""

import zlib
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from rankwise.core.types import Array, Codes, Mask, Positions
from rankwise.data.ids import Ids

Ties: TypeAlias = Literal["hash", "file"]

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_HALF = np.uint64(32)


def with_ties_by(key: Callable[[Positions], Array], follows_tie: Mask) -> Positions:
    """Return an order of sorted entries that changes only within each stretch of ties.

    Args:
        key: Gives the entries at some positions a key each. The lowest goes first.
        follows_tie: Marks each entry after the first that ties with the one before it.

    >>> with_ties_by(np.array([9, 5, 3, 1]).take, np.array([False, True, False])).tolist()
    [0, 2, 1, 3]
    """
    order = np.arange(len(follows_tie) + 1)
    if follows_tie.any():
        follows = np.append(False, follows_tie)
        tied = np.flatnonzero(follows | np.append(follows_tie, False))
        order[tied] = tied[np.lexsort((key(tied), np.cumsum(~follows[tied])))]
    return order


def with_ties_hashed(
    order: Positions, follows_tie: Mask, queries: Ids, query: Codes, items: Ids, item: Codes
) -> Positions:
    """Return an order of rows, whose codes are `query` and `item`, with its ties by their hash."""

    def key(at: Positions) -> Array:
        keys = _hashes(queries, query[order[at]]) << _HALF | _hashes(items, item[order[at]])
        for _ in range(2):
            keys = (keys ^ keys >> _HALF) * _MIXER
        return np.asarray(keys)

    return order[with_ties_by(key, follows_tie)] if follows_tie.any() else order


def _hashes(ids: Ids, codes: Array) -> Array:
    used, which = np.unique(codes, return_inverse=True)
    texts = ids.text.gather(used).to_list()
    return np.array([zlib.crc32(text.encode()) for text in texts], np.uint64)[which]
