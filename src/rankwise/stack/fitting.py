"""Fitting a stack: its combiner on the task's folds, and its sources on everything."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice, takewhile

from rankwise.core.progress import muted, note, track
from rankwise.core.sharing import shared
from rankwise.data.log.histories import Histories
from rankwise.rankers.base import Ranker
from rankwise.sources.trends import with_trend
from rankwise.sources.validation import Validation
from rankwise.stack.combiner import Combiner
from rankwise.stack.examples import Examples, examples_in
from rankwise.stack.first_stage import FirstStage
from rankwise.stack.learning import learned_combiner, rescaled, usual_ranker
from rankwise.stack.plan import USERS_IN_A_FOLD, StackPlan
from rankwise.stack.pruning import pruned
from rankwise.stack.scorer import StackScorer
from rankwise.tasks import TrainingFold, TrainingSet

_FEWEST_SAMPLED, _MOST_SAMPLED, _EVENTS_TO_TELL = 4_000_000, 20_000_000, 1_000_000
# What a stack goes by where it cannot learn: the first of these that it has.
_UNLEARNED = ["mean", "live", "own likes, halved in 4 horizons", "scaled nearby, longer"]


def learning_sample(training: TrainingSet) -> TrainingSet:
    """Return the users from whose folds the combiner learns: all, unless half would be plenty.

    A sample is meant to give as many examples as the whole log would, so its folds must be full.
    """
    if training.size <= 2 * _FEWEST_SAMPLED:
        return training
    probe = training.sample(_EVENTS_TO_TELL)
    asked = Validation.of(probe, len(probe.histories)).users
    events = min(max(probe.size * USERS_IN_A_FOLD // max(asked, 1), _FEWEST_SAMPLED), _MOST_SAMPLED)
    return training if training.size <= 2 * events else training.sample(events)


def shared_copy(training: TrainingSet, settings: Hashable) -> StackScorer | None:
    """Return a stack for what a fold knows, if a fit in this `sharing_work` has met that fold."""
    fit, back = _folds_met(settings).get(training.histories, (None, 0))
    if fit is None or not fit.may_serve(training):
        return None
    return shared((fit, back, "copy"), lambda: fit.copy_at(back, training))


def fit_stack(
    training: TrainingSet, plan: StackPlan, ranker: Ranker | None, trees: int, settings: Hashable
) -> StackScorer:
    """A previous stack hands on its combiner, if that learned anything and the signals stand."""
    before = training.previous_scorer
    if isinstance(before, StackScorer) and before.combiner.ranker is not None:
        kept = replace(plan, half_life=before.half_life or training.trend_half_life)
        with muted():
            first = kept.first_stage(training, before.first.sources["ials"])
        same = first.sources.keys() == before.first.sources.keys()
        if same and before.combiner.can_read(first.layout(training.histories).values):
            first = replace(first, silent=before.first.silent)
            return _stack(training, kept, first, before.combiner)
        del first

    sample = learning_sample(training)
    if sample is training:
        return _Fit(training, plan, ranker, trees, settings).stack()
    fit = _Fit(sample, plan.for_sample(sample, training), ranker, trees, settings)
    small, plan = fit.stack(), replace(plan, half_life=fit.plan.half_life)
    with muted():
        first = replace(plan.first_stage(training), silent=small.first.silent)
    combiner = rescaled(small.combiner, small.first, sample.histories, first, training.histories)
    return _stack(training, plan, first, combiner)


def _folds_met(settings: Hashable) -> dict[Histories, tuple["_Fit", int]]:
    return shared((_folds_met, settings), dict)


class _Fit:
    """One log's folds, the latest first, with their sources and examples. Each is made once.

    The stack learns from the latest few. A copy that knows only what one fold does has that fold's
    sources, and learns from the folds before it. So a card or a forecast costs little more.
    """

    def __init__(
        self,
        training: TrainingSet,
        plan: StackPlan,
        ranker: Ranker | None,
        trees: int,
        settings: Hashable,
    ) -> None:
        self.training, self.plan, self.ranker, self.trees = training, plan, ranker, trees
        self._unmade, self._met = plan.folds(training), _folds_met(settings)
        self._folds: list[TrainingFold | None] = []
        self._examples: dict[int, Examples] = {}
        if training.task.is_timed:
            latest = self._fold(0)
            with muted():  # the latest fold is to choose nothing, since it judges a copy
                chooser = with_trend(training if latest is None else latest.known)
            self.plan = replace(plan, half_life=chooser.trend_half_life)

    def stack(self) -> StackScorer:
        examples = self._examples_from(0, enough=1.0)
        with muted():
            first = self.plan.first_stage(self.training)
        return self._combined(self.training, first, examples)

    def may_serve(self, known: TrainingSet) -> bool:
        """A copy that chose a half-life of its own is to take none that later folds chose."""
        return known.trend_half_life in (self.plan.half_life, self.training.trend_half_life)

    def copy_at(self, back: int, known: TrainingSet) -> StackScorer:
        """Half the examples make a copy about 1% worse, and spare a large log one more fold."""
        return self._combined(known, self._sources(back), self._examples_from(back + 1, enough=0.5))

    def _fold(self, back: int) -> TrainingFold | None:
        while len(self._folds) <= back:
            self._folds.append(fold := next(self._unmade, None))
            if fold is not None and self.training.task.is_timed:
                self._met[fold.known.histories] = self, len(self._folds) - 1
        return self._folds[back]

    def _sources(self, back: int) -> FirstStage:
        fold = self._fold(back)
        assert fold is not None
        with muted():
            return shared((self, back), partial(self.plan.first_stage, fold.known))

    def _examples_from(self, latest: int, enough: float) -> Examples | None:
        found: list[Examples] = []
        for part in track(self._each_from(latest), "Learning from held-out likes"):
            found.append(part)
            users = sum(each.asked for each in found)
            if sum(each.worth for each in found) >= enough or users >= self.plan.enough_users:
                break
        return Examples.joined(found) if found else None

    def _each_from(self, latest: int) -> Iterator[Examples]:
        """Two windows teach more than twice the users of one, so each gives at most half."""
        most, worth = self.plan.most_folds, 0.5 if self.plan.most_folds > 1 else 1.0
        for back in takewhile(self._fold, islice(count(latest), most)):
            if back not in self._examples:
                fold, newest = self._folds[back], self._folds[0]
                assert fold is not None and newest is not None
                self._examples[back] = examples_in(fold, self._sources(back), len(newest), worth)
            yield self._examples[back]

    def _combined(
        self, training: TrainingSet, first: FirstStage, examples: Examples | None
    ) -> StackScorer:
        alone = first.own_scores(training.histories) + ["mean"] * ("mean" in first.sources)
        if examples is None or not examples.are_enough:
            combiner = Combiner([next(name for name in _UNLEARNED if name in alone)])
            note(f"The log is too short to learn from, so stack goes by {combiner.describe()}.")
        else:
            ranker = self.ranker or usual_ranker(examples, self.trees, training.task.is_timed)
            ranker = ranker.clone(seed=training.seed, threads=training.threads)
            combiner = learned_combiner(examples, ranker, alone)
        return _stack(training, self.plan, pruned(first, combiner, training), combiner)


def _stack(
    training: TrainingSet, plan: StackPlan, first: FirstStage, combiner: Combiner
) -> StackScorer:
    histories, prior = training.histories, training.prior
    own = first.own_scores(histories)
    return StackScorer(histories.items, first, combiner, own, prior, plan.half_life)
