"""Exact top N by inner product, with no users × items matrix.

Items are visited in order of falling norm, a tile at a time for four users at once. The scan
stops when ‖p‖·‖q‖ can no longer reach any of the four's N-th scores.
"""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.simd import (
    LANES,
    TILE,
    aligned_zeros,
    lanes_at_least,
    load_tile,
    lowest_bit,
    padded,
    store,
    zero_tile,
)
from rankwise.core.types import Bytes, Codes, Doubles, Mask, Positions, Singles, for_kernel
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.recommenders.selection import Barred, key_of, offer, score_of, select

_SPAN = TILE * LANES
_USERS = 4
_ROUNDING = 1 + 1e-4  # a computed product may pass the exact bound by this much


class VectorIndex:
    def __init__(self, items: Ids, vectors: Singles) -> None:
        self.items, self.vectors = items, vectors
        norms = _norms(vectors)
        self.order = np.argsort(-norms, kind="stable").astype(np.int32)
        self.bounds = norms[self.order[::_SPAN]] * _ROUNDING
        self.tiles = aligned_zeros(padded(len(vectors), _SPAN) // _SPAN, vectors.shape[1], _SPAN)
        place = np.arange(len(vectors))
        self.tiles[place // _SPAN, :, place % _SPAN] = vectors[self.order]

    def top(
        self, queries: Ids, vectors: Singles, n: int, barred: Barred, threads: int | None
    ) -> Run:
        vectors = for_kernel(vectors, np.float32)

        def fill(start: int, stop: int, heaps: Positions) -> None:
            block = vectors[start:stop]
            _scan(self.tiles, self.order, self.bounds, block, _norms(block), barred, start, heaps)

        return select(queries, self.items, n, fill, threads)


def _norms(vectors: Singles) -> Doubles:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)))


@kernel
def _scan(
    tiles: Singles,
    order: Codes,
    bounds: Doubles,
    users: Singles,
    norms: Doubles,
    barred: Barred,
    start: int,
    heaps: Positions,
) -> None:
    offsets, seen_item, allowed = barred
    seen = np.zeros(len(order), np.uint8)  # one bit for each of the four users
    scores, worst = np.empty((_USERS, _SPAN), np.float32), np.empty(_USERS, np.float32)
    for first in range(0, len(users), _USERS):
        count = min(_USERS, len(users) - first)
        for u in range(count):
            worst[u] = -np.inf
            for entry in range(offsets[start + first + u], offsets[start + first + u + 1]):
                seen[seen_item[entry]] |= 1 << u
        last = first + count - 1
        u1, u2 = min(first + 1, last), min(first + 2, last)
        for tile in range(len(tiles)):
            reachable = False
            for u in range(count):
                reachable |= norms[first + u] * bounds[tile] >= worst[u]
            if not reachable:
                break
            a = b = c = d = zero_tile()
            for f in range(users.shape[1]):
                items = load_tile(tiles, (tile, f))
                a += users[first, f] * items
                b += users[u1, f] * items
                c += users[u2, f] * items
                d += users[last, f] * items
            store(scores, (0,), a)
            store(scores, (1,), b)
            store(scores, (2,), c)
            store(scores, (3,), d)
            for u in range(count):
                lanes = lanes_at_least(load_tile(scores, (u,)), worst[u])
                if lanes:
                    _offer_lanes(scores, u, lanes, order, tile, seen, allowed, heaps, first + u)
                    worst[u] = score_of(heaps[first + u, 0])
        for entry in range(offsets[start + first], offsets[start + first + count]):
            seen[seen_item[entry]] = 0


@kernel
def _offer_lanes(
    scores: Singles,
    user: int,
    lanes: int,
    order: Codes,
    tile: int,
    seen: Bytes,
    allowed: Mask,
    heaps: Positions,
    row: int,
) -> None:
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if tile * _SPAN + lane < len(order):
            item = order[tile * _SPAN + lane]
            if allowed[item] and not seen[item] & (1 << user):
                offer(heaps, row, key_of(scores[user, lane], item))
