"""The greedy mode of a determinantal point process."""

from typing import ClassVar

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.distances import Pool, chain_heads, distances_from, open_pool
from rankwise.diversity.batch import Batch, Tastes, one_list, rows_to_pick
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.scores import best_of

JITTER = 0.1


class Determinantal(GreedyReranker, kind="dpp"):
    """Picks by score and the volume that the picks span."""

    usual: ClassVar[float] = 0.3

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        _pick(batch, strength)


@kernel
def _pick(batch: Batch, strength: float) -> None:
    heads = chain_heads(batch.space)
    for row in rows_to_pick(batch):
        members, scores, picks = one_list(batch, row)
        pool = open_pool(batch.space, members, len(members), heads)
        _determinantal(pool, scores, strength, batch.pinned[row], picks)


@summing_kernel
def _determinantal(
    pool: Pool, scores: Doubles, strength: float, pinned: int, picks: Positions
) -> None:
    """Highest (1 − λ)·score + λ·(gain in log det S), by Chen, Zhang and Zhou's Cholesky updates.

    S is (1 − ε)·similarity + ε·I. Without the jitter ε, a few genres would use up its rank.
    """
    count, pick, rank = len(scores), 0, 0
    row, residual, cholesky = np.empty(count), np.empty(count), np.empty((len(picks), count))
    sharpness, top = (1 - strength) / strength, scores[0]
    for b in range(count):
        scores[b] = np.exp(sharpness * (scores[b] - top))
        residual[b] = 1.0 if pool.tagged[b] else JITTER
    picks[0] = 0
    for place in range(1, len(picks)):
        scores[pick] = -1
        if pool.tagged[pick]:
            distances_from(pool, pick, row)
            for b in range(count):
                row[b] = (1 - JITTER) * max(1 - row[b], -1.0)
            for earlier in range(rank):
                shared = cholesky[earlier, pick]
                for b in range(count):
                    row[b] -= shared * cholesky[earlier, b]
            inverse_root = 1 / np.sqrt(residual[pick])
            for b in range(count):
                # The bounds bind only for a caller's matrix that no vectors could have given.
                part = min(max(row[b] * inverse_root, -1.0), 1.0)
                cholesky[rank, b] = part
                residual[b] = max(residual[b] - part * part, JITTER)
            rank += 1
        for b in range(count):
            row[b] = scores[b] * residual[b]
        pick = picks[place] = place if place < pinned else best_of(row, count)
