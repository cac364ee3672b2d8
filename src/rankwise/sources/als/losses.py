"""The two losses, each as the `Systems` of its user step and its item step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.simd import aligned_zeros
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Likes
from rankwise.sources.als.products import gram
from rankwise.sources.als.systems import Step, Systems


class ItemStep(NamedTuple):
    """The solver finds each item's vector less `origin`."""

    shared: Doubles
    extra: Doubles | None
    origin: Doubles


class Loss(Stored, ABC):
    """`user_sums` is all that the item step needs from users beyond their vectors. It adds up
    over blocks of users, so the blocks may lie on different machines.
    """

    @property
    @abstractmethod
    def item_count(self) -> int: ...

    @abstractmethod
    def for_items(self, count: int) -> "Loss":
        """Return this loss for a longer catalogue."""

    @abstractmethod
    def user_systems(self, likes: Likes) -> Systems: ...

    def item_entries(self, likes: Likes, users: Systems) -> tuple[Singles, Singles]:
        """Return each like's weight and target in the item step, in the order of `likes`."""
        return users.weight, users.target

    @abstractmethod
    def item_terms(self) -> tuple[Singles, Singles]:
        """Return each item's scale and ridge."""

    @abstractmethod
    def user_step(self, items: Singles, threads: int | None) -> Step: ...

    @abstractmethod
    def user_sums(
        self, users: Singles, scale: Singles, fitted: Singles, threads: int | None
    ) -> Doubles: ...

    @abstractmethod
    def item_step(self, sums: Doubles, items: Singles) -> ItemStep: ...


@dataclass(frozen=True)
class PointwiseLoss(Loss, kind="pointwise-loss"):
    """Σᵤᵢ (1 + α·wᵤᵢ)(pᵤ·qᵢ − rᵤᵢ)² + β(‖P‖² + ‖Q‖²), from Hu, Koren and Volinsky (2008)."""

    items: int
    alpha: float
    ridge: float

    @property
    def item_count(self) -> int:
        return self.items

    def for_items(self, count: int) -> "PointwiseLoss":
        return replace(self, items=count)

    def verify(self) -> None:
        require(self.alpha > 0 and self.ridge > 0, "a weight of the loss is not positive")

    def user_systems(self, likes: Likes) -> Systems:
        weight, users = likes.weight * np.float32(self.alpha), len(likes.offsets) - 1
        terms = _filled(users, 1), _filled(users, self.ridge)
        return Systems(likes.offsets, likes.item, weight, weight + 1, *terms)

    def item_terms(self) -> tuple[Singles, Singles]:
        return _filled(self.item_count, 1), _filled(self.item_count, self.ridge)

    def user_step(self, items: Singles, threads: int | None) -> Step:
        return Step(items, gram(items, None, threads))

    def user_sums(
        self, users: Singles, scale: Singles, fitted: Singles, threads: int | None
    ) -> Doubles:
        return gram(users, None, threads)

    def item_step(self, sums: Doubles, items: Singles) -> ItemStep:
        return ItemStep(sums, None, np.zeros(items.shape[1]))


@dataclass(frozen=True)
class PairwiseLoss(Loss, kind="pairwise-loss"):
    """Σᵤ Σᵢ∈ᵤ Σⱼ sⱼ[pᵤ·(qᵢ − qⱼ) − (rᵤᵢ − rᵤⱼ)]² + β(‖P‖² + ‖Q‖²), from Takács and Tikk (2012).

    The importances s sum to 1. Measure items from their mean, cᵢ = qᵢ − Σsⱼqⱼ, let nᵤ count u's
    items, and let tᵤᵢ = 1 − Σⱼ∈ᵤ sⱼ + nᵤsᵢ. Then, with β = 0, the two steps are

        (nᵤ·Σⱼ sⱼcⱼcⱼᵀ + Σᵢ∈ᵤ cᵢcᵢᵀ) pᵤ = Σᵢ∈ᵤ tᵤᵢcᵢ
        (sᵢ·Σᵤ nᵤpᵤpᵤᵀ + Σᵤ∈ᵢ pᵤpᵤᵀ) cᵢ = Σᵤ∈ᵢ tᵤᵢpᵤ + sᵢ·Σᵤ (pᵤ·Σⱼ∈ᵤ cⱼ − nᵤ)pᵤ
    """

    importance: Singles
    ridge: float

    @property
    def item_count(self) -> int:
        return len(self.importance)

    def for_items(self, count: int) -> "PairwiseLoss":
        return replace(self, importance=np.pad(self.importance, (0, count - self.item_count)))

    def verify(self) -> None:
        require_finite("the items' importance", self.importance, np.float32, None)
        require(self.ridge >= 0, "the regularisation is negative")

    def user_systems(self, likes: Likes) -> Systems:
        lengths = np.diff(likes.offsets).astype(np.float32)
        target = pair_targets(likes.offsets, likes.item, self.importance, 1.0)
        terms = lengths, _filled(len(lengths), self.ridge)
        return Systems(likes.offsets, likes.item, _filled(len(target), 1), target, *terms)

    def item_terms(self) -> tuple[Singles, Singles]:
        return self.importance, _filled(len(self.importance), self.ridge)

    def user_step(self, items: Singles, threads: int | None) -> Step:
        centred = np.subtract(items, self.importance @ items, out=aligned_zeros(*items.shape))
        return Step(centred, gram(centred, self.importance, threads))

    def user_sums(
        self, users: Singles, scale: Singles, fitted: Singles, threads: int | None
    ) -> Doubles:
        return np.vstack([gram(users, scale, threads), (fitted - scale) @ users])

    def item_step(self, sums: Doubles, items: Singles) -> ItemStep:
        mean = (self.importance @ items).astype(np.float64)
        return ItemStep(sums[:-1], np.outer(self.importance, sums[-1]) - self.ridge * mean, mean)


def _filled(count: int, value: float) -> Singles:
    return np.full(count, value, np.float32)


@kernel
def pair_targets(offsets: Offsets, item: Codes, importance: Array, negative: float) -> Singles:
    target = np.empty(len(item), np.float32)
    for user in range(len(offsets) - 1):
        first, last, unliked = offsets[user], offsets[user + 1], 1.0
        for entry in range(first, last):
            unliked -= importance[item[entry]]
        for entry in range(first, last):
            target[entry] = unliked + negative * (last - first) * importance[item[entry]]
    return target
