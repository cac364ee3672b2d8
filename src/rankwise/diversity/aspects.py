"""Greedy re-rankers that match a list to the user's own mix of aspects.

An item splits one unit evenly among its tags. For a vector, each coordinate's two directions are
aspects, and the unit vector's squares are the shares. The user's profile is the mean over their
history or, without one, over their candidates in proportion to score.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import take_rows
from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions
from rankwise.data.distances import VECTORS, Space
from rankwise.diversity.scores import best_of, scaled

XQUAD, CALIBRATED = range(2)
SMOOTHING = 0.01


class Past(NamedTuple):
    """For each list, the items that its user liked, as codes into `space`."""

    space: Space
    offsets: Offsets
    item: Codes

    def take(self, rows: Array) -> "Past":
        offsets, at = take_rows(self.offsets, rows)
        return Past(self.space, offsets, self.item[at])


class _Shares(NamedTuple):
    starts: Positions
    aspect: Codes
    share: Doubles


@kernel
def pick_by_aspect(
    method: int,
    space: Space,
    offsets: Offsets,
    item: Codes,
    score: Doubles,
    strength: float,
    kept: Offsets,
    picks: Positions,
    past: Past,
) -> None:
    """Put each list's picks, as positions in `item`, in its part of `picks`."""
    aspects = 2 * space.dense.shape[1] if space.form == VECTORS else space.tag_count
    profile, state = np.zeros(aspects), np.zeros(aspects)
    for row in range(len(offsets) - 1):
        first, last, own = offsets[row], offsets[row + 1], picks[kept[row] : kept[row + 1]]
        if first == last:
            continue
        shares, scores = _shares_of(space, item[first:last]), scaled(score[first:last], len(own))
        liked = past.item[past.offsets[row] : past.offsets[row + 1]]
        source, weight = _shares_of(past.space, liked), np.ones(len(liked))
        if not len(source.aspect):
            source, weight = shares, scores + 1e-9
        _add_mean(source, weight, profile)
        if method == XQUAD:
            _xquad(shares, scores, profile, state, strength, own)
        else:
            _calibrated(shares, scores, profile, state, strength, own)
        for aspect in source.aspect:
            profile[aspect] = 0
        for place in range(len(own)):
            own[place] += first


@kernel
def _shares_of(space: Space, members: Codes) -> _Shares:
    starts = np.zeros(len(members) + 1, np.int64)
    for a, member in enumerate(members):
        if space.form == VECTORS:
            starts[a + 1] = starts[a] + space.dense.shape[1] * space.tagged[member]
        else:
            starts[a + 1] = starts[a] + space.offsets[member + 1] - space.offsets[member]
    aspect, share = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    for a, member in enumerate(members):
        size = starts[a + 1] - starts[a]
        for k in range(size):
            if space.form == VECTORS:
                value = space.dense[member, k]
                aspect[starts[a] + k], share[starts[a] + k] = 2 * k + (value < 0), value * value
            else:
                aspect[starts[a] + k] = space.tag[space.offsets[member] + k]
                share[starts[a] + k] = 1 / size
    return _Shares(starts, aspect, share)


@kernel
def _add_mean(shares: _Shares, weight: Doubles, profile: Doubles) -> None:
    starts, aspect, share = shares
    total = 0.0
    for a in range(len(weight)):
        total += weight[a] * (starts[a + 1] > starts[a])
    for a in range(len(weight)):
        for entry in range(starts[a], starts[a + 1]):
            profile[aspect[entry]] += weight[a] * share[entry] / total


@kernel
def _xquad(
    shares: _Shares,
    scores: Doubles,
    profile: Doubles,
    unmet: Doubles,
    strength: float,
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
        pick = picks[place] = best_of(value, len(value))
        value[pick] = -np.inf
        for entry in range(starts[pick], starts[pick + 1]):
            unmet[aspect[entry]] *= 1 - scores[pick] * share[entry]


@kernel
def _calibrated(
    shares: _Shares,
    scores: Doubles,
    profile: Doubles,
    held: Doubles,
    strength: float,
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
        pick = picks[place] = best_of(value, len(value))
        value[pick] = -np.inf
        tagged += starts[pick + 1] > starts[pick]
        for entry in range(starts[pick], starts[pick + 1]):
            held[aspect[entry]] += share[entry]
