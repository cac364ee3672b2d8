"""Wasilewski and Hurley's diversity regularisers, as extra right-hand sides for ALS.

Each adds λ·R to the loss, and each step sees −λ times half its gradient at the last factors.

    lapdq   R = tr(QᵀLQ)      items −λ·LQ
    dq      R = tr(QᵀDQ)      items −λ·DQ
    plapdq  R = tr(PQᵀLQPᵀ)   items −λ·LQ·PᵀP   users −λ·P·QᵀLQ

λ is the strength for a name that ends in -min, and its negative for -max.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from rankwise.core.errors import DivergenceError, SettingError
from rankwise.core.threads import serial_blas
from rankwise.core.types import Singles
from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.diversity.method import DiversityMethod, Setup, Variants
from rankwise.sources.als.alternation import Gradient
from rankwise.sources.als.products import gram
from rankwise.sources.base import Recommender
from rankwise.sources.factors import FactorModel, FactorScorer
from rankwise.tasks.training import TrainingSet

_MOST_GROWTH = 100  # of the largest factor, against the plain fit's


@dataclass(frozen=True, eq=False)
class Regulariser(DiversityMethod):
    """A term in the loss of a factor model, on D or its Laplacian L, and perhaps through P."""

    works_in: ClassVar[str] = "training"
    is_adjustable: ClassVar[bool] = False

    laplacian: bool
    with_users: bool
    minimises: bool

    @property
    def name(self) -> str:
        return f"{'p' * self.with_users}{'lap' * self.laplacian}dq-{self._end}"

    @property
    def about(self) -> str:
        term = f"Qᵀ{'L' if self.laplacian else 'D'}Q"
        return f"Training {self._end}imises tr({f'P{term}Pᵀ' if self.with_users else term}) too."

    @property
    def _end(self) -> str:
        return "min" if self.minimises else "max"

    def require_suits(self, model: Recommender) -> None:
        if not isinstance(model, FactorModel):
            raise SettingError(
                f"{self.name} needs a factor model, which {model.kind} is not. "
                "Use --model ials or rankals, or a re-ranker such as msd."
            )

    def variants(self, setup: Setup) -> Variants:
        scorer, training = setup.plain.stage.scorer, setup.training
        assert training is not None
        products = DistanceProducts(setup.sample.space)

        @lru_cache(maxsize=1)
        def refitted(strength: float) -> FactorScorer:
            return regularised(scorer, training, DistancePenalty(self, products, strength))

        return setup.with_scorers(refitted, gentle_strength(scorer, training, self, products))


REGULARISERS = {
    regulariser.name: regulariser
    for laplacian, with_users in [(True, False), (False, False), (True, True)]
    for regulariser in [Regulariser(laplacian, with_users, end) for end in (True, False)]
}


@dataclass(frozen=True)
class DistancePenalty:
    """A regulariser on some items' distances, at one strength."""

    method: Regulariser
    products: DistanceProducts
    strength: float

    def gradient(self, items: Singles) -> Gradient:
        product = self.products.laplacian if self.method.laplacian else self.products.distance
        factors = items.astype(np.float64)
        step = product(factors)
        step *= -self.strength if self.method.minimises else self.strength
        return Gradient(step, factors.T @ step if self.method.with_users else None)


def regularised(
    plain: FactorScorer, training: TrainingSet, penalty: DistancePenalty
) -> FactorScorer:
    """Fit again, from the plain model's start and with its settings."""
    model = plain.plan.fit(training, penalty)
    if np.abs(model.item_factors).max() > _MOST_GROWTH * np.abs(plain.item_factors).max():
        raise DivergenceError(
            f"{penalty.method.name} diverges at strength {penalty.strength:g}. Lower --strength, "
            "or let --gain find it."
        )
    return model


def gentle_strength(
    plain: FactorScorer, training: TrainingSet, method: Regulariser, products: DistanceProducts
) -> float:
    """Return a strength whose gradient is a small part of what holds a typical item in place."""
    items, users = plain.item_factors, plain.user_factors
    with serial_blas():
        user_gram = gram(users, None, training.threads)
        gradient = np.linalg.norm(
            DistancePenalty(method, products, 1.0).gradient(items).on_items(user_gram)
        )
        size = np.linalg.norm(items)
    likes = np.median(training.histories.popularity) / training.histories.mean_weight
    hold = likes * np.trace(user_gram) / users.size + plain.plan.loss.item_terms()[1].mean()
    return float(hold * size / gradient / 4) if gradient > 0 and hold > 0 else 1.0
