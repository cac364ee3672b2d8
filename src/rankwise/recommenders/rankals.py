"""RankALS: alternating least squares on a pairwise loss."""

from typing import Annotated, Any, Literal

import numpy as np

from rankwise.core.errors import warn
from rankwise.model.base import learned
from rankwise.model.settings import NonNegative, Within, check_setting
from rankwise.recommenders.als.losses import Loss, PairwiseLoss, PrintedPairwiseLoss
from rankwise.recommenders.factors import FactorModel, Factors, Iterations


class RankALS(FactorModel, kind="rankals"):
    """Fits the difference in score between each liked item and every other item j.

    Item j counts in proportion to its popularity raised to `importance`. `regularisation` is β,
    for importances that sum to 1, and follows the size of the data unless given.
    `item_step="printed"` is Wasilewski and Hurley's incomplete step, kept for comparison. See
    `PairwiseLoss` for the equations.
    """

    factors: Factors = 20
    iterations: Iterations = 10
    regularisation: NonNegative | None = None
    importance: Annotated[float, Within(0, 2)] = 0.5
    item_step: Literal["complete", "printed"] = "complete"

    regularisation_: float = learned()

    def settle(self) -> None:
        if self.history_.mean_weight != 1:
            warn("rankals uses weights only for items' importance. Use ials to weigh each like.")
        given = self.regularisation
        self.regularisation_ = 0.6 * self.history_.noise_level if given is None else float(given)

    def schedule(self) -> tuple[int, int]:
        return self.factors, self.iterations

    def loss(self) -> Loss:
        importance = self.popularity_.astype(np.float64) ** self.importance
        form = PairwiseLoss if self.item_step == "complete" else PrintedPairwiseLoss
        return form((importance / importance.sum()).astype(np.float32), self.regularisation_)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"chosen": {"regularisation": self.regularisation_}}

    def verify(self) -> None:
        super().verify()
        check_setting("regularisation", self.regularisation_, NonNegative)
