"""Maximal marginal relevance as RankSys has it, on z-scores and the mean distance."""

from typing import ClassVar

import numpy as np

from rankwise.core.jit import inner_kernel, kernel, summing_kernel
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.distances import Pool, chain_heads, distances_from, open_pool
from rankwise.diversity.batch import Batch, Tastes, one_list, rows_to_pick
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.scores import best_of


class MeanMMR(GreedyReranker, kind="mmr"):
    """Picks by the z-scores of score and of mean distance to the picks."""

    usual: ClassVar[float] = 0.4

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        _pick(batch, strength)


@kernel
def _pick(batch: Batch, strength: float) -> None:
    heads = chain_heads(batch.space)
    for row in rows_to_pick(batch):
        members, scores, picks = one_list(batch, row)
        pool = open_pool(batch.space, members, len(members), heads)
        _mean_mmr(pool, scores, strength, batch.pinned[row], picks)


@summing_kernel
def _mean_mmr(pool: Pool, scores: Doubles, strength: float, pinned: int, picks: Positions) -> None:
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
        pick = picks[place] = place if place < pinned else best_of(row, count)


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
