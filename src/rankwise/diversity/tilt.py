"""Diversity inside the vectors, so that a plain inner-product search gives diverse lists.

For one user, maximise the mean score − (w/2)·‖mean of F over the list‖². The relaxed problem is
concave, and by duality its best list is the top n of pᵤ·qᵢ − w·gᵤ·Fᵢ for one small vector gᵤ. So
items get F appended, users get −w·gᵤ, and Frank–Wolfe finds gᵤ. One more coordinate gives untagged
items the largest penalty.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import group_by_row, place_in_row, row_of_each, take_rows
from rankwise.core.stored import require, require_finite
from rankwise.core.threads import even_spans, map_spans, serial_blas
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles
from rankwise.data.catalogue.distance_products import DistanceProducts, unit_features
from rankwise.data.catalogue.distances import MATRIX, VECTORS, Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.run import VARIETY, Run
from rankwise.diversity.method import DiversityMethod, Setup, Variants
from rankwise.diversity.scores import floor_and_unit
from rankwise.measures.distance import ild
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import exclusions_of
from rankwise.pipeline.contributions import Contributions
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.vectors import VectorScorer, inner_products
from rankwise.sources.base import Recommender

MOST_FEATURES = 64
_STEPS = 32
_ROUNDS = 3
_REMEDY = "Use --model ials, rankals or vectors:DIR, or a re-ranker such as msd."


class Tilt(DiversityMethod):
    """Tilts each user's vector away from their commonest tags."""

    works_in: ClassVar[str] = "vectors"
    usual: ClassVar[float] = 1.5
    most: ClassVar[float] = 8.0

    @property
    def name(self) -> str:
        return "tilt"

    def require_suits(self, model: Recommender) -> None:
        if not model.may_have_vectors:
            raise SettingError(f"tilt needs a factor model, which {model.kind} is not. {_REMEDY}")

    def variants(self, setup: Setup) -> Variants:
        stage, training, sizes = setup.plain.stage, setup.training, (setup.goal.n, setup.goal.depth)
        assert training is not None and training.items is not None
        if not isinstance(stage.scorer, VectorScorer):
            raise SettingError(f"tilt needs a scorer with user and item vectors. {_REMEDY}")
        features = tilt_features(space_of(training.items), training.seed)
        tilt = TiltScorer(
            stage.catalogue, stage.scorer, training.items, features, 0.0, *sizes, stage.task.repeats
        )
        return setup.with_scorers(tilt.with_strength, self.usual)

    def adjusted(self, pipeline: Pipeline[Any], strength: float) -> Pipeline[Any]:
        scorer = pipeline.stage.scorer.with_strength(strength)
        return replace(pipeline, stage=replace(pipeline.stage, scorer=scorer))


def tilt_features(space: Space, seed: int) -> Singles:
    """Return F: the unit tags or vectors, or else the leading eigenvectors of the similarities."""
    width = space.dense.shape[1] if space.form == VECTORS else space.tag_count
    if space.form != MATRIX and width <= MOST_FEATURES:
        features = unit_features(space)
        return np.asarray(features if space.form == VECTORS else features.toarray(), np.float32)
    products = DistanceProducts(space)

    def similarity(x: Doubles) -> Doubles:
        return np.outer(products.tagged, products.tagged @ x) - products.distance(x)

    basis = np.random.default_rng(seed).normal(size=(len(products), MOST_FEATURES))
    with serial_blas():
        for _ in range(4):
            basis = np.linalg.qr(similarity(basis))[0]
        values, rotation = np.linalg.eigh(basis.T @ similarity(basis))
        leading = basis @ (rotation * np.sqrt(np.maximum(values, 0)))
    return np.asarray(leading * products.tagged[:, None], np.float32)


