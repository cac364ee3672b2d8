"""Wasilewski and Hurley's diversity regularisers, as extra right-hand sides for ALS.

Each adds λ·R to the loss, and each step sees −λ times half its gradient at the last factors.

    lapdq   R = tr(QᵀLQ)      items −λ·LQ
    dq      R = tr(QᵀDQ)      items −λ·DQ
    plapdq  R = tr(PQᵀLQPᵀ)   items −λ·LQ·PᵀP   users −λ·P·QᵀLQ

λ is the strength for a name that ends in -min, and its negative for -max.
"""

import copy
from dataclasses import dataclass

import numpy as np

from rankwise.core.errors import DivergenceError
from rankwise.core.threads import serial_blas
from rankwise.core.types import Singles
from rankwise.data.distance_products import DistanceProducts
from rankwise.recommenders.als.alternation import Push
from rankwise.recommenders.als.products import gram
from rankwise.recommenders.factors import FactorModel

_MOST_GROWTH = 100  # of the largest factor, against the plain fit's


@dataclass(frozen=True)
class Regulariser:
    name: str
    products: DistanceProducts
    strength: float

    @property
    def weight(self) -> float:
        return self.strength if self.name.endswith("-min") else -self.strength

    def push(self, items: Singles) -> Push:
        product = self.products.distance if self.name.startswith("dq") else self.products.laplacian
        factors = items.astype(np.float64)
        pushed = product(factors)
        pushed *= -self.weight
        return Push(pushed, factors.T @ pushed if self.name.startswith("plapdq") else None)


def regularised(plain: FactorModel, regulariser: Regulariser) -> FactorModel:
    """Fit again, from the plain model's start and with its settings."""
    model = copy.copy(plain)
    model.factorise(regulariser)
    if np.abs(model.item_factors_).max() > _MOST_GROWTH * np.abs(plain.item_factors_).max():
        raise DivergenceError(
            f"{regulariser.name} diverges at strength {regulariser.strength:g}. Lower --strength, "
            "or let --gain find it."
        )
    return model


def gentle_strength(plain: FactorModel, name: str, products: DistanceProducts) -> float:
    """Return a strength whose push is a small part of what holds a typical item in place."""
    items, users = plain.item_factors_, plain.user_factors_
    with serial_blas():
        user_gram = gram(users, None, plain.threads)
        push = np.linalg.norm(Regulariser(name, products, 1.0).push(items).on_items(user_gram))
        size = np.linalg.norm(items)
    likes = np.median(plain.popularity_) / plain.history_.mean_weight
    hold = likes * np.trace(user_gram) / users.size + plain.loss().item_terms()[1].mean()
    return float(hold * size / push / 4) if push > 0 and hold > 0 else 1.0
