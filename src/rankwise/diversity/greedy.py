"""Greedy re-rankers that work from the distances among a list's candidates.

Each takes one list's scaled scores, in falling order, and fills `picks` with positions. The first
pick is the top candidate, and ties go to the higher one. An untagged item is at distance 0 from
all others, so it never looks diverse, and picking it changes nobody's standing.
"""

import numpy as np

from rankwise.core.jit import inner_kernel, kernel, summing_kernel
from rankwise.core.types import Codes, Doubles, Offsets, Positions
from rankwise.data.distances import Pool, Space, chain_heads, distances_from, open_pool
from rankwise.diversity.scores import best_of, scaled

MSD, MMR, MMR_MAX, DPP = range(4)
DPP_JITTER = 0.1


@kernel
def pick_by_distance(
    method: int,
    space: Space,
    offsets: Offsets,
    item: Codes,
    score: Doubles,
    strength: float,
    kept: Offsets,
    picks: Positions,
) -> None:
    """Put each list's picks, as positions in `item`, in its part of `picks`."""
    heads = chain_heads(space)
    for row in range(len(offsets) - 1):
        first, last, own = offsets[row], offsets[row + 1], picks[kept[row] : kept[row + 1]]
        if first == last:
            continue
        pool = open_pool(space, item[first:last], last - first, heads)
        scores = scaled(score[first:last], len(own))
        if method == MSD:
            _max_sum(pool, scores, strength, own)
        elif method == MMR:
            _mean_mmr(pool, scores, strength, own)
        elif method == MMR_MAX:
            _max_mmr(pool, scores, strength, own)
        else:
            _determinantal(pool, scores, strength, own)
        for place in range(len(own)):
            own[place] += first


@summing_kernel
def _max_sum(pool: Pool, value: Doubles, strength: float, picks: Positions) -> None:
    """Highest score + λ·Σ distances to the picks. The plain list stays if it is more diverse."""
    count, n, tagged = len(value), len(picks), pool.tagged
    row, spread = np.empty(count), np.zeros(count)
    new_sum = plain_sum = 0.0
    new_tagged = plain_tagged = 0
    for place in range(n):
        pick = picks[place] = best_of(value, count)
        value[pick] = -np.inf
        new_sum += spread[pick]
        new_tagged += tagged[pick]
        distances_from(pool, pick, row)
        for b in range(count):
            spread[b] += row[b]
            value[b] += strength * row[b]
        for b in range(n if pick < n else 0):
            plain_sum += row[b] / 2
    for a in range(n):
        plain_tagged += tagged[a]
        if value[a] > -np.inf:
            distances_from(pool, a, row)
            for b in range(n):
                plain_sum += row[b] / 2
    new_ild = new_sum / (new_tagged * (new_tagged - 1)) if new_tagged > 1 else -1.0
    if plain_tagged > 1 and new_ild < plain_sum / (plain_tagged * (plain_tagged - 1)) - 1e-13:
        for place in range(n):
            picks[place] = place


@summing_kernel
def _mean_mmr(pool: Pool, scores: Doubles, strength: float, picks: Positions) -> None:
    """Highest (1 − λ)·z(score) + λ·z(mean distance to the picks), over the candidates left."""
    count, pick = len(scores), 0
    row, spread, left = np.empty(count), np.zeros(count), np.ones(count)
    picks[0] = 0
    for place in range(1, len(picks)):
        left[pick] = 0
        distances_from(pool, pick, row)
        for b in range(count):
            spread[b] += row[b]
        per_score = (1 - strength) * _inverse_deviation(scores, left, count - place)
        per_spread = strength * _inverse_deviation(spread, left, count - place)
        for b in range(count):
            value = per_score * scores[b] + per_spread * spread[b]
            row[b] = value if left[b] else -np.inf
        pick = picks[place] = best_of(row, count)


@inner_kernel
def _inverse_deviation(values: Doubles, left: Doubles, count: int) -> float:
    total = squares = 0.0
    for b in range(len(values)):
        total += left[b] * values[b]
    mean = total / count
    for b in range(len(values)):
        squares += left[b] * (values[b] - mean) ** 2
    deviation = (squares / count) ** 0.5
    return 1 / deviation if deviation > 1e-12 * mean else 0.0


@summing_kernel
def _max_mmr(pool: Pool, scores: Doubles, strength: float, picks: Positions) -> None:
    """Highest (1 − λ)·score + λ·(distance to the nearest pick), as in text retrieval."""
    count, pick, begun = len(scores), 0, False
    row, nearest = np.empty(count), np.zeros(count)
    for b in range(count):
        scores[b] *= 1 - strength
    picks[0] = 0
    for place in range(1, len(picks)):
        scores[pick] = -np.inf
        if pool.tagged[pick]:
            distances_from(pool, pick, row)
            for b in range(count):
                nearest[b] = min(nearest[b], row[b]) if begun else row[b]
            begun = True
        for b in range(count):
            row[b] = scores[b] + strength * nearest[b]
        pick = picks[place] = best_of(row, count)


@summing_kernel
def _determinantal(pool: Pool, scores: Doubles, strength: float, picks: Positions) -> None:
    """Highest (1 − λ)·score + λ·(gain in log det S), by Chen, Zhang and Zhou's Cholesky updates.

    S is (1 − ε)·similarity + ε·I. Without the jitter ε, a few genres would use up its rank.
    """
    count, pick, rank = len(scores), 0, 0
    row, residual, cholesky = np.empty(count), np.empty(count), np.empty((len(picks), count))
    sharpness, top = (1 - strength) / strength, scores[0]
    for b in range(count):
        scores[b] = np.exp(sharpness * (scores[b] - top))
        residual[b] = 1.0 if pool.tagged[b] else DPP_JITTER
    picks[0] = 0
    for place in range(1, len(picks)):
        scores[pick] = -1
        if pool.tagged[pick]:
            distances_from(pool, pick, row)
            for b in range(count):
                row[b] = (1 - DPP_JITTER) * max(1 - row[b], -1.0)
            for earlier in range(rank):
                shared = cholesky[earlier, pick]
                for b in range(count):
                    row[b] -= shared * cholesky[earlier, b]
            inverse_root = 1 / np.sqrt(residual[pick])
            for b in range(count):
                # The bounds bind only for a caller's matrix that no vectors could have given.
                part = min(max(row[b] * inverse_root, -1.0), 1.0)
                cholesky[rank, b] = part
                residual[b] = max(residual[b] - part * part, DPP_JITTER)
            rank += 1
        for b in range(count):
            row[b] = scores[b] * residual[b]
        pick = picks[place] = best_of(row, count)
