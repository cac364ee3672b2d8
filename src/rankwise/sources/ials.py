"""iALS: alternating least squares on implicit feedback."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from rankwise.core.progress import muted
from rankwise.core.sharing import shared
from rankwise.core.types import Doubles, Singles
from rankwise.data.log.histories import Histories
from rankwise.model.settings import Positive
from rankwise.model.spaces import Range, Real, Whole
from rankwise.sources.als.alternation import LocalSides, Start, UserSide
from rankwise.sources.als.losses import Loss, PointwiseLoss
from rankwise.sources.als.systems import Step
from rankwise.sources.factors import Factorisation, FactorModel, Factors, Iterations
from rankwise.sources.validation import Validation, note_choice
from rankwise.tasks import TrainingFold
from rankwise.tasks.search import STEPS, Settings, best_settings, usual_settings
from rankwise.tasks.training import TrainingSet

_LADDERS = {"ridge": STEPS, "alpha": STEPS}
_MOST_FACTOR_CELLS = 2**27  # 512 MiB of vectors
_WIDE, _MOST_WIDE_VECTORS, _MOST_WIDE_EVENTS = 512, 50_000, 3_000_000

_FIRST_ITERATIONS, _LATER_ITERATIONS = 4, 1
# A trial keeps some of the one before, so a search that took every gain would go a step too far.
CLEAR_GAIN = 1.01


class IALS(FactorModel, kind="ials"):
    """Fits 1 for each like, with confidence 1 + α·weight, and 0 for every other pair.

    With no setting given, `alpha`, `regularisation` and `factors` come from a short search on an
    inner hold-out. Giving any setting switches the search off, and what is not given then follows
    the size of the data. See `PointwiseLoss` for the equation.

    >>> IALS(factors=2).fit({"user": [1, 1, 2], "item": ["a", "b", "a"]}).rank()[2]
    ['b']
    """

    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None

    search_space: ClassVar[dict[str, Range]] = {
        "factors": Whole(16, 256, step=16),
        "alpha": Real(0.3, 50, log=True),
        "regularisation": Real(1, 1000, log=True),
    }

    def plan(self, training: TrainingSet) -> Factorisation:
        return self.plan_with(training.histories, self._choose(training))

    def plan_with(self, histories: Histories, chosen: dict[str, Any]) -> Factorisation:
        loss = PointwiseLoss(len(histories.items), chosen["alpha"], chosen["regularisation"])
        return Factorisation(loss, chosen["factors"], chosen["iterations"], self.seed, chosen)

    def _choose(self, training: TrainingSet) -> dict[str, Any]:
        histories, steps = training.histories, None
        held_out = cache(partial(Validation.of, training))
        if not (self.factors or self.iterations or self.alpha or self.regularisation):
            steps = shared((IALS, histories), lambda: self._steps(training, held_out))
        if steps is None:
            return self._settings(histories, usual_settings(_LADDERS))
        chosen = self._settings(histories, steps)
        sizes = len(histories), len(histories.items)
        is_small = sum(sizes) <= _MOST_WIDE_VECTORS and training.size <= _MOST_WIDE_EVENTS
        if min(sizes) > _WIDE and is_small and held_out():
            chosen = self._wide_or(chosen, held_out())
        note_choice(self.kind, chosen)
        return chosen

    def _steps(self, training: TrainingSet, held_out: Callable[[], Validation]) -> Settings | None:
        """Steps are from settings that follow the size of the log, so a sample can find them."""
        sample = training.for_trials()
        if sample is training:
            return self._search(training, held_out())
        if training.task.is_timed:
            # The card's copy knows just this, so one search serves both.
            known = next((fold.known for fold in sample.folds(count=1)), sample)
            key = IALS, known.histories
            if steps := shared(key, lambda: self._search(known, Validation.of(known))):
                return steps
        return self._search(sample, Validation.of(sample))

    def _search(self, training: TrainingSet, validation: Validation) -> Settings | None:
        if not validation:
            return None
        trials, known = Trials(validation), validation.folds[0].known.histories

        def scores(steps: Settings) -> Doubles:
            return trials.scores(self.plan_with(known, self._settings(training.histories, steps)))

        return best_settings(_LADDERS, scores, margin=CLEAR_GAIN - 1)

    def _wide_or(self, narrow: dict[str, Any], validation: Validation) -> dict[str, Any]:
        """Wide vectors slow everything that follows, so they must be clearly better."""
        wide = narrow | {"factors": _WIDE, "regularisation": 0.85 * narrow["regularisation"]}
        as_wide, as_narrow = (
            validation.scores(self.clone(**each).train_scorer).mean() for each in (wide, narrow)
        )
        return wide if as_wide > CLEAR_GAIN * as_narrow else narrow

    def _settings(self, history: Histories, steps: Settings) -> dict[str, Any]:
        weight = history.mean_weight
        alpha = self.alpha or 5 * 2.2 ** steps["alpha"] / weight
        # A heavier confidence amplifies the noise too, though by less than in proportion.
        ridge = 1.1 * history.noise_level * (1 + alpha * weight) ** 0.7 * 1.35 ** steps["ridge"]
        room = _MOST_FACTOR_CELLS // (len(history) + len(history.items)) // 32 * 32
        return {
            "factors": self.factors or min(max(room, 32), 192),
            "iterations": self.iterations or 6,
            "alpha": alpha,
            "regularisation": self.regularisation or ridge,
        }


class Trials:
    """Scores plans with the same number of factors on one fold.

    Near settings have near factors, so a trial after the first costs a fraction of a fit. It starts
    from the best trial's items, and from the last trial's users, which it solves for first.
    """

    def __init__(self, validation: Validation) -> None:
        self.validation, (self.fold,) = validation, validation.folds
        self._start: Start | None = None
        self._best_score = -np.inf

    def scores(self, plan: Factorisation) -> Doubles:
        known = self.fold.known
        start = self._start or Start(plan.start(known.histories), None, _FIRST_ITERATIONS)
        sides = _AskedSides(self.fold, plan.loss, start)
        with muted():
            fitted = plan.fit_sides(sides, start, known)
        scores, items = self.validation.scores(lambda _: fitted), start.items
        if scores.mean() > CLEAR_GAIN * self._best_score:
            self._best_score = scores.mean()
            items = fitted.item_factors * (known.histories.popularity[:, None] > 0)
        self._start = Start(items, sides.vectors, _LATER_ITERATIONS)
        return scores


class _AskedSides(LocalSides):
    """Only the asked users get the last, exact step. The others' vectors are just a next start."""

    def __init__(self, fold: TrainingFold, loss: Loss, start: Start) -> None:
        known = fold.known
        super().__init__(known.histories.likes, loss, start, known.threads)
        self.rows = fold.asked.training_rows[fold.asked.training_rows >= 0]
        systems = loss.user_systems(known.histories.take(self.rows).likes)
        self.asked = UserSide(systems, loss, self.vectors.shape[1], known.threads)

    def fold_in(self, step: Step) -> Singles:
        self.vectors[self.rows] = self.asked.fold_in(step)
        return self.vectors[:, : self.factors]
