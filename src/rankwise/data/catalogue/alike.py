"""Items with the very same tags and words. A catalogue of genres has few kinds, however long."""

import numpy as np

from rankwise.core.ragged import offsets_of
from rankwise.core.types import Array, Codes, Offsets

_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def first_alike(offsets: Offsets, term: Codes, weight: Array) -> Codes:
    """Return for each row the first that has the same terms, and any weights, by a 64-bit hash.

    >>> first_alike(np.array([0, 2, 3, 5]), np.int32([4, 7, 4, 4, 7]), np.zeros(0)).tolist()
    [0, 1, 0]
    """
    bits = (term.astype(np.uint64) + np.uint64(1)) << _HALF
    if len(weight):
        bits |= weight.astype(np.float32).view(np.uint32)
    for _ in range(2):
        bits = (bits ^ (bits >> _HALF)) * _MIXER
    sums = offsets_of((bits ^ (bits >> _HALF)).view(np.int64))  # which wrap round
    _, first, which = np.unique(np.diff(sums[offsets]), return_index=True, return_inverse=True)
    return np.asarray(first[which], np.int32)
