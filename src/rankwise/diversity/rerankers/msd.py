"""Greedy max-sum diversification on the model's own scores."""

from typing import ClassVar

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.distances import Pool, chain_heads, distances_from, open_pool
from rankwise.diversity.batch import Batch, Tastes, one_list, rows_to_pick
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.scores import best_of


class MaxSum(GreedyReranker, kind="msd"):
    """Picks by score plus the sum of distances to the picks.

    For a gain of ILD@k, only the first k places count distances. For a gain of EILD, which
    discounts a place's mean distance as nDCG discounts its score, the sum becomes a mean. That
    presses the top places as hard as the rest.
    """

    usual: ClassVar[float] = 0.08
    most: ClassVar[float] = 0.4
    is_bounded: ClassVar[bool] = False
    has_scale: ClassVar[bool] = True

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        top, is_mean = len(batch.picks), False
        if goal.gain_of is not None:
            cutoff = goal.measure.cutoff or goal.n
            top = cutoff if cutoff < goal.n else top
            is_mean = goal.measure.options.get("discount", "none") != "none"
            # Halfway down the list, a mean then weighs what a sum would.
            strength *= cutoff / 2 if is_mean else 1
        _pick(batch, strength, top, is_mean)


@kernel
def _pick(batch: Batch, strength: float, top: int, is_mean: bool) -> None:
    heads = chain_heads(batch.space)
    for row in rows_to_pick(batch):
        members, scores, picks = one_list(batch, row)
        pool = open_pool(batch.space, members, len(members), heads)
        _max_sum(pool, scores, strength, min(top, len(picks)), is_mean, batch.pinned[row], picks)


@summing_kernel
def _max_sum(
    pool: Pool,
    scores: Doubles,
    strength: float,
    top: int,
    is_mean: bool,
    pinned: int,
    picks: Positions,
) -> None:
    """Highest score + λ·Σ distances to the picks. The plain list stays if it is more diverse."""
    count, tagged = len(scores), pool.tagged
    row, spread, value = np.empty(count), np.zeros(count), scores.copy()
    new_sum = plain_sum = 0.0
    new_tagged = plain_tagged = 0
    for place in range(top):
        pick = picks[place] = place if place < pinned else best_of(value, count)
        scores[pick] = -np.inf
        new_sum += spread[pick]
        new_tagged += tagged[pick]
        distances_from(pool, pick, row)
        weight = strength / (place + 1) if is_mean else strength
        for b in range(count):
            spread[b] += row[b]
            value[b] = scores[b] + weight * spread[b]
        for b in range(top if pick < top else 0):
            plain_sum += row[b] / 2
    for a in range(top):
        plain_tagged += tagged[a]
        if scores[a] > -np.inf:
            distances_from(pool, a, row)
            for b in range(top):
                plain_sum += row[b] / 2
    left = 0
    for place in range(top, len(picks)):
        while scores[left] == -np.inf:
            left += 1
        picks[place] = left
        left += 1
    new_ild = new_sum / (new_tagged * (new_tagged - 1)) if new_tagged > 1 else -1.0
    if plain_tagged > 1 and new_ild < plain_sum / (plain_tagged * (plain_tagged - 1)) - 1e-13:
        for place in range(len(picks)):
            picks[place] = place
