"""Sources that relate a candidate to the items in the user's history."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from rankwise.core.jit import summing_kernel
from rankwise.core.ragged import offsets_of
from rankwise.core.simd import LANES, load, store, zero
from rankwise.core.stored import require, require_finite
from rankwise.core.threads import even_spans, map_spans, serial_blas
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import Pool, Signals
from rankwise.sources.linear import top_of_rows
from rankwise.sources.neighbours import Neighbours
from rankwise.sources.precision import ease_weights
from rankwise.stack.signals.views import (
    LATEST,
    LONGER,
    RECENT,
    VIEWS,
    WHOLE,
    RecencySource,
    by_view,
)
from rankwise.tasks import TrainingSet

NEIGHBOURS = 200
_RANK, _TRIED = 128, 144  # the second is a multiple of three times any number of lanes
_MOST_EASE_ITEMS = 4096  # 64 MiB, and a second to invert


@dataclass(frozen=True, eq=False)
class NeighbourSource(RecencySource, kind="neighbour-source"):
    """Sums of the rows of the user's likes in a sparse items × items matrix."""

    neighbours: Neighbours
    gives_candidates: bool = True

    @property
    def ranks(self) -> bool:
        return self.gives_candidates

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        recent = self.recent(histories)
        return self.neighbours.top(histories.users, histories.items, recent, n, exclusions, threads)

    def signals(self, name: str, pool: Pool) -> Signals:
        found = self.neighbours.signals(self.recent(pool.histories), pool.offsets, pool.item)
        sums, scaled = found[: len(VIEWS)], found[len(VIEWS) : -1]
        strongest = {f"{name}, strongest like": found[-1]}
        return by_view(f"scaled {name}", scaled) | by_view(name, sums) | strongest

    def between(self, items: Codes, liked: Codes) -> Doubles:
        return self.neighbours.between(items, liked)

    def extended(self, added: AddedItems) -> "NeighbourSource":
        return replace(self, neighbours=self.neighbours.extended(added))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(len(self.neighbours) == len(training.items), "the neighbours do not fit")


@dataclass(frozen=True, eq=False)
class EmbeddingSource(RecencySource, kind="embedding-source"):
    """Cosines between a candidate's vector and the mean of those of the user's likes.

    The vectors are learned from the log, unless they are those of the given `items`.
    """

    catalogue: Ids
    unit: Singles
    items: Items | None = None

    @cached_property
    def index(self) -> VectorIndex:
        return VectorIndex(self.catalogue, self.unit)

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        users = self._means(histories).sum(axis=1)
        return self.index.top(histories.users, users, n, exclusions, threads)

    def signals(self, name: str, pool: Pool) -> Signals:
        means = self._means(pool.histories)
        return by_view(name, _products(means, self.unit, pool.offsets, pool.item))

    def _means(self, histories: Histories) -> Singles:
        return histories.once(self, lambda: _mean_vectors(self.unit, self.recent(histories)))

    def between(self, items: Codes, liked: Codes) -> Singles:
        return self.unit[items] @ self.unit[liked].T

    def extended(self, added: AddedItems) -> "EmbeddingSource":
        items = None if self.items is None else added.appended_to(self.items)
        vectors = None if items is None else items.vectors
        unit = added.padded(self.unit) if vectors is None else unit_rows(vectors)
        return replace(self, catalogue=added.catalogue, unit=unit, items=items)

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(self.catalogue is training.items, "the vectors have another catalogue")
        require_finite("the items' vectors", self.unit, np.float32, len(self.catalogue), None)


def sparse_ease(histories: Histories, trend: Singles, threads: int | None) -> Neighbours:
    """Return the largest weights of EASE among the items that are most in demand."""
    head = np.sort(np.argsort(-trend, kind="stable")[:_MOST_EASE_ITEMS]).astype(np.int32)
    fans, ids = histories.fans[head], histories.items.take(head)
    noise = np.sqrt(fans.sum() / len(histories)) + np.sqrt(fans.sum() / np.count_nonzero(fans))
    weights = ease_weights(histories, head, 15 * noise, threads, weighted=False)
    weights[weights <= 0] = np.nan
    nothing = Exclusions(np.zeros(len(head) + 1, np.int64), head[:0], np.ones(len(head), np.bool_))
    run = top_of_rows(ids, ids, lambda *span: weights[slice(*span)], NEIGHBOURS, nothing, threads)
    lengths = np.zeros(len(trend), np.int64)
    lengths[head] = run.lengths
    return Neighbours(offsets_of(lengths), head[run.item], run.score.astype(np.float32))


