"""The baseline: what most people like."""

import numpy as np

from rankwise.core.types import Codes, Positions, Singles
from rankwise.data.run import Run
from rankwise.recommenders.base import Audience
from rankwise.recommenders.selection import Barred, offer_rows, select
from rankwise.recommenders.vectors import VectorModel


class Popular(VectorModel, kind="popular"):
    """Scores an item by its number of likes, or by their total weight if there are weights.

    Its `similar` is the cosine between two items' sets of users.
    """

    def _learn(self) -> None:
        """Every recommender already counts its items' likes."""

    def item_vectors(self) -> Singles:
        return self.popularity_[:, None]

    def user_vectors(self, audience: Audience) -> Singles:
        return np.ones((len(audience), 1), np.float32)

    def _similar(self, items: Codes, n: int, barred: Barred) -> Run:
        likes = self.history_.like_matrix().sign()
        unit = (likes / np.sqrt(np.maximum(likes.sum(axis=0), 1))).astype(np.float32).tocsr()
        by_item = unit.T.tocsr()

        def fill(start: int, stop: int, heaps: Positions) -> None:
            for row, item in enumerate(items[start:stop]):
                cosines = (by_item[item : item + 1] @ unit).toarray()
                offer_rows(cosines, barred, start + row, heaps[row : row + 1])

        return select(self.catalogue.take(items), self.catalogue, n, fill, self.threads)
