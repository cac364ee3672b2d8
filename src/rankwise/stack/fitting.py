"""Fitting a stack: its combiner on the task's folds, and its sources on everything."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from rankwise.core.progress import muted, note, track
from rankwise.core.sharing import shared
from rankwise.rankers.base import Ranker
from rankwise.sources.trends import with_trend
from rankwise.sources.validation import Validation
from rankwise.stack.combiner import Combiner
from rankwise.stack.examples import Examples, examples_in
from rankwise.stack.first_stage import FirstStage, joined
from rankwise.stack.learning import learned_combiner, pruned, rescaled, usual_ranker
from rankwise.stack.plan import MOST_COPIES, USERS_IN_A_FOLD, StackPlan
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


def shared_copy(known: TrainingSet) -> StackScorer | None:
    """Return a stack for what a fold knows, if this `sharing_work` has fitted the fold's log."""
    return next(filter(None, (fit.copy_for(known) for fit in shared(_Fit, list[_Fit]))), None)


def fit_stack(
    training: TrainingSet, plan: StackPlan, ranker: Ranker | None, trees: int
) -> StackScorer:
    """Fit the sources, and learn a combiner unless the previous stack can hand on its own."""
    # Copies are wanted of the caller's own model. Those without a horizon hold out other draws.
    has_copies = training.task.is_timed and not training.is_inner
    fits = shared(_Fit, list[_Fit]) if has_copies else []
    fits.append(whole := _Fit(training, plan, ranker, trees, has_copies))
    if (retrained := _retrained(training, plan)) is not None:
        return retrained
    sample = learning_sample(training)
    if sample is training:
        return whole.stack()

    fits.insert(0, _Fit(sample, plan.for_sample(sample, training), ranker, trees, has_copies))
    small = fits[0].stack()
    plan = replace(plan, half_life=small.half_life)
    with muted():
        first = replace(plan.first_stage(training), silent=small.first.silent)
    combiner = rescaled(small.combiner, small.first, sample.histories, first, training.histories)
    return _stack(training, plan, first, combiner)


def _retrained(training: TrainingSet, plan: StackPlan) -> StackScorer | None:
    """Keep the previous combiner, if that learned anything and its signals stand."""
    before = training.previous_scorer
    if not isinstance(before, StackScorer) or before.combiner.ranker is None:
        return None
    plan = replace(plan, half_life=before.half_life or training.trend_half_life)
    with muted():
        first = plan.first_stage(training, before.first.sources["ials"])
    same = first.sources.keys() == before.first.sources.keys()
    if not same or not before.combiner.can_read(joined(first.layout(training.histories))):
        return None
    return _stack(training, plan, replace(first, silent=before.first.silent), before.combiner)


@dataclass(eq=False)
class _Fit:
    """One log's folds, with their sources and examples. Each is made once, when it is needed.

    A fold goes by how far `back` it is from the latest. The stack learns from the latest few. A
    copy that knows only what one fold does has that fold's sources, and learns from the folds
    before it. So a card or a forecast costs little more.
    """

    training: TrainingSet
    given: StackPlan
    ranker: Ranker | None
    trees: int
    has_copies: bool
    _folds: list[TrainingFold | None] = field(default_factory=list)
    _examples: dict[int, Examples] = field(default_factory=dict)

    @cached_property
    def plan(self) -> StackPlan:
        """The latest fold has no say in the trend's half-life, since it judges a copy."""
        if not self.training.task.is_timed:
            return self.given
        latest = self._fold(0)
        with muted():
            chooser = with_trend(self.training if latest is None else latest.known)
        return replace(self.given, half_life=chooser.trend_half_life)

    def stack(self) -> StackScorer:
        examples = self._examples_from(0, enough=1.0)
        with muted():
            first = self.plan.first_stage(self.training)
        return self._combined(self.training, first, examples)

    def copy_for(self, known: TrainingSet) -> StackScorer | None:
        """Return None unless this is what one of the folds knows."""
        for back in range(MOST_COPIES):
            fold = self._fold(back)
            if fold is None or fold.known.size < known.size:
                return None
            if fold.known.histories is not known.histories:
                continue
            # These are the half-lives of a card's first copy, and of a forecaster's copies. A copy
            # with one of its own must not get one that its fold helped to choose.
            if known.trend_half_life in (self.plan.half_life, self.training.trend_half_life):
                return shared((self, "copy", back), partial(self._copy_at, back, known))
        return None

    def _copy_at(self, back: int, known: TrainingSet) -> StackScorer:
        """Half the examples make a copy about 1% worse, and spare a large log one more fold."""
        return self._combined(known, self._sources(back), self._examples_from(back + 1, enough=0.5))

    @cached_property
    def _unmade(self) -> Iterator[TrainingFold]:
        return self.given.folds(self.training)

    def _fold(self, back: int) -> TrainingFold | None:
        while len(self._folds) <= back:
            self._folds.append(next(self._unmade, None))
        return self._folds[back]

    def _sources(self, back: int) -> FirstStage:
        fold = self._fold(back)
        assert fold is not None
        fit = partial(self.plan.first_stage, fold.known)
        with muted():
            return shared((self, back), fit) if self.has_copies and back < MOST_COPIES else fit()

    def _examples_from(self, latest: int, enough: float) -> Examples | None:
        """Two windows teach more than twice the users of one, so each gives at most half."""
        most, found = self.plan.most_folds, list[Examples]()
        for back in track(iter(range(latest, latest + most)), "Learning from held-out likes"):
            fold, newest = self._fold(back), self._fold(0)
            if fold is None or newest is None:
                break
            if back not in self._examples:
                worth = 0.5 if most > 1 else 1.0
                self._examples[back] = examples_in(fold, self._sources(back), len(newest), worth)
            found.append(self._examples[back])
            users = sum(each.asked for each in found)
            if sum(each.worth for each in found) >= enough or users >= self.plan.enough_users:
                break
        return Examples.joined(found) if found else None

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