def low_rank(neighbours: Neighbours, training: TrainingSet) -> Singles:
    """Return unit vectors from the leading eigenvectors of the neighbours, made symmetric."""
    from scipy.sparse import csr_array

    size = len(neighbours)
    matrix = csr_array((neighbours.weight, neighbours.item, neighbours.offsets), (size, size))
    matrix = matrix + matrix.T
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data

    def times(basis: Singles) -> Singles:
        product = np.empty_like(basis)
        fill = partial(_sum_rows, *rows, basis, product)
        map_spans(fill, even_spans(size, 1024), training.threads)
        return product

    basis = np.random.default_rng(training.seed).standard_normal((size, _TRIED), np.float32)
    with serial_blas():
        for _ in range(4):
            basis = _orthonormal(times(basis))
        values, rotation = np.linalg.eigh(basis.T @ times(basis))
        vectors = basis @ (rotation * np.sqrt(np.maximum(values, 0)))[:, -min(_RANK, size) :]
    return unit_rows(vectors)


def _orthonormal(columns: Singles) -> Singles:
    """Return a basis of the same span, many times as fast as QR. Spare columns become zeros."""
    exact = columns.astype(np.float64)
    squares, rotation = np.linalg.eigh(exact.T @ exact)
    real = squares > 1e-11 * squares[-1]
    return np.asarray(exact @ (rotation * real / np.sqrt(np.where(real, squares, 1))), np.float32)


@summing_kernel
def _sum_rows(
    offsets: Offsets,
    item: Codes,
    weight: Singles,
    vectors: Singles,
    sums: Singles,
    start: int,
    stop: int,
) -> None:
    """Multiply rows of a sparse matrix by [items, `_TRIED`] vectors, three registers at a time."""
    for first in range(0, _TRIED, 3 * LANES):
        second, third = first + LANES, first + 2 * LANES
        for row in range(start, stop):
            a = b = c = zero()
            for entry in range(offsets[row], offsets[row + 1]):
                at, amount = item[np.uint64(entry)], weight[np.uint64(entry)]
                a += amount * load(vectors, (at, first))
                b += amount * load(vectors, (at, second))
                c += amount * load(vectors, (at, third))
            store(sums, (row, first), a)
            store(sums, (row, second), b)
            store(sums, (row, third), c)


@summing_kernel
def _mean_vectors(unit: Singles, recent: Recent) -> Singles:
    """Return [users, views, factors], each vector of length 1."""
    views, factors = recent.weight.shape[1], unit.shape[1]
    means = np.zeros((len(recent.offsets) - 1, views, factors), np.float32)
    for user in range(len(means)):
        for view in range(views):
            mean, square = means[user, view], np.float32(1e-20)
            for like in range(recent.offsets[user], recent.offsets[user + 1]):
                weight, vector = recent.weight[like, view], unit[recent.item[like]]
                for f in range(factors if weight > 1e-6 else 0):
                    mean[f] += weight * vector[f]
            for f in range(factors):
                square += mean[f] * mean[f]
            length = np.sqrt(square)
            for f in range(factors):
                mean[f] /= length
    return means


@summing_kernel
def _products(means: Singles, unit: Singles, offsets: Offsets, item: Codes) -> Singles:
    """Return [views, pairs]. The four views share each read of a candidate's vector."""
    products = np.empty((means.shape[1], len(item)), np.float32)
    for user in range(len(means)):
        own = means[user]
        for pair in range(offsets[user], offsets[user + 1]):
            vector = unit[item[pair]]
            a = b = c = d = np.float32(0)
            for f in range(len(vector)):
                a, b = a + own[LATEST, f] * vector[f], b + own[RECENT, f] * vector[f]
                c, d = c + own[LONGER, f] * vector[f], d + own[WHOLE, f] * vector[f]
            products[LATEST, pair], products[RECENT, pair] = a, b
            products[LONGER, pair], products[WHOLE, pair] = c, d
    return products
