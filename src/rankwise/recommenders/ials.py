"""iALS: alternating least squares on implicit feedback."""

from typing import Any

import numpy as np

from rankwise.model.base import learned
from rankwise.model.settings import Positive
from rankwise.recommenders.als.losses import Loss, PointwiseLoss
from rankwise.recommenders.factors import FactorModel, Factors, Iterations


class IALS(FactorModel, kind="ials"):
    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None

    chosen_: dict[str, Any] = learned()

    def settle(self) -> None:
        self.chosen_ = {
            "factors": self.factors or 64,
            "iterations": self.iterations or 10,
            "alpha": self.alpha or 3.0,
            "regularisation": self.regularisation or 30.0,
        }

    def schedule(self) -> tuple[int, int]:
        return self.chosen_["factors"], self.chosen_["iterations"]

    def loss(self) -> Loss:
        return PointwiseLoss(
            len(self.catalogue), self.chosen_["alpha"], self.chosen_["regularisation"]
        )
