"""What RankALS and iALS share: training by alternation, and new users by one more user step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np

from rankwise.core.simd import aligned_zeros
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import serial_blas
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Histories, Likes
from rankwise.model.settings import Seed, Within, check_setting
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.source import Pool, Signals
from rankwise.pipeline.vectors import VectorScorer, inner_products
from rankwise.sources.als.alternation import (
    LocalSides,
    Penalty,
    Sides,
    Start,
    UserSide,
    alternate,
    require_bounded,
    widened,
    width_for,
)
from rankwise.sources.als.conjugate import Rotation
from rankwise.sources.als.losses import Loss
from rankwise.sources.als.products import MOST_EXACT_FACTORS
from rankwise.sources.als.systems import Step
from rankwise.sources.content import ContentScorer, content_of
from rankwise.sources.scorer_model import ScorerModel
from rankwise.tasks.previous import carried_over
from rankwise.tasks.training import TrainingSet

Factors: TypeAlias = Annotated[int, Within(1, 4096)]
Iterations: TypeAlias = Annotated[int, Within(1, 10_000)]

_TINY = 1e-6
_JITTER = 1e-12  # keeps a system with no ridge solvable
_CHANGE_PER_ITERATION = 0.05  # the share of new likes that one pair of steps takes in


@dataclass(frozen=True, eq=False)
class Factorisation(Stored, kind="factorisation"):
    """One fit of factors, with every setting decided. `chosen` is what a summary shows of them."""

    loss: Loss
    factors: int
    iterations: int
    seed: int
    chosen: dict[str, Any]

    def start(self, histories: Histories) -> Singles:
        """Return the item factors that the seed gives."""
        # More factors than users or items add nothing but singular directions.
        liked = histories.popularity > 0
        factors = min(self.factors, len(histories), int(liked.sum()))
        noise = np.random.default_rng(self.seed).random((len(histories.items), factors), np.float32)
        noise[~liked] = 0.5  # so that an item with no likes moves no other's vector
        return (noise - np.float32(0.5)) * np.float32(1 / np.sqrt(factors))

    def _start_for(self, training: TrainingSet) -> Start:
        """Start from the previous fit, matching users and items by id, or else from the seed."""
        histories, previous = training.histories, training.previous
        before = training.previous_scorer
        seeded = Start(self.start(histories), None, self.iterations)
        if previous is None or not isinstance(before, FactorScorer):
            return seeded
        if before.item_factors.shape[1] != seeded.items.shape[1]:
            return seeded
        items = carried_over(before.item_factors, before.catalogue, histories.items)
        items[histories.popularity == 0] = 0
        users = aligned_zeros(len(histories), width_for(items.shape[1]))
        unpadded = users[:, : items.shape[1]]
        carried_over(before.user_factors, previous.histories.users, histories.users, unpadded)
        needed = math.ceil(previous.change_to(histories) / _CHANGE_PER_ITERATION)
        return Start(items, users, min(max(needed, 1), self.iterations))

    def fit(self, training: TrainingSet, penalty: Penalty | None = None) -> "FactorScorer":
        """Alternate from the seed, or from the previous fit if there is one."""
        start = self._start_for(training)
        if training.open_sides is None:
            sides = LocalSides(training.histories.likes, self.loss, start, training.threads)
        else:
            sides = training.open_sides(self.loss, start.items.shape[1])
        return self.fit_sides(sides, start, training, penalty)

    def fit_sides(
        self, sides: Sides, start: Start, training: TrainingSet, penalty: Penalty | None = None
    ) -> "FactorScorer":
        """Alternate from the start. It ends with the step that serves new users."""
        histories, threads = training.histories, training.threads
        items = alternate(sides, self.loss, start, penalty, threads)
        with serial_blas():
            pull = penalty.gradient(widened(items)).pull if penalty else None
            content = content_of(training) if training.new_items else None
            items = items if content is None else content.filled(items, content.new)
            step = _user_step(self.loss, items, content, threads)
        users = sides.fold_in(step._replace(pull=pull))
        require_bounded(users)
        return FactorScorer(histories.items, self, users, items, pull, training.prior, content)

    def verify(self) -> None:
        require(isinstance(self.chosen, dict), "the chosen settings are missing")
        check_setting("factors", self.factors, Factors)
        check_setting("iterations", self.iterations, Iterations)
        check_setting("seed", self.seed, Seed)


@dataclass(frozen=True, eq=False)
class FactorScorer(VectorScorer, kind="factor-scorer"):
    """Users and items as vectors of factors. Equal histories get equal vectors.

    Each vector has one more coordinate, so that exported vectors give the `prior` to a user with
    no likes. `pull` is what a diversity regulariser adds to the user step. With `content`, an item
    that nobody has liked has the factors that its features predict.
    """

    holds_prior: ClassVar[bool] = True

    plan: Factorisation
    user_factors: Singles
    item_factors: Singles
    pull: Doubles | None
    prior: Singles
    content: ContentScorer | None = None

    @property
    def chosen(self) -> dict[str, Any]:
        return self.plan.chosen

    def fold_in(self, likes: Likes, threads: int | None = None) -> Singles:
        """Return the factors of users with these likes."""
        loss, (step, rotation) = self.plan.loss, self._for_new_users
        side = UserSide(loss.user_systems(likes), loss, step.fixed.shape[1], threads, rotation)
        return side.fold_in(step)[:, : self.item_factors.shape[1]]

    @cached_property
    def _for_new_users(self) -> tuple[Step, Rotation | None]:
        """All that takes a pass over the items, so that one new user costs only their likes."""
        with serial_blas():
            step = _user_step(self.plan.loss, self.item_factors, self.content, 1)
            exact = step.fixed.shape[1] <= MOST_EXACT_FACTORS
            return step._replace(pull=self.pull), None if exact else Rotation.of(step, 1)

    @cached_property
    def _prior_scale(self) -> np.float32:
        # A power of two keeps counts exact, and a large one leaves the items' norms as they were.
        typical = max(float(np.abs(self.item_factors).max()), 1e-6)
        return np.float32(2 ** np.ceil(np.log2(16 * max(self.prior.max(), 1e-6) / typical)))

    def item_vectors(self) -> Singles:
        return np.column_stack([self.item_factors, self.prior / self._prior_scale])

    def user_vectors(self, histories: Histories, threads: int | None = None) -> Singles:
        row = histories.training_rows
        vectors = np.empty((len(row), self.item_factors.shape[1] + 1), np.float32)
        vectors[:, -1] = histories.cold * self._prior_scale
        if len(self.user_factors):
            vectors[:, :-1] = self.user_factors.take(row, axis=0)
        if (new := (row < 0).nonzero()[0]).size:
            vectors[new, :-1] = histories.timeless.once(
                self, lambda: self.fold_in(histories.take(new).likes, threads)
            )
        return vectors

    def signals(self, name: str, pool: Pool) -> Signals:
        users, (norms, usual) = self.user_vectors(pool.histories), self._norms
        scores = inner_products(users, self.index.vectors, pool.user, pool.item)
        lengths = np.sqrt(np.square(users[:, :-1]).sum(axis=1))[pool.user] * norms[pool.item]
        return self.scaled(name, pool, scores) | {
            f"{name}, cosine": scores / np.maximum(lengths, _TINY),
            f"{name}, length of the item's vector": norms[pool.item] / usual,
        }

    @cached_property
    def _norms(self) -> tuple[Singles, float]:
        """Each item's, and the mean of the liked items'."""
        norms = np.linalg.norm(self.item_factors, axis=1)
        return norms, max(norms[self.prior > 0].mean(), _TINY)

    def embeddings(self) -> Singles:
        return self.item_factors

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """The user step is A·p = Σ tⱼxⱼ over the likes, so like j adds tⱼ·q·A⁻¹xⱼ to q's score."""
        systems, factors = self.plan.loss.user_systems(histories.likes), self.item_factors.shape[1]
        fixed, shared, _, pull = self._for_new_users[0]
        for user, (listed, liked, _) in enumerate(each_user(histories.likes, offsets, item)):
            if not len(liked) or not len(listed):
                yield Contributions(np.zeros((len(listed), len(liked))))
                continue
            own = slice(systems.offsets[user], systems.offsets[user + 1])
            x, q = fixed[liked, :factors].astype(np.float64), self.item_factors[listed].T
            with serial_blas():
                matrix = systems.scale[user] * shared[:factors, :factors]
                matrix += (x.T * systems.weight[own]) @ x
                jitter = _JITTER * matrix.diagonal().max()
                matrix.flat[:: factors + 1] += systems.ridge[user] + jitter
                solved = np.linalg.solve(matrix, q)
                if pull is not None:
                    solved += np.linalg.solve(matrix, pull[:factors, :factors] @ solved)
                amounts = (x @ solved).T * systems.target[own]
            yield Contributions(amounts)

    def extended(self, added: AddedItems) -> "FactorScorer":
        content = self.content and self.content.extended(added)
        factors = self.item_factors
        return replace(
            self,
            catalogue=added.catalogue,
            plan=replace(self.plan, loss=self.plan.loss.for_items(len(added.catalogue))),
            item_factors=content.with_added(factors) if content else added.padded(factors),
            prior=added.padded(self.prior),
            content=content,
        )

    def without_users(self) -> "FactorScorer":
        return replace(self, user_factors=self.user_factors[:0].copy())

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        items = len(self.catalogue)
        require(self.plan.loss.item_count == items, "the loss does not fit the catalogue")
        require_finite("the item factors", self.item_factors, np.float32, items, None)
        require_finite("the prior", self.prior, np.float32, items)
        factors = self.item_factors.shape[1]
        require(factors, "there are no factors")
        require_finite("the user factors", self.user_factors, np.float32, len(training), factors)
        if self.pull is not None:
            require_finite("the user pull", self.pull, np.float64, *[width_for(factors)] * 2)
        if self.content is not None:
            self.content.require_fits(training)


