"""The training loop, over sides that may be local or spread across a cluster."""

from typing import NamedTuple, Protocol

import numpy as np

from rankwise.core.errors import DivergenceError
from rankwise.core.progress import track
from rankwise.core.simd import TILE, aligned_zeros, padded
from rankwise.core.threads import serial_blas
from rankwise.core.types import Doubles, Singles
from rankwise.data.log.histories import Likes
from rankwise.sources.als.cholesky import CholeskySolver
from rankwise.sources.als.conjugate import ConjugateSolver, Rotation
from rankwise.sources.als.losses import Loss
from rankwise.sources.als.products import MOST_EXACT_FACTORS, gram
from rankwise.sources.als.systems import Step, Systems, transposed

_LARGEST_FACTOR = 1e6  # sound fits stay near 1, and float32 still holds this one's square


class Start(NamedTuple):
    """The factors that a fit starts from, and how many iterations it needs from there."""

    items: Singles
    users: Singles | None  # widened, and overwritten by the fit
    iterations: int


class Gradient(NamedTuple):
    """What a penalty adds to the right sides. With a `pull` M, user u's side gains M·pᵤ."""

    items: Doubles
    pull: Doubles | None

    def on_items(self, user_gram: Doubles | None) -> Doubles:
        """A penalty that pulls on the users is one on the scores, so PᵀP weighs its gradient."""
        return self.items if self.pull is None or user_gram is None else self.items @ user_gram


class Penalty(Protocol):
    """A term added to the loss, which reaches the solvers only as an extra right-hand side."""

    def gradient(self, items: Singles) -> Gradient: ...


class UserSums(NamedTuple):
    of_loss: Doubles
    gram: Doubles | None


class Sides(Protocol):
    """Holds the likes and the users' vectors."""

    def solve_users(self, step: Step) -> UserSums: ...

    def solve_items(self, shared: Doubles, extra: Singles | None, items: Singles) -> None:
        """Update `items` in place."""

    def fold_in(self, step: Step) -> Singles:
        """Return every user's final factors, without padding."""


def width_for(factors: int) -> int:
    """Return the factors plus the columns of zeros that the solver's vectors need."""
    return padded(factors, TILE if factors <= MOST_EXACT_FACTORS else 16)


def solver_for(
    systems: Systems, width: int, threads: int | None, rotation: Rotation | None = None
) -> CholeskySolver | ConjugateSolver:
    if width <= MOST_EXACT_FACTORS:
        return CholeskySolver(systems, threads)
    return ConjugateSolver(systems, threads, rotation)


def widened(factors: Singles) -> Singles:
    wide = aligned_zeros(len(factors), width_for(factors.shape[1]))
    wide[:, : factors.shape[1]] = factors
    return wide


class UserSide:
    """Some users' systems and vectors."""

    def __init__(
        self,
        systems: Systems,
        loss: Loss,
        width: int,
        threads: int | None,
        rotation: Rotation | None = None,
    ) -> None:
        self.loss, self.scale, self.threads = loss, systems.scale, threads
        self.solver = solver_for(systems, width, threads, rotation)

    def solve(self, step: Step, vectors: Singles) -> UserSums:
        """Update `vectors` in place."""
        fitted = self.solver.solve(step, vectors)
        of_loss = self.loss.user_sums(vectors, self.scale, fitted, self.threads)
        return UserSums(of_loss, None if step.pull is None else gram(vectors, None, self.threads))

    def fold_in(self, step: Step, out: Singles | None = None) -> Singles:
        """Solve for the vectors from the likes alone. A `pull` acts on the plain solution."""
        vectors = aligned_zeros(len(self.scale), step.fixed.shape[1]) if out is None else out
        vectors[:] = 0
        with serial_blas():
            self.solver.solve(Step(step.fixed, step.shared), vectors, fully=True)
            if step.pull is not None:
                self.solver.solve(step, vectors, fully=True)
        return vectors


class LocalSides:
    """Both sides on this machine."""

    def __init__(self, likes: Likes, loss: Loss, start: Start, threads: int | None) -> None:
        self.factors, users = start.items.shape[1], start.users
        width = width_for(self.factors)
        by_user, terms = loss.user_systems(likes), loss.item_terms()
        entries = loss.item_entries(likes, by_user)
        by_item = Systems(*transposed(likes.offsets, likes.item, len(terms[0]), *entries), *terms)
        self.item_solver = solver_for(by_item, width, threads)
        del by_item, entries
        self.users = UserSide(by_user, loss, width, threads)
        self.vectors = aligned_zeros(len(by_user.scale), width) if users is None else users

    def solve_users(self, step: Step) -> UserSums:
        return self.users.solve(step, self.vectors)

    def solve_items(self, shared: Doubles, extra: Singles | None, items: Singles) -> None:
        self.item_solver.solve(Step(self.vectors, shared, extra), items)

    def fold_in(self, step: Step) -> Singles:
        return np.ascontiguousarray(self.users.fold_in(step, self.vectors)[:, : self.factors])


def alternate(
    sides: Sides, loss: Loss, start: Start, penalty: Penalty | None, threads: int | None
) -> Singles:
    """Return the item factors that the pairs of steps from `start` lead to."""
    items = widened(start.items)
    with serial_blas(), np.errstate(all="ignore"):
        for _ in track(range(start.iterations), "Fitting factors"):
            gradient = penalty.gradient(items) if penalty else None
            pull = gradient.pull if gradient else None
            sums = sides.solve_users(loss.user_step(items, threads)._replace(pull=pull))
            require_bounded(np.sqrt(np.abs(sums.of_loss)) / _LARGEST_FACTOR)
            shared, extra, origin = loss.item_step(sums.of_loss, items)
            if gradient:
                pushed = gradient.on_items(sums.gram)
                extra = pushed if extra is None else extra + pushed
            items -= origin.astype(np.float32)
            sides.solve_items(shared, None if extra is None else extra.astype("f4"), items)
            items += origin.astype(np.float32)
            require_bounded(items)
    return np.ascontiguousarray(items[:, : start.items.shape[1]])


def require_bounded(factors: Singles | Doubles) -> None:
    if not max(factors.max(initial=0), -factors.min(initial=0)) < _LARGEST_FACTOR:
        raise DivergenceError(
            "Training diverged. If a diversity regulariser is on, lower --strength or let --gain "
            "find it. Otherwise raise the model's regularisation."
        )
