"""Trials of a factor model's settings, each of which goes on from the best fit so far."""

import numpy as np

from rankwise.core.progress import muted
from rankwise.core.types import Doubles, Singles
from rankwise.sources.als.alternation import LocalSides, UserSide
from rankwise.sources.als.losses import Loss, UserStep
from rankwise.sources.factors import Factorisation, Start
from rankwise.sources.validation import Validation
from rankwise.tasks import TrainingFold

_FIRST_ITERATIONS, _LATER_ITERATIONS = 4, 1
# A trial keeps some of the one before, so a search that took every gain would go a step too far.
CLEAR_GAIN = 1.01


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
        known, factors = fold.known, start.items.shape[1]
        super().__init__(known.histories.likes, loss, factors, known.threads, start.users)
        self.rows = fold.asked.training_rows[fold.asked.training_rows >= 0]
        systems = loss.user_systems(known.histories.take(self.rows).likes)
        self.asked = UserSide(systems, loss, self.vectors.shape[1], known.threads)

    def fold_in(self, step: UserStep, pull: Doubles | None) -> Singles:
        self.vectors[self.rows] = self.asked.fold_in(step, pull)
        return self.vectors[:, : self.factors]