def _user_step(
    loss: Loss, items: Singles, content: ContentScorer | None, threads: int | None
) -> Step:
    """A new item counts if the user likes it, but never as one that they passed over."""
    step = loss.user_step(widened(items), threads)
    if content is None:
        return step
    trained = loss.user_step(widened(items * content.known[:, None]), threads)
    return Step(step.fixed, trained.shared)


class FactorModel(ScorerModel):
    """A recommender that alternating least squares trains. A subclass gives its `plan`."""

    def plan(self, training: TrainingSet) -> Factorisation:
        """Decide whatever settings follow from the data."""
        raise NotImplementedError

    def train_scorer(self, training: TrainingSet) -> FactorScorer:
        return self.plan(training).fit(training)

    @property
    def scorer_(self) -> FactorScorer:
        assert isinstance(self.pipeline_.stage.scorer, FactorScorer)
        return self.pipeline_.stage.scorer

    @property
    def user_factors_(self) -> Singles:
        return self.scorer_.user_factors

    @property
    def item_factors_(self) -> Singles:
        return self.scorer_.item_factors

    @property
    def chosen_(self) -> dict[str, Any]:
        return self.scorer_.chosen

    def verify(self) -> None:
        super().verify()
        require(isinstance(self.pipeline_.stage.scorer, FactorScorer), "the factors are missing")
