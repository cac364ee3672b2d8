"""Recognising a query by its feature rows, since ids alone collide between files."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Array, Offsets
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import dense_blocks, is_sparse

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_HALF = np.uint64(32)
_NAN = np.uint32(0x7FC00000)
_MAGNITUDE, _INFINITY = np.uint32(0x7FFFFFFF), np.uint32(0x7F800000)


def fingerprints(documents: Documents) -> Array:
    """Return 64 bits for each query, whatever its id, its grades and the order of its rows."""
    values = documents.stored
    hashes = np.zeros(len(documents), np.uint64)
    for start, block in dense_blocks(values) if is_sparse(values) else [(0, values)]:
        bits = np.ascontiguousarray(block, np.float32).view(np.uint32)
        hashes += _hash_queries(bits, np.clip(documents.offsets - start, 0, len(block)))
    return hashes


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
