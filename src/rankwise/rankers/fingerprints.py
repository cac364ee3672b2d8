"""Recognising a query by its feature rows, since ids alone collide between files."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Array
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import dense_blocks, is_sparse

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_HALF = np.uint64(32)
_NAN = np.uint32(0x7FC00000)
_MAGNITUDE, _INFINITY = np.uint32(0x7FFFFFFF), np.uint32(0x7F800000)


def fingerprints(documents: Documents) -> Array:
    """Return 64 bits for each query, whatever its id, its grades and the order of its rows."""
    return np.add.reduceat(row_fingerprints(documents), documents.offsets[:-1])


def row_fingerprints(documents: Documents) -> Array:
    """Return 64 bits for each row."""
    values = documents.stored
    blocks = dense_blocks(values) if is_sparse(values) else [(0, values)]
    hashes = [_hash_rows(np.ascontiguousarray(b, np.float32).view(np.uint32)) for _, b in blocks]
    return np.concatenate([np.zeros(0, np.uint64), *hashes])


@kernel
def _hash_rows(bits: Array) -> Array:
    hashes = np.empty(len(bits), np.uint64)
    for row in range(len(bits)):
        state = _MIXER
        for cell in bits[row]:
            same = _NAN if cell & _MAGNITUDE > _INFINITY else cell
            state = (state ^ np.uint64(same)) * _MIXER
            state ^= state >> _HALF
        hashes[row] = state
    return hashes
