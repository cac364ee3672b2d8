"""Scorers whose scores are inner products."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require_finite
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Singles, for_kernel
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, from_one_cause
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer


@dataclass(frozen=True, eq=False)
class VectorScorer(FittedScorer):
    """A subclass gives the two sets of vectors, and gets an exact top N with no dense scores."""

    holds_prior: ClassVar[bool] = False  # whether the vectors give a cold user the fallback list

    def item_vectors(self) -> Singles:
        raise NotImplementedError

    def user_vectors(self, histories: Histories, threads: int | None = None) -> Singles:
        raise NotImplementedError

    def user_vectors_among(self, histories: Histories, allowed: Mask) -> Singles:
        """Return the vectors for an index that holds only the marked items."""
        return self.user_vectors(histories)

    def embeddings(self) -> Singles:
        """Return the vectors whose cosines say how alike two items are."""
        return self.index.vectors

    @cached_property
    def index(self) -> VectorIndex:
        return VectorIndex(self.catalogue, for_kernel(self.item_vectors(), np.float32))

    @cached_property
    def _unit_index(self) -> VectorIndex:
        return VectorIndex(self.catalogue, unit_rows(self.embeddings()))

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        users = for_kernel(self.user_vectors(histories), np.float32)
        return inner_products(users, self.index.vectors, row_of_each(offsets), item)

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        users = self.user_vectors(histories, threads)
        return self.index.top(histories.users, users, n, exclusions, threads)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        index = self._unit_index
        return index.top(self.catalogue.take(items), index.vectors[items], n, exclusions, threads)


@dataclass(frozen=True, eq=False)
class SharedScorer(VectorScorer, kind="shared-scorer"):
    """One score for each item, the same for every user."""

    cause: ClassVar[str] = "popular"

    scores: Singles

    def item_vectors(self) -> Singles:
        return self.scores[:, None]

    def user_vectors(self, histories: Histories, threads: int | None = None) -> Singles:
        return np.ones((len(histories), 1), np.float32)

    @cached_property
    def _best_first(self) -> Codes:
        return np.argsort(-self.scores, kind="stable").astype(np.int32)

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        offsets, item = _first_allowed(self._best_first, min(n, len(self.scores)), exclusions)
        score = self.scores[item].astype(np.float64)
        return Run(histories.users, self.catalogue, offsets, item, score)

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        return self.scores[item].astype(np.float64)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        return FittedScorer.similar(self, training, items, n, exclusions, threads)

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return from_one_cause(self.cause, histories.likes, offsets, self.scores[item])

    def extended(self, added: AddedItems) -> Self:
        return replace(self, catalogue=added.catalogue, scores=added.padded(self.scores))

    def verify(self) -> None:
        require_finite("the items' scores", self.scores, np.float32, len(self.catalogue))


def vector_frame(ids: Ids, vectors: Singles) -> pl.DataFrame:
    return pl.DataFrame({"id": ids.values, "vector": pl.Series(vectors)})


@kernel
def _first_allowed(order: Codes, n: int, exclusions: Exclusions) -> tuple[Offsets, Codes]:
    starts, excluded, allowed = exclusions
    users, longest, size, count = len(starts) - 1, 0, 0, 0
    for user in range(users):
        longest = max(longest, starts[user + 1] - starts[user])
    head = np.empty(n + longest, np.int32)  # as far as any user's list can reach
    for item in order:
        if size == len(head):
            break
        head[size] = item
        size += allowed[item]
    offsets, listed = np.zeros(users + 1, np.int64), np.empty(users * min(n, size), np.int32)
    is_excluded = np.zeros(len(order), np.bool_)
    for user in range(users):
        own = excluded[starts[user] : starts[user + 1]]
        for item in own:
            is_excluded[item] = True
        for item in head[:size]:
            if count == offsets[user] + n:
                break
            if not is_excluded[item]:
                listed[count] = item
                count += 1
        for item in own:
            is_excluded[item] = False
        offsets[user + 1] = count
    return offsets, listed[:count]


@summing_kernel
def inner_products(users: Singles, items: Singles, user: Codes, item: Codes) -> Doubles:
    """Return users[user[k]] · items[item[k]] for each k."""
    products = np.empty(len(item))
    for pair in range(len(item)):
        p, q, total = users[user[pair]], items[item[pair]], np.float32(0)
        for f in range(len(p)):
            total += p[f] * q[f]
        products[pair] = total
    return products
