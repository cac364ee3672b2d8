"""The aspects of items and users, for re-rankers that match a list to a user's tastes.

An item splits one unit evenly among its tags. For a vector, each coordinate's two directions are
aspects, and the unit vector's squares are the shares. The user's profile is the mean over their
history or, without one, over their candidates in proportion to score.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.types import Codes, Doubles, Positions
from rankwise.data.catalogue.distances import MATRIX, VECTORS, Space
from rankwise.diversity.batch import Tastes


class AspectShares(NamedTuple):
    """Some items' aspects, and the share of each. An item's entries begin at its start."""

    starts: Positions
    aspect: Codes
    share: Doubles


def aspect_count(method: str, space: Space) -> int:
    """Return the number of aspects, and refuse a matrix of distances, which has none."""
    if space.form == MATRIX:
        raise InputError(f"{method} needs tags or vectors. With a matrix of distances, use msd.")
    return int(2 * space.dense.shape[1] if space.form == VECTORS else space.tag_count)


@kernel
def open_profile(
    space: Space,
    members: Codes,
    scores: Doubles,
    tastes: Tastes,
    row: int | np.intp,
    profile: Doubles,
) -> tuple[AspectShares, Codes]:
    """Add one user's profile to zeros. Return the candidates' shares, and the aspects to clear."""
    shares = _shares_of(space, members)
    liked = tastes.item[tastes.offsets[row] : tastes.offsets[row + 1]]
    source, weight = _shares_of(tastes.space, liked), np.ones(len(liked))
    if not len(source.aspect):
        source, weight = shares, scores + 1e-9
    _add_mean(source, weight, profile)
    return shares, source.aspect


@kernel
def _shares_of(space: Space, members: Codes) -> AspectShares:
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
                if len(space.weight):
                    share[starts[a] + k] = space.weight[space.offsets[member] + k] ** 2
    return AspectShares(starts, aspect, share)


@kernel
def _add_mean(shares: AspectShares, weight: Doubles, profile: Doubles) -> None:
    starts, aspect, share = shares
    total = 0.0
    for a in range(len(weight)):
        total += weight[a] * (starts[a + 1] > starts[a])
    for a in range(len(weight)):
        for entry in range(starts[a], starts[a + 1]):
            profile[aspect[entry]] += weight[a] * share[entry] / total
