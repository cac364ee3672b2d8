"""Recommenders whose scores are inner products."""

from functools import cached_property

import numpy as np
import polars as pl

from rankwise.core.types import Frame, Singles
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions
from rankwise.data.run import Run
from rankwise.recommenders.base import Audience, Recommender
from rankwise.recommenders.inner_product import VectorIndex
from rankwise.recommenders.selection import Barred


class VectorModel(Recommender):
    def item_vectors(self) -> Singles:
        raise NotImplementedError

    def user_vectors(self, audience: Audience) -> Singles:
        raise NotImplementedError

    @cached_property
    def index(self) -> VectorIndex:
        return VectorIndex(self.catalogue, self.item_vectors())

    def _top(self, audience: Audience, n: int, barred: Barred) -> Run:
        return self.index.top(audience.users, self.user_vectors(audience), n, barred, self.threads)

    def vectors(self, data: Interactions | Frame | None = None) -> tuple[Frame, Frame]:
        audience = self.audience(data)
        users = np.vstack([self.user_vectors(audience.take(rows)) for rows in audience.blocks()])
        return vector_frame(audience.users, users), vector_frame(self.catalogue, self.index.vectors)


def vector_frame(ids: Ids, vectors: Singles) -> pl.DataFrame:
    return pl.DataFrame({"id": ids.values, "vector": pl.Series(vectors)})
