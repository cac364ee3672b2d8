"""xQuAD, which covers the aspects of a user's tastes."""

from typing import ClassVar

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles, Positions
from rankwise.diversity.batch import Batch, Tastes, one_list, rows_to_pick
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.rerankers.aspects import AspectShares, aspect_count, open_profile
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.scores import best_of


class XQuAD(GreedyReranker, kind="xquad"):
    """Picks by score and the user's tags that are not yet covered."""

    usual: ClassVar[float] = 0.95
    uses_tastes: ClassVar[bool] = True

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        _pick(batch, strength, tastes, aspect_count(self.name, batch.space))


@kernel
def _pick(batch: Batch, strength: float, tastes: Tastes, aspects: int) -> None:
    profile, state = np.zeros(aspects), np.zeros(aspects)
    for row in rows_to_pick(batch):
        members, scores, picks = one_list(batch, row)
        shares, filled = open_profile(batch.space, members, scores, tastes, row, profile)
        _xquad(shares, scores, profile, state, strength, batch.pinned[row], picks)
        for aspect in filled:
            profile[aspect] = 0


@kernel
def _xquad(
    shares: AspectShares,
    scores: Doubles,
    profile: Doubles,
    unmet: Doubles,
    strength: float,
    pinned: int,
    picks: Positions,
) -> None:
    """Highest (1 − λ)·r + λ·Σₜ profileₜ·r·shareₜ·Πₚ(1 − rₚ·shareₚₜ), from Santos et al. (2010).

    r is the score as a share of the top score, and p runs over the picks.
    """
    starts, aspect, share = shares
    for entry in range(len(aspect)):
        unmet[aspect[entry]] = profile[aspect[entry]]
    value, top = np.zeros(len(scores)), scores[0]
    for a in range(len(scores)):
        scores[a] = scores[a] / top if top > 0 else 1.0
    for place in range(len(picks)):
        for a in range(len(scores)):
            if value[a] > -np.inf:
                met = 0.0
                for entry in range(starts[a], starts[a + 1]):
                    met += unmet[aspect[entry]] * share[entry]
                value[a] = scores[a] * (1 - strength + strength * met)
        pick = picks[place] = place if place < pinned else best_of(value, len(value))
        value[pick] = -np.inf
        for entry in range(starts[pick], starts[pick + 1]):
            unmet[aspect[entry]] *= 1 - scores[pick] * share[entry]
