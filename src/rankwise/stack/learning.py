"""Learning the combiner from examples."""

from dataclasses import replace

import numpy as np

from rankwise.core.progress import muted, note
from rankwise.core.types import Doubles
from rankwise.data.log.histories import Histories
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.splits import sample_rows
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibration import Calibration
from rankwise.stack.combiner import Combiner
from rankwise.stack.examples import Examples
from rankwise.stack.expectation import blocks_of, expected_gain
from rankwise.stack.first_stage import FirstStage
from rankwise.stack.pointwise import Pointwise

_HITS_FOR_TREES_ALONE = 3000
_MANY_USERS = 5000  # from whom larger steps learn as well, on groceries and on reviews
_USERS_COMPARED = 1000


def usual_ranker(examples: Examples, trees: int, is_timed: bool) -> Pointwise:
    """The many signals of time bear on each other, which takes more trees and more examples."""
    learn = examples.learn
    if not is_timed or learn.hit.sum() < _HITS_FOR_TREES_ALONE:
        return Pointwise(trees=trees)
    are_many = np.count_nonzero(learn.lengths) >= _MANY_USERS
    return Pointwise(
        linear=False,
        trees=trees,
        leaves=31,
        min_leaf=int(np.clip(len(learn.hit) // 500, 20, 200)),
        learning_rate=0.1 if are_many else 0.07,
        feature_share=0.3,
        patience=20 if are_many else 30,
    )


def learned_combiner(examples: Examples, ranker: Ranker, alone: list[str]) -> Combiner:
    """Train the ranker, and keep it if it beats each of the signals that can rank `alone`."""
    names, learn, aside = examples
    ndcg = {name: aside.ndcg(aside.values[:, names.index(name)]) for name in alone if name in names}
    best = Combiner([max(ndcg, key=ndcg.__getitem__)])
    with muted():
        ranker.learn(learn.documents(names), aside.documents(names))
    scores = ranker._score(aside.values)
    scale = Calibration.fit(scores, aside.hit)
    can_tell = len(aside.lengths) >= FEWEST_USERS
    if scale is None or (can_tell and aside.ndcg(scores) <= max(ndcg.values())):
        note(f"No ranker did better on validation than {best.describe()}, so stack goes by that.")
        return best
    combiner = Combiner(names, ranker, scale, gives_chances=True)
    note(f"stack uses {combiner.describe()}.")
    return combiner


def rescaled(
    combiner: Combiner, small: FirstStage, sample: Histories, large: FirstStage, whole: Histories
) -> Combiner:
    """Let a combiner that learned with the sources of a sample of users read those of them all.

    Many signals grow with the log. So both sets of sources describe the same users' candidates,
    and each signal is brought to the sample's mean: by a ratio if it is never negative, as a count
    is not, and otherwise by a difference. The chances are then moved to the sample's level, at
    which they were calibrated.
    """
    if combiner.ranker is None:
        return combiner
    some = sample.take(sample_rows(np.flatnonzero(~sample.cold), _USERS_COMPARED, 0))
    same = whole.take(whole.users.find(some.users))
    pool = small.candidates(some, small.unfiltered(some))

    def columns(first: FirstStage, users: Histories) -> Doubles:
        signals = first.signals(users, pool.offsets, pool.item).values
        return np.array([signals[name] for name in combiner.signals], np.float64)

    learned, served = columns(small, some), columns(large, same)
    known = ~np.isnan(learned + served)
    wanted, found = (
        np.sum(each, 1, where=known) / known.sum(1).clip(1) for each in (learned, served)
    )
    by_ratio = ~((learned < 0) | (served < 0)).any(axis=1) & (wanted > 0) & (found > 0)
    stretch = np.divide(wanted, found, out=np.ones(len(found)), where=by_ratio)
    shift = np.where(by_ratio, 0, wanted - found)
    moved = replace(combiner, rescaling=np.array([stretch, shift], np.float32))
    level, blocks = expected_gain(combiner, blocks_of(some), 1, small), blocks_of(same)
    for _ in range(2):  # a chance rises a little less than its odds do
        offset = moved.scale.offset + np.log(level / expected_gain(moved, blocks, 1, large))
        moved = replace(moved, scale=replace(moved.scale, offset=float(offset)))
    return moved
