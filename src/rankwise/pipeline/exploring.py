"""Giving a share of places to items that have had little chance to show their worth.

Each place that no pin holds is taken with the chance `share`. Its item is drawn evenly from the
user's best few of the least exposed items, and pushes the others down. So the chance of that item
at that place, given the draws above it, is `share` over the number that it was drawn from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.ragged import offsets_of
from rankwise.core.types import Array, Doubles, Mask
from rankwise.data.run import EXPLORED, PINNED, Run
from rankwise.rules import CandidateSource, Rules, ruled_lists

# Neither is tuned. A larger pool has less promise, and gives each draw a noisier weight.
POOL = 20
_LEAST_EXPOSED = 0.1  # of the catalogue


@dataclass(frozen=True, eq=False)
class Exploration:
    """How a request's lists explore.

    Attributes:
        share: Of the places.
        little_exposed: Marks the items of the catalogue that may take them.
        seeds: One for each list, which fixes its draws.
    """

    share: float
    little_exposed: Mask
    seeds: Sequence[int]

    def after(self, lists: int) -> "Exploration":
        """Return it for the lists that follow the first few."""
        return replace(self, seeds=self.seeds[lists:])


def least_exposed(exposure: Array, retired: Mask | None) -> Mask:
    """Mark the least exposed tenth of the items, or of a small catalogue up to half, with any ties.

    >>> least_exposed(np.array([9.0, 0.0, 5.0, 1.0, 0.0]), np.arange(5) == 4).tolist()
    [False, True, False, True, False]
    """
    listable = np.ones(len(exposure), np.bool_) if retired is None else ~retired
    own = exposure[listable]
    count = max(int(_LEAST_EXPOSED * len(own)), min(2 * POOL, len(own) // 2))
    return listable & (exposure <= (np.partition(own, count - 1)[count - 1] if count else -1))


def explored(
    run: Run, source: CandidateSource, rules: Rules, n: int, exploration: Exploration
) -> tuple[Run, Doubles]:
    """Return the lists with some places drawn at random, and each entry's chance, or else NaN."""
    randoms = [np.random.default_rng(seed) for seed in exploration.seeds[: len(run)]]
    places = [
        np.flatnonzero(random.random(length) < exploration.share)
        for random, length in zip(randoms, run.lengths, strict=True)
    ]
    if not any(map(len, places)):
        return run.counting_down(n), np.full(len(run.item), np.nan)
    retired = rules.filters.retired
    left_out = ~exploration.little_exposed | (False if retired is None else retired)
    among = replace(
        rules, filters=replace(rules.filters, retired=left_out), pins=None, spacing=None
    )
    pool = ruled_lists(source, among, POOL + n)
    both = Run.concat([run, pool.marked(np.ones(len(pool.item), np.bool_), EXPLORED)], run.queries)
    chance, lists = np.full(len(both.item), np.nan), []
    for row, random in enumerate(randoms):
        listed, spare = (np.arange(*both.offsets[at : at + 2]) for at in (row, len(run) + row))
        spare = spare[~np.isin(both.item[spare], both.item[listed])][:POOL]
        for place in places[row].tolist():
            movable = _movable_from(place, both, listed)
            if not len(movable):
                continue
            fitting = _fitting(spare, np.delete(listed, movable[-1]), both, rules)
            if len(fitting):
                drawn = random.choice(fitting)
                listed[movable] = np.append(drawn, listed[movable[:-1]])
                spare, chance[drawn] = spare[spare != drawn], exploration.share / len(fitting)
        lists.append(listed)
    entries = np.concatenate(lists)
    return both.gather(run.offsets, entries).counting_down(n), chance[entries]


def _movable_from(place: int, both: Run, listed: Array) -> Array:
    """Return the places from this one down that no pin holds, or none if a pin holds this one."""
    assert both.placed_by is not None
    is_free = both.placed_by[listed[place:]] & PINNED == 0
    return place + np.flatnonzero(is_free & is_free[0])


def _fitting(spare: Array, staying: Array, both: Run, rules: Rules) -> Array:
    """Return the spare entries that keep the caps and the least distance with those that stay."""
    if rules.spacing is None or not len(spare):
        return spare
    trials = np.column_stack([np.tile(staying, (len(spare), 1)), spare])
    offsets = offsets_of(np.full(len(spare), trials.shape[1]))
    kept = rules.spacing.within(both.gather(offsets, trials.ravel()), trials.shape[1])
    return np.asarray(spare[kept[offsets[1:] - 1]])
