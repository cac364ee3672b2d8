"""Diversity inside the vectors, so that a plain inner-product search gives diverse lists.

For one user, maximise the mean score − (w/2)·‖mean of F over the list‖². The relaxed problem is
concave, and by duality its best list is the top n of pᵤ·qᵢ − w·gᵤ·Fᵢ for one small vector gᵤ. So
items get F appended, users get −w·gᵤ, and Frank–Wolfe finds gᵤ. One more coordinate gives untagged
items the largest penalty.
"""

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import group_by_row, row_of_each, take_rows
from rankwise.core.threads import even_spans, map_spans, serial_blas
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles
from rankwise.data.distance_products import DistanceProducts, unit_features
from rankwise.data.distances import MATRIX, VECTORS, Space
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.diversity.scores import floor_and_unit
from rankwise.measures.distance import ild
from rankwise.recommenders.inner_product import VectorIndex
from rankwise.recommenders.selection import Barred

MOST_FEATURES = 64
_STEPS = 32
_ROUNDS = 3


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


class Tilt:
    def __init__(self, plain: VectorIndex, features: Singles, space: Space) -> None:
        self.plain, self.space = plain, space
        vectors = np.column_stack([plain.vectors, features, ~space.tagged]).astype(np.float32)
        self.index = VectorIndex(plain.items, vectors)

    def user_vectors(
        self,
        users: Singles,
        candidates: Run,
        barred: Barred,
        strength: float,
        n: int,
        threads: int | None,
    ) -> Singles:
        """Extend the users' vectors, given their plain candidates. Nobody ends less diverse."""
        vectors = np.zeros((len(users), self.index.vectors.shape[1]), np.float32)
        vectors[:, : users.shape[1]] = users
        plain_ild = ild(candidates, self.space, n, threads=threads)
        rows, offsets, item = np.arange(len(users)), candidates.offsets, candidates.item
        for _ in range(_ROUNDS if strength else 0):
            some = vectors[rows]
            self._solve(some, users.shape[1], offsets, item, strength, n, threads)
            listed = self.index.top(Ids.of(rows), some, n, barred.take(rows), threads)
            reached = ild(listed, self.space, n, threads=threads)
            better = reached >= plain_ild[rows] - 1e-12
            vectors[rows[better]] = some[better]
            # The search sees the whole catalogue, so solve again with whatever slipped in.
            again, offsets, item = _with_outsiders(offsets, item, listed)
            if not len(rows := rows[again]):
                break
        return vectors

    def _solve(
        self,
        users: Singles,
        factors: int,
        offsets: Offsets,
        item: Codes,
        strength: float,
        n: int,
        threads: int | None,
    ) -> None:
        def block(start: int, stop: int) -> None:
            lists = offsets[start : stop + 1], item
            _tilt_users(users[start:stop], self.index.vectors, factors, *lists, float(strength), n)

        map_spans(block, even_spans(len(users), 256), threads)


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
