"""Maximal marginal relevance as in text retrieval, on the nearest pick."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.distances import Pool, chain_heads, distances_from, open_pool
from rankwise.diversity.batch import Batch, Tastes, one_list, rows_to_pick
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.scores import best_of


class MaxMMR(GreedyReranker, kind="mmr-max"):
    """Picks by score and the distance to the nearest pick."""

    usual: ClassVar[float] = 0.5

    def check(self, goal: DiversityGoal) -> None:
        """It may be given one scale for all lists, which is the form that OpenSearch has."""
        super().check(replace(goal, scale=None))

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        _pick(batch, strength)


@kernel
def _pick(batch: Batch, strength: float) -> None:
    heads = chain_heads(batch.space)
    for row in rows_to_pick(batch):
        members, scores, picks = one_list(batch, row)
        pool = open_pool(batch.space, members, len(members), heads)
        _max_mmr(pool, scores, strength, batch.pinned[row], picks)


@summing_kernel
def _max_mmr(pool: Pool, scores: Doubles, strength: float, pinned: int, picks: Positions) -> None:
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
        pick = picks[place] = place if place < pinned else best_of(row, count)
