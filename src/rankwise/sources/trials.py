"""Trials of a factor model's settings, each of which goes on from the best fit so far."""

import numpy as np

from rankwise.core.progress import muted
from rankwise.core.types import Doubles, Singles
from rankwise.sources.als.alternation import LocalSides, UserSide
from rankwise.sources.als.losses import Loss, UserStep
from rankwise.sources.factors import Factorisation, Start
from rankwise.tasks.folds import HoldOut

_FIRST_ITERATIONS, _LATER_ITERATIONS = 4, 1
# A trial keeps some of the one before, so a search that took every gain would go a step too far.
CLEAR_GAIN = 1.01


class Trials:
    """Scores plans with the same number of factors on one hold-out.

    Near settings have near factors, so a trial after the first costs a fraction of a fit. It starts
    from the best trial's items, and from the last trial's users, which it solves for first.
    """

    def __init__(self, held: HoldOut) -> None:
        self.held = held
        self._start: Start | None = None
        self._best_score = -np.inf

    def score(self, plan: Factorisation) -> float:
        rest = self.held.rest
        start = self._start or Start(plan.start(rest.histories), None, _FIRST_ITERATIONS)
        sides = _JudgedSides(self.held, plan.loss, start)
        with muted():
            fitted = plan.fit_sides(sides, start, rest)
        score, items = self.held.score(lambda _: fitted), start.items
        if score > CLEAR_GAIN * self._best_score:
            self._best_score = score
            items = fitted.item_factors * (rest.histories.popularity[:, None] > 0)
        self._start = Start(items, sides.vectors, _LATER_ITERATIONS)
        return score


class _JudgedSides(LocalSides):
    """Only the judged users get the last, exact step. The others' vectors are just a next start."""

    def __init__(self, held: HoldOut, loss: Loss, start: Start) -> None:
        rest, factors = held.rest, start.items.shape[1]
        super().__init__(rest.histories.likes, loss, factors, rest.threads, start.users)
        systems = loss.user_systems(held.histories.likes)
        self.judged = UserSide(systems, loss, self.vectors.shape[1], rest.threads)
        self.rows = held.rows

    def fold_in(self, step: UserStep, pull: Doubles | None) -> Singles:
        self.vectors[self.rows] = self.judged.fold_in(step, pull)
        return self.vectors[:, : self.factors]