def _with_added(features: Singles, space: Space) -> Singles:
    """Give added items the features whose products with the others' best match their likeness."""
    products, known = DistanceProducts(space), features.astype(np.float64)
    padded = np.pad(known, [(0, len(products) - len(known)), (0, 0)])
    with serial_blas():
        similar = np.outer(products.tagged, products.tagged @ padded) - products.distance(padded)
        added = similar[len(known) :] @ np.linalg.pinv(known.T @ known, hermitian=True)
    return np.vstack([features, added], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class TiltScorer(VectorScorer, kind="tilt-scorer"):
    """Another scorer's vectors, tilted so that each user's top n is diverse."""

    plain: VectorScorer
    items: Items
    features: Singles
    strength: float
    n: int
    candidates: int
    repeats: bool = False

    @cached_property
    def space(self) -> Space:
        return space_of(self.items)

    @cached_property
    def index(self) -> VectorIndex:
        columns = [self.plain.index.vectors, self.features, ~self.space.tagged]
        return VectorIndex(self.plain.index.items, np.column_stack(columns).astype(np.float32))

    @property
    def chosen(self) -> dict[str, Any]:
        return self.plain.chosen

    @property
    def ranks_cold_users(self) -> bool:  # type: ignore[override]
        return self.plain.ranks_cold_users or self.plain.holds_prior

    @property
    def needs_users(self) -> bool:  # type: ignore[override]
        return self.plain.needs_users

    def cold(self, histories: Histories) -> Mask:
        return self.plain.cold(histories)

    def with_strength(self, strength: float) -> "TiltScorer":
        other = replace(self, strength=strength)
        vars(other).update(space=self.space, index=self.index)
        return other

    def user_vectors(self, histories: Histories, threads: int | None = None) -> Singles:
        exclusions = exclusions_of(histories, repeats=self.repeats)
        return self._tilted(histories, exclusions, threads)[0]

    def user_vectors_among(self, histories: Histories, allowed: Mask) -> Singles:
        exclusions = exclusions_of(histories, repeats=self.repeats)._replace(allowed=allowed)
        return self._tilted(histories, exclusions, None)[0]

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        users, pool = self._tilted(histories, exclusions, threads)
        run = self.index.top(histories.users, users, n, exclusions, threads)
        items = self.plain.index.vectors
        plain = np.ascontiguousarray(users[:, : items.shape[1]])
        own = inner_products(plain, items, row_of_each(run.offsets), run.item)
        usual = pool.top(min(n, self.n))
        new = _outside(usual.offsets, usual.item, run.offsets, run.item, len(self.catalogue))
        if n > self.n:  # further down, the pool does not say what the plain list holds
            new &= place_in_row(run.offsets) < self.n
        return replace(run, model_score=own).marked(new, VARIETY)

    def _tilted(
        self, histories: Histories, exclusions: Exclusions, threads: int | None
    ) -> tuple[Singles, Run]:
        """Return the users' vectors, and their plain candidates. Nobody ends less diverse."""
        users = self.plain.user_vectors(histories, threads)
        pool = self.plain.index.top(histories.users, users, self.candidates, exclusions, threads)
        vectors = np.zeros((len(users), self.index.vectors.shape[1]), np.float32)
        vectors[:, : users.shape[1]] = users
        plain_ild = ild(pool, self.space, self.n, threads=threads)
        rows, offsets, item = np.arange(len(users)), pool.offsets, pool.item
        for _ in range(_ROUNDS if self.strength else 0):
            some = vectors[rows]
            self._solve(some, offsets, item, threads)
            listed = self.index.top(Ids.of(rows), some, self.n, exclusions.take(rows), threads)
            better = ild(listed, self.space, self.n, threads=threads) >= plain_ild[rows] - 1e-12
            vectors[rows[better]] = some[better]
            # The search sees the whole catalogue, so solve again with whatever slipped in.
            again, offsets, item = _with_outsiders(offsets, item, listed)
            if not len(rows := rows[again]):
                break
        return vectors, pool

    def _solve(self, users: Singles, offsets: Offsets, item: Codes, threads: int | None) -> None:
        items, factors = self.index.vectors, self.plain.index.vectors.shape[1]

        def block(start: int, stop: int) -> None:
            lists = offsets[start : stop + 1], item
            _tilt_users(users[start:stop], items, factors, *lists, float(self.strength), self.n)

        map_spans(block, even_spans(len(users), 256), threads)

    def embeddings(self) -> Singles:
        return self.plain.embeddings()

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return self.plain.contributions(histories, offsets, item)

    def extended(self, added: AddedItems) -> "TiltScorer":
        items = added.appended_to(self.items)
        return replace(
            self,
            catalogue=added.catalogue,
            plain=self.plain.extended(added),
            items=items,
            features=_with_added(self.features, space_of(items)),
        )

    def without_users(self) -> "TiltScorer":
        return replace(self, plain=self.plain.without_users())

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(len(self.items) == len(self.catalogue), "the items do not fit the catalogue")
        require(self.strength >= 0 and 0 < self.n <= self.candidates, "the tilt has no aim")
        require_finite("the tilt", self.features, np.float32, len(self.catalogue), None)
        self.plain.require_fits(training)


def _with_outsiders(offsets: Offsets, item: Codes, listed: Run) -> tuple[Array, Offsets, Codes]:
    """Return the rows that list an item from outside their pool, and their pools with those."""
    outside = _outside(offsets, item, listed.offsets, listed.item, len(listed.items))
    again, owner = np.unique(row_of_each(listed.offsets)[outside], return_inverse=True)
    offsets, at = take_rows(offsets, again)
    offsets, order = group_by_row(np.r_[row_of_each(offsets), owner], len(again))
    return again, offsets, np.r_[item[at], listed.item[outside]][order]


@kernel
def _outside(offsets: Offsets, item: Codes, starts: Offsets, listed: Codes, items: int) -> Array:
    last_row, outside = np.full(items, -1, np.int32), np.empty(len(listed), np.bool_)
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            last_row[item[entry]] = row
        for entry in range(starts[row], starts[row + 1]):
            outside[entry] = last_row[listed[entry]] != row
    return outside


@summing_kernel
def _tilt_users(
    users: Singles,
    items: Singles,
    factors: int,
    offsets: Offsets,
    item: Codes,
    strength: float,
    n: int,
) -> None:
    width = items.shape[1] - factors
    for user in range(len(users)):
        members = item[offsets[user] : offsets[user + 1]]
        if len(members) < 2:
            continue
        scores, features = np.zeros(len(members)), np.empty((width, len(members)), np.float32)
        for a in range(len(members)):
            vector, score = items[members[a]], np.float32(0)
            for f in range(factors):
                score += users[user, f] * vector[f]
            scores[a] = score
            for f in range(width):
                features[f, a] = vector[factors + f]
        weight = strength * floor_and_unit(scores, n)[1]
        _frank_wolfe(scores, features, weight, min(n, len(members)), users[user, factors:])


@summing_kernel
def _frank_wolfe(scores: Doubles, features: Singles, weight: float, n: int, out: Singles) -> None:
    """Put the tilt behind the best whole list in `out`. The last feature marks the untagged."""
    width, count = len(features) - 1, len(scores)
    g, mean = np.zeros(width, np.float32), np.empty(width, np.float32)
    penalty, chosen = np.empty(count, np.float32), np.empty(count, np.float32)
    value, order, best = np.empty(count), np.arange(count), -np.inf
    for step in range(_STEPS):
        penalty[:] = 0
        for f in range(width):
            for a in range(count):
                penalty[a] += g[f] * features[f, a]
        largest = np.float32(0)
        for a in range(count):
            largest = max(largest, penalty[a])
        for a in range(count):
            value[a] = scores[a] - weight * (penalty[a] + largest * features[width, a])
        _top_first(value, order, n)
        chosen[:] = 0
        objective, tagged = 0.0, 0.0
        for place in range(n):
            chosen[order[place]] = 1
            objective += scores[order[place]] / n
            tagged += 1 - features[width, order[place]]
        for f in range(width):
            total = np.float32(0)
            for a in range(count):
                total += chosen[a] * features[f, a]
            mean[f] = total / max(tagged, 1.0)
            objective -= weight / 2 * mean[f] ** 2
        if objective > best + 1e-6 * weight and (tagged > 0 or step == 0):
            best = objective
            for f in range(width):
                out[f] = -weight * g[f]
            out[width] = -weight * largest
        for f in range(width):
            g[f] += (mean[f] - g[f]) * (2 / (step + 3))


@kernel
def _top_first(value: Doubles, order: Array, n: int) -> None:
    """Bring the n highest to the front of `order`, which the last step left nearly right."""
    for at in range(1, len(order)):
        moved, place = order[at], min(at, n)
        if value[moved] > value[order[place - 1]]:
            order[at] = order[place - 1]
            place -= 1
            while place > 0 and value[moved] > value[order[place - 1]]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = moved
