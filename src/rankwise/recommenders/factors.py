"""What RankALS and iALS share: training by alternation, and new users by one more user step."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Annotated, Self, TypeAlias

import numpy as np

from rankwise.core.stored import require, require_finite
from rankwise.core.threads import serial_blas
from rankwise.core.types import Codes, Doubles, Singles
from rankwise.data.distances import unit_rows
from rankwise.data.run import Run
from rankwise.model.base import learned
from rankwise.model.settings import Within
from rankwise.recommenders.als.alternation import (
    LocalSides,
    Penalty,
    Sides,
    UserSide,
    alternate,
    require_bounded,
    widened,
    width_for,
)
from rankwise.recommenders.als.conjugate import Rotation
from rankwise.recommenders.als.losses import Loss, UserStep
from rankwise.recommenders.als.products import MOST_EXACT_FACTORS
from rankwise.recommenders.base import Audience
from rankwise.recommenders.histories import Likes
from rankwise.recommenders.inner_product import VectorIndex
from rankwise.recommenders.selection import Barred
from rankwise.recommenders.vectors import VectorModel

Factors: TypeAlias = Annotated[int, Within(1, 4096)]
Iterations: TypeAlias = Annotated[int, Within(1, 10_000)]


class FactorModel(VectorModel):
    """Users and items as vectors of factors.

    Training ends with the step that serves new users, so equal histories get equal lists. Each
    vector has one more coordinate, which gives the popular list to users with no likes.
    """

    user_factors_: Singles = learned()
    item_factors_: Singles = learned()
    user_pull_: Doubles | None = learned()

    def loss(self) -> Loss:
        raise NotImplementedError

    def schedule(self) -> tuple[int, int]:
        """Return the numbers of factors and iterations."""
        raise NotImplementedError

    def settle(self) -> None:
        """Choose whatever settings follow from the data."""

    def _learn(self) -> None:
        self.settle()
        self.factorise()

    def starting_factors(self) -> Singles:
        # More factors than users or items add nothing but singular directions.
        factors = min(self.schedule()[0], len(self.history_), len(self.catalogue))
        noise = np.random.default_rng(self.seed).random((len(self.catalogue), factors), np.float32)
        return (noise - np.float32(0.5)) * np.float32(1 / np.sqrt(factors))

    def factorise(self, penalty: Penalty | None = None) -> None:
        """Fit the factors from the seed's start, with the settings already chosen."""
        loss, start = self.loss(), self.starting_factors()
        sides = self.open_sides(loss, start.shape[1], self.threads)
        items = alternate(sides, loss, start, self.schedule()[1], penalty, self.threads)
        for cached in ("index", "user_step", "_for_new_users", "_popularity_scale"):
            vars(self).pop(cached, None)
        self.item_factors_ = items
        with serial_blas():
            self.user_pull_ = penalty.push(widened(items)).pull if penalty else None
        self.user_factors_ = sides.fold_in(self.user_step, self.user_pull_)
        require_bounded(self.user_factors_)

    @cached_property
    def open_sides(self) -> Callable[[Loss, int, int | None], Sides]:
        """Where the likes are while training: here, unless a cluster has set this."""
        return partial(LocalSides, self.history_.likes)

    def without_users(self) -> Self:
        lean = super().without_users()
        lean.user_factors_ = self.user_factors_[:0].copy()
        return lean

    @cached_property
    def user_step(self) -> UserStep:
        with serial_blas():
            return self.loss().user_step(widened(self.item_factors_), self.threads)

    @cached_property
    def _for_new_users(self) -> tuple[Loss, Rotation | None]:
        """All that takes a pass over the items, so that one new user costs only their likes."""
        if self.user_step.fixed.shape[1] <= MOST_EXACT_FACTORS:
            return self.loss(), None
        with serial_blas():
            return self.loss(), Rotation.of(*self.user_step, self.threads)

    def fold_in(self, likes: Likes) -> Singles:
        """Return the factors of users with these likes."""
        (loss, rotation), width = self._for_new_users, self.user_step.fixed.shape[1]
        side = UserSide(loss.user_systems(likes), loss, width, self.threads, rotation)
        return side.fold_in(self.user_step, self.user_pull_)[:, : self.item_factors_.shape[1]]

    @cached_property
    def _popularity_scale(self) -> np.float32:
        # A power of two keeps counts exact, and a large one leaves the items' norms as they were.
        typical = max(float(np.abs(self.item_factors_).max()), 1e-6)
        return np.float32(2 ** np.ceil(np.log2(16 * max(self.popularity_.max(), 1e-6) / typical)))

    def item_vectors(self) -> Singles:
        return np.column_stack([self.item_factors_, self.popularity_ / self._popularity_scale])

    def user_vectors(self, audience: Audience) -> Singles:
        known = audience.trained >= 0
        factors = np.empty((len(audience), self.item_factors_.shape[1]), np.float32)
        factors[known] = self.user_factors_[audience.trained[known]]
        if (new := np.flatnonzero(~known)).size:
            factors[new] = self.fold_in(audience.take(new).histories.likes)
        return np.column_stack([factors, audience.cold * self._popularity_scale])

    def _similar(self, items: Codes, n: int, barred: Barred) -> Run:
        unit = unit_rows(self.item_factors_)
        index = VectorIndex(self.catalogue, unit)
        return index.top(self.catalogue.take(items), unit[items], n, barred, self.threads)

    def verify(self) -> None:
        super().verify()
        require_finite(
            "the item factors", self.item_factors_, np.float32, len(self.catalogue), None
        )
        factors = self.item_factors_.shape[1]
        require(factors, "there are no factors")
        require_finite(
            "the user factors", self.user_factors_, np.float32, len(self.history_), factors
        )
        if self.user_pull_ is not None:
            require_finite("the user pull", self.user_pull_, np.float64, *[width_for(factors)] * 2)
