"""Fitting a stack: its combiner on the task's folds, and then its sources on everything."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rankwise.core.progress import muted, note
from rankwise.pipeline.source import Source
from rankwise.rankers.base import Ranker
from rankwise.sources import EASE, IALS, ScorerModel
from rankwise.sources.trends import best_trend_half_life
from rankwise.stack.combiner import Combiner
from rankwise.stack.defaults import by_likes, by_time, ease_size
from rankwise.stack.first_stage import FirstStage, SourceSignals, block_of
from rankwise.stack.learning import Examples, examples_from, learned_combiner
from rankwise.stack.pointwise import Pointwise
from rankwise.stack.scorer import StackScorer
from rankwise.tasks import RandomShare, TrainingFold, TrainingSet
from rankwise.tasks.timed import TimedTask

_MOST_USERS = 25_000
_ENOUGH_STEPS, _MOST_REPLAYED_FOLDS = 9000, 8
_TREATED_AS_NEW = 0.1  # of the items; with more, the inner sources differ too much from the final
_HITS_FOR_TREES_ALONE = 3000
# What a stack goes by where it cannot learn: the first of these that it has.
_UNLEARNED = ["mean", "live", "own likes, halved in 4 horizons", "scaled nearby, longer"]


@dataclass(frozen=True)
class StackPlan:
    """A stack's sources, with all their settings decided.

    Attributes:
        models: The sources that are also models, by name.
        built_in: Fits the others.
        depth, size: As for `FirstStage`.
        folds: Those that the combiner learns from.
    """

    models: Mapping[str, ScorerModel]
    built_in: Callable[[TrainingSet], dict[str, Source]]
    depth: int
    size: int
    folds: Iterator[TrainingFold]

    @staticmethod
    def of(
        training: TrainingSet,
        ials: IALS,
        ease: EASE,
        others: Mapping[str, ScorerModel],
        candidates: int,
    ) -> "StackPlan":
        task, searched = training.task, training.starting_from(None)
        if isinstance(task, TimedTask):
            # Among so many sources, a search for the settings of iALS would not repay its time.
            ials = ials.clone(factors=ials.factors or 64, iterations=ials.iterations or 4)
            timeline, size = training.timeline, 2 * candidates
            scale = task.window_on(timeline.clock) or float(np.ptp(timeline.time)) / 16 or 1.0
            half_life = training.trend_half_life or best_trend_half_life(training)
            sources = partial(by_time, scale=scale, half_life=half_life)
            folds, depth = training.folds(_MOST_USERS), size
            if task.is_live:
                folds, depth = _enough_steps(training), candidates
            return StackPlan({"ials": ials, **others}, sources, depth, size, folds)

        ials = ials.clone(**ials.plan(searched).chosen)
        ridge = ease.ridge_for(searched) if ease.fits_in_memory(ease_size(training)) else None
        if ridge is None:
            note(f"stack goes on without ease, which would pass {ease.max_memory:g} GiB.")
        task = RandomShare(as_new=_TREATED_AS_NEW * training.new_items)
        # Another draw than the one that chose the settings.
        folds = replace(training, task=task, seed=training.seed + 1).folds()
        size = candidates * (2 + len(others) + training.new_items)
        sources = partial(by_likes, ease_ridge=ridge)
        return StackPlan({"ials": ials, **others}, sources, candidates, size, folds)

    def first_stage(self, known: TrainingSet, start: Source | None = None) -> FirstStage:
        """Fit the sources. iALS goes on from `start`, if that is given."""
        sources: dict[str, Source] = {
            name: model.train_scorer(known.starting_from(start if name == "ials" else None))
            for name, model in self.models.items()
        }
        return FirstStage(sources | self.built_in(known), self.depth, self.size, known.task.repeats)


def _enough_steps(training: TrainingSet) -> Iterator[TrainingFold]:
    """A replayed fold has one step for each user, so a log with few users needs many folds."""
    steps = 0
    for fold in training.folds(_ENOUGH_STEPS // 3, _MOST_REPLAYED_FOLDS):
        yield fold
        if (steps := steps + len(fold)) >= _ENOUGH_STEPS:
            return


def fit_stack(
    training: TrainingSet, plan: StackPlan, ranker: Ranker | None, trees: int
) -> StackScorer:
    """A previous stack hands on its combiner, if that learned anything and the signals stand."""
    before = training.previous_scorer
    if isinstance(before, StackScorer) and before.combiner.ranker is not None:
        with muted():
            first = plan.first_stage(training, before.first.sources["ials"])
        same = first.sources.keys() == before.first.sources.keys()
        if same and before.combiner.can_read(_layout(first, training).values):
            return _stack(training, first, before.combiner)
        del first

    examples = examples_from(plan.folds, plan.first_stage)
    with muted():
        first = plan.first_stage(training)
    alone = _own_scores(first, training) + ["mean"] * ("mean" in first.sources)
    if examples is None or not examples.are_enough:
        combiner = Combiner([next(name for name in _UNLEARNED if name in alone)])
        note(f"The log is too short to learn from, so stack goes by {combiner.describe()}.")
    else:
        ranker = ranker or _usual_ranker(training, examples, trees)
        ranker = ranker.clone(seed=training.seed, threads=training.threads)
        combiner = learned_combiner(examples, ranker, alone)
    return _stack(training, first, combiner)


def _usual_ranker(training: TrainingSet, examples: Examples, trees: int) -> Pointwise:
    """The many signals of time bear on each other, which takes more trees and more examples."""
    rows, hits = len(examples.learn.hit), examples.learn.hit.sum()
    if not training.task.is_timed or hits < _HITS_FOR_TREES_ALONE:
        return Pointwise(trees=trees)
    return Pointwise(
        linear=False,
        trees=trees,
        leaves=31,
        min_leaf=int(np.clip(rows // 500, 20, 200)),
        learning_rate=0.07,
        feature_share=0.3,
        patience=30,
    )


def _stack(training: TrainingSet, first: FirstStage, combiner: Combiner) -> StackScorer:
    own = _own_scores(first, training)
    return StackScorer(training.histories.items, first, combiner, own, training.prior)


def _own_scores(first: FirstStage, training: TrainingSet) -> list[str]:
    names = _layout(first, training).names
    return [names[name][0] for name, source in first.sources.items() if source.ranks]


def _layout(first: FirstStage, training: TrainingSet) -> SourceSignals:
    """Return the signals of no candidates, for their names."""
    nobody = block_of(training.histories, 0, 0)
    return first.signals(nobody, np.zeros(1, np.int64), np.zeros(0, np.int32))
