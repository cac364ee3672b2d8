"""Exact top N by inner product, with no users × items matrix.

Items are visited in order of falling norm, a tile at a time for a group of users. A user drops out
when ‖p‖·‖q‖ can no longer reach their N-th score.
"""

import numpy as np

from rankwise.core.jit import inner_kernel, kernel
from rankwise.core.simd import (
    LANES,
    TILE,
    aligned_zeros,
    lanes_at_least,
    load,
    load_tile,
    lowest_bit,
    padded,
    store,
    zero,
)
from rankwise.core.types import Codes, Doubles, Positions, Singles, for_kernel
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.pipeline.selection import (
    Exclusions,
    keep_best,
    key_of,
    move_best_first,
    score_of,
    select,
)

_SPAN = TILE * LANES
_USERS = 4
_GROUP = 60  # users who share each tile while it is in the cache; each has a bit of an integer
_ROUNDING = 1 + 1e-4  # a computed product may pass the exact bound by this much


class VectorIndex:
    def __init__(self, items: Ids, vectors: Singles) -> None:
        self.items, self.vectors = items, vectors
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
        self.order = np.argsort(-norms, kind="stable").astype(np.int32)
        self.bounds = norms[self.order[::_SPAN]] * _ROUNDING
        self.tiles = aligned_zeros(padded(len(vectors), _SPAN) // _SPAN, vectors.shape[1], _SPAN)
        place = np.arange(len(vectors))
        self.tiles[place // _SPAN, :, place % _SPAN] = vectors[self.order]

    def top(
        self, queries: Ids, vectors: Singles, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        vectors = for_kernel(vectors, np.float32)

        def fill(start: int, stop: int, best: Positions) -> None:
            _scan(self.tiles, self.order, self.bounds, vectors[start:stop], exclusions, start, best)

        return select(queries, self.items, n, fill, threads)


@kernel
def _scan(
    tiles: Singles,
    order: Codes,
    bounds: Doubles,
    users: Singles,
    exclusions: Exclusions,
    start: int,
    best: Positions,
) -> None:
    offsets, seen_item, allowed = exclusions
    seen = np.zeros(len(order), np.int64)  # one bit for each user of the group
    scores, worst = np.empty((_USERS, _SPAN), np.float32), np.empty(_GROUP, np.float32)
    rows, wanted = np.empty(_USERS, np.int64), best.shape[1]
    # Each user's keys are cut back to the best whenever they pass `most`.
    most, held = wanted + wanted // 2, np.empty(_GROUP, np.int64)
    keys = np.empty((min(_GROUP, len(users)), most + _SPAN), np.int64)
    norms = np.empty(len(users))
    for user in range(len(users)):
        square = 0.0
        for factor in users[user]:
            square += np.float64(factor) * factor
        norms[user] = np.sqrt(square)
    for group in range(0, len(users), _GROUP):
        end = min(group + _GROUP, len(users))
        for user in range(group, end):
            worst[user - group], held[user - group] = -np.inf, 0
            for entry in range(offsets[start + user], offsets[start + user + 1]):
                seen[seen_item[entry]] |= 1 << (user - group)
        for tile in range(len(tiles)):
            waiting = 0  # one bit for each user whose list this tile may reach
            for user in range(group, end):
                waiting |= (norms[user] * bounds[tile] >= worst[user - group]) << (user - group)
            if not waiting:
                break
            while waiting:
                count = 0
                while waiting and count < _USERS:
                    for at in range(count, _USERS):
                        rows[at] = group + lowest_bit(waiting)
                    waiting &= waiting - 1
                    count += 1
                _multiply(tiles, tile, users, rows, scores)
                for at in range(count):
                    bit = rows[at] - group
                    lanes = lanes_at_least(load_tile(scores, (at,)), worst[bit])
                    while lanes:
                        lane = lowest_bit(lanes)
                        lanes &= lanes - 1
                        if tile * _SPAN + lane < len(order):
                            item = np.uint32(order[tile * _SPAN + lane])
                            keys[bit, held[bit]] = key_of(scores[at, lane], item)
                            held[bit] += allowed[item] & (seen[item] >> bit & 1 == 0)
                    if held[bit] > most:
                        move_best_first(keys[bit], held[bit], wanted)
                        worst[bit], held[bit] = score_of(keys[bit, wanted - 1]), wanted
        for user in range(group, end):
            keep_best(keys[user - group], held[user - group], best[user])
        for entry in range(offsets[start + group], offsets[start + end]):
            seen[seen_item[entry]] = 0


@inner_kernel
def _multiply(tiles: Singles, tile: int, users: Singles, rows: Positions, scores: Singles) -> None:
    """Score a tile for four users, half of it at a time, so that the sums fit 16 registers."""
    u0, u1, u2, u3 = rows[0], rows[1], rows[2], rows[3]
    for left in range(0, _SPAN, 2 * LANES):
        right = left + LANES
        a = b = c = d = e = f = g = h = zero()
        for factor in range(users.shape[1]):
            at = np.uint32(factor)
            x, y = load(tiles, (tile, factor, left)), load(tiles, (tile, factor, right))
            a, b = a + users[u0, at] * x, b + users[u0, at] * y
            c, d = c + users[u1, at] * x, d + users[u1, at] * y
            e, f = e + users[u2, at] * x, f + users[u2, at] * y
            g, h = g + users[u3, at] * x, h + users[u3, at] * y
        store(scores, (0, left), a)
        store(scores, (0, right), b)
        store(scores, (1, left), c)
        store(scores, (1, right), d)
        store(scores, (2, left), e)
        store(scores, (2, right), f)
        store(scores, (3, left), g)
        store(scores, (3, right), h)
