"""RankALS: alternating least squares on a pairwise loss."""

from importlib import import_module
from typing import Annotated, ClassVar, Literal

import numpy as np

from rankwise.core.errors import warn
from rankwise.data.log.histories import Histories
from rankwise.model.settings import NonNegative, Within
from rankwise.model.spaces import Range, Real, Whole
from rankwise.sources.als.losses import PairwiseLoss
from rankwise.sources.factors import Factorisation, FactorModel, Factors, Iterations
from rankwise.tasks.training import TrainingSet


class RankALS(FactorModel, kind="rankals"):
    """Fits the difference in score between each liked item and every other item j.

    Item j counts in proportion to its popularity raised to `importance`. `regularisation` is β,
    for importances that sum to 1, and follows the size of the data unless given.
    `item_step="printed"` is Wasilewski and Hurley's incomplete step, kept for comparison. See
    `PairwiseLoss` for the equations.

    >>> RankALS(factors=2).fit({"user": [1, 1, 2], "item": ["a", "b", "a"]}).rank()[2]
    ['b']
    """

    factors: Factors = 20
    iterations: Iterations = 10
    regularisation: NonNegative | None = None
    importance: Annotated[float, Within(0, 2)] = 0.5
    item_step: Literal["complete", "printed"] = "complete"

    search_space: ClassVar[dict[str, Range]] = {
        "factors": Whole(8, 96, step=8),
        "importance": Real(0, 1),
        "regularisation": Real(0.01, 100, log=True),
    }

    def plan(self, training: TrainingSet) -> Factorisation:
        histories, given = training.histories, self.regularisation
        if histories.mean_weight != 1:
            warn("rankals uses weights only for items' importance. Use ials to weigh each like.")
        return self.plan_with(histories, 0.6 * histories.noise_level if given is None else given)

    def plan_with(self, histories: Histories, ridge: float) -> Factorisation:
        importance = histories.popularity.astype(np.float64) ** self.importance
        form = PairwiseLoss
        if self.item_step == "printed":  # by name, so that nothing else loads the paper's material
            form = import_module("rankwise.research.printed_step").PrintedPairwiseLoss
        loss = form((importance / importance.sum()).astype(np.float32), float(ridge))
        chosen = {"regularisation": float(ridge)}
        return Factorisation(loss, self.factors, self.iterations, self.seed, chosen)

    def kept_settings(self) -> list[str]:
        return ["horizon", "repeats"]  # its ridge follows the data, and was not searched for
