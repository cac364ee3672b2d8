"""Calibration, which matches a list's mix of aspects to the user's."""

from typing import ClassVar

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles, Positions
from rankwise.diversity.batch import Batch, Tastes, one_list, rows_to_pick
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.rerankers.aspects import AspectShares, aspect_count, open_profile
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.scores import best_of

SMOOTHING = 0.01  # Steck's own


class Calibrated(GreedyReranker, kind="calibrated"):
    """Picks by score and how near the list's tag mix is to the user's."""

    usual: ClassVar[float] = 0.9
    uses_tastes: ClassVar[bool] = True

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        _pick(batch, strength, tastes, aspect_count(self.name, batch.space))


@kernel
def _pick(batch: Batch, strength: float, tastes: Tastes, aspects: int) -> None:
    profile, state = np.zeros(aspects), np.zeros(aspects)
    for row in rows_to_pick(batch):
        members, scores, picks = one_list(batch, row)
        shares, filled = open_profile(batch.space, members, scores, tastes, row, profile)
        _calibrated(shares, scores, profile, state, strength, batch.pinned[row], picks)
        for aspect in filled:
            profile[aspect] = 0


@kernel
def _calibrated(
    shares: AspectShares,
    scores: Doubles,
    profile: Doubles,
    held: Doubles,
    strength: float,
    pinned: int,
    picks: Positions,
) -> None:
    """Highest (1 − λ)·Σ scores − λ·KL(profile ‖ the list's mix), from Steck (2018).

    The mix is smoothed towards the profile. Only a candidate's own aspects set it apart.
    """
    starts, aspect, share = shares
    for entry in range(len(aspect)):
        held[aspect[entry]] = 0
    value, tagged = np.zeros(len(scores)), 0
    for place in range(len(picks)):
        prior = SMOOTHING / (1 - SMOOTHING) * (tagged + 1)
        for a in range(len(scores)):
            if value[a] > -np.inf:
                closer = 0.0
                for entry in range(starts[a], starts[a + 1]):
                    wanted = profile[aspect[entry]]
                    if wanted > 0:
                        had = held[aspect[entry]] + prior * wanted
                        closer += wanted * np.log(1 + share[entry] / had)
                value[a] = (1 - strength) * scores[a] + strength * closer
        pick = picks[place] = place if place < pinned else best_of(value, len(value))
        value[pick] = -np.inf
        tagged += starts[pick + 1] > starts[pick]
        for entry in range(starts[pick], starts[pick + 1]):
            held[aspect[entry]] += share[entry]
