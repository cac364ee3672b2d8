"""Sources that relate a candidate to the items in the user's history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.jit import summing_kernel
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Offsets, Singles
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions
from rankwise.sources.neighbours import Neighbours
from rankwise.stack.timed.source import (
    VIEWS,
    Columns,
    SignalSource,
    WeighedUsers,
    by_recent_likes,
    by_view,
)


@dataclass(frozen=True, eq=False)
class NeighbourSource(SignalSource, kind="neighbour-source"):
    """Sums of the rows of the user's likes in a sparse items × items matrix."""

    name: str
    neighbours: Neighbours
    nominates: bool = True

    @property
    def ranks(self) -> bool:
        return self.nominates

    def nominate(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        return self.neighbours.top(*block, n, exclusions, 1)

    def signals(self, block: WeighedUsers, offsets: Offsets, item: Codes) -> Columns:
        found = self.neighbours.signals(block.recent, offsets, item)
        sums, scaled = found[: len(VIEWS)], found[len(VIEWS) : -1]
        strongest = {f"{self.name}, strongest like": found[-1]}
        return by_view(f"scaled {self.name}", scaled) | by_view(self.name, sums) | strongest

    def contributions(
        self, block: WeighedUsers, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return by_recent_likes(self.neighbours.between, block, offsets, item)

    def extended(self, added: AddedItems, items: Items) -> "NeighbourSource":
        return replace(self, neighbours=self.neighbours.extended(added))

    def require_fits(self, training: Histories) -> None:
        require(len(self.neighbours) == len(training.items), "the neighbours do not fit")


@dataclass(frozen=True, eq=False)
class EmbeddingSource(SignalSource, kind="embedding-source"):
    """Cosines between a candidate's vector and the mean of those of the user's likes.

    The vectors are learned from the log, unless they are the ones that were `given` with the items.
    """

    name: str
    catalogue: Ids
    unit: Singles
    given: bool = False

    @cached_property
    def index(self) -> VectorIndex:
        return VectorIndex(self.catalogue, self.unit)

    def nominate(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        users = _mean_vectors(self.unit, block.recent).sum(axis=1)
        return self.index.top(block.histories.users, users, n, exclusions, 1)

    def signals(self, block: WeighedUsers, offsets: Offsets, item: Codes) -> Columns:
        means = _mean_vectors(self.unit, block.recent)
        return by_view(self.name, _products(means, self.unit, offsets, item))

    def contributions(
        self, block: WeighedUsers, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return by_recent_likes(lambda a, b: self.unit[a] @ self.unit[b].T, block, offsets, item)

    def extended(self, added: AddedItems, items: Items) -> "EmbeddingSource":
        vectors = items.vectors if self.given else None
        unit = added.padded(self.unit) if vectors is None else unit_rows(vectors)
        return replace(self, catalogue=added.catalogue, unit=unit)

    def require_fits(self, training: Histories) -> None:
        require(self.catalogue is training.items, "the vectors have another catalogue")
        require_finite("the items' vectors", self.unit, np.float32, len(self.catalogue), None)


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
            mean /= np.sqrt(square)
    return means


@summing_kernel
def _products(means: Singles, unit: Singles, offsets: Offsets, item: Codes) -> Singles:
    products = np.empty((means.shape[1], len(item)), np.float32)
    for user in range(len(means)):
        for pair in range(offsets[user], offsets[user + 1]):
            for view in range(means.shape[1]):
                total = np.float32(0)
                for f in range(unit.shape[1]):
                    total += means[user, view, f] * unit[item[pair], f]
                products[view, pair] = total
    return products
