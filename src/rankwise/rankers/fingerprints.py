"""Recognising a query by its feature rows, since ids alone collide between files."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Array, Offsets
from rankwise.data.documents import Documents

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_HALF = np.uint64(32)
_NAN = np.uint32(0x7FC00000)
_MAGNITUDE, _INFINITY = np.uint32(0x7FFFFFFF), np.uint32(0x7F800000)


def fingerprints(documents: Documents) -> Array:
    """Return 64 bits for each query, whatever its id, its grades and the order of its rows."""
    bits = np.ascontiguousarray(documents.values, np.float32).view(np.uint32)
    return _hash_queries(bits, documents.offsets)


@kernel
def _hash_queries(bits: Array, offsets: Offsets) -> Array:
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for query in range(len(hashes)):
        for row in range(offsets[query], offsets[query + 1]):
            state = _MIXER
            for cell in bits[row]:
                same = _NAN if cell & _MAGNITUDE > _INFINITY else cell
                state = (state ^ np.uint64(same)) * _MIXER
                state ^= state >> _HALF
            hashes[query] += state
    return hashes
