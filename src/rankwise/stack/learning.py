"""Learning the combiner from examples, and then suiting it and the sources to a large log."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rankwise.core.progress import muted, note
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Doubles
from rankwise.data.log.histories import Histories
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.splits import sample_rows
from rankwise.measures.significance import mean_interval
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibration import Calibration
from rankwise.stack.combiner import Combiner
from rankwise.stack.examples import Examples, dcg
from rankwise.stack.first_stage import USERS_AT_ONCE, FirstStage, block_of
from rankwise.stack.pointwise import Pointwise
from rankwise.tasks import TrainingSet

_HITS_FOR_TREES_ALONE = 3000
_MANY_USERS = 5000  # from whom larger steps learn as well, on groceries and on reviews
_USERS_COMPARED = 1000

# The dearest first. Finding a source's best items costs more than describing given ones.
_MAY_FALL_SILENT = ["low rank", "vectors", "nearby", "following", "words", "tags", "trending"]
_FEWEST_TO_PRUNE = 30_000  # with fewer, ranking everyone takes little longer than the trials
_USERS_TRIED = 400
_MOST_LOST = 0.002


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
    """Train the ranker, and keep it unless a signal that can rank `alone` is surely as good.

    Few users are set aside in a small log, and the best of several signals often leads on them by
    chance. In 70 fits on eight logs that happened 11 times, and the ranker was better in them all.
    """
    names, learn, aside = examples
    ndcg = {name: aside.ndcg(aside.values[:, names.index(name)]) for name in alone if name in names}
    name = max(ndcg, key=lambda name: ndcg[name].mean())
    best = Combiner([name])
    with muted():
        ranker.learn(learn.documents(names), aside.documents(names))
    scores = ranker._score(aside.values)
    scale = Calibration.fit(scores, aside.hit)
    can_tell = len(aside.lengths) >= FEWEST_USERS
    if scale is None or (can_tell and mean_interval(aside.ndcg(scores) - ndcg[name]).high <= 0):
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
        signals = first.signals(users, pool.offsets, pool.item)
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
    level, blocks = _expected_gain(combiner, _blocks_of(some), 1, small), _blocks_of(same)
    for _ in range(2):  # a chance rises a little less than its odds do
        offset = moved.scale.offset + np.log(level / _expected_gain(moved, blocks, 1, large))
        moved = replace(moved, scale=replace(moved.scale, offset=float(offset)))
    return moved


def pruned(first: FirstStage, combiner: Combiner, training: TrainingSet) -> FirstStage:
    """Stop asking each source for candidates in turn, while the lists lose next to nothing.

    Every source still gives its signals.
    """
    histories = training.histories
    if len(histories) < _FEWEST_TO_PRUNE or not combiner.gives_chances or training.task.is_live:
        return first
    some = histories.take(sample_rows(np.flatnonzero(~histories.cold), _USERS_TRIED, training.seed))
    gain_with = partial(_expected_gain, combiner, _blocks_of(some), training.threads)
    least = (1 - _MOST_LOST) * gain_with(first)
    for name in filter(first.sources.__contains__, _MAY_FALL_SILENT):
        fewer = replace(first, silent=[*first.silent, name])
        first = fewer if gain_with(fewer) >= least else first
    return first


def _blocks_of(histories: Histories) -> list[Histories]:
    """Each block keeps its sources' candidates, for as many trials as it is used in."""
    return [block_of(histories, *span) for span in even_spans(len(histories), USERS_AT_ONCE)]


def _expected_gain(
    combiner: Combiner, blocks: Sequence[Histories], threads: int | None, first: FirstStage
) -> float:
    """Return the users' total DCG with chances as gains, which needs no held-out likes."""

    def of_block(at: int, _: int) -> float:
        pool = first.candidates(blocks[at], first.unfiltered(blocks[at]))
        chance = combiner.scores(first.signals(blocks[at], pool.offsets, pool.item))
        return float(dcg(pool.offsets, chance, chance).sum())

    return sum(map_spans(of_block, even_spans(len(blocks), 1), threads))
