"""EASE: a linear item-to-item model with a closed form (Steck, 2019)."""

from typing import Any, Self

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.progress import note
from rankwise.core.stored import require_finite
from rankwise.core.types import Codes, Positions, Singles
from rankwise.data.run import Run
from rankwise.model.base import learned
from rankwise.model.settings import Positive
from rankwise.recommenders.base import Audience, Recommender
from rankwise.recommenders.histories import Histories, Likes
from rankwise.recommenders.holdout import HoldOut, climb
from rankwise.recommenders.precision import item_precision
from rankwise.recommenders.selection import Barred, offer_rows, select

_ROWS_AT_ONCE = 16


class EASE(Recommender, kind="ease"):
    """Minimises ‖X − XB‖² + λ‖B‖² with a zero diagonal in B, and scores a history x as xB.

    B is items × items, so a catalogue whose B would pass `max_memory` GiB is refused. Without
    `regularisation`, λ comes from a short search on an inner hold-out.
    """

    regularisation: Positive | None = None
    max_memory: Positive = 4.0

    weights_: Singles = learned()
    regularisation_: float = learned()

    def fits_in_memory(self, items: int) -> bool:
        return 4 * items**2 <= self.max_memory * 2**30

    def _learn(self) -> None:
        count = len(self.catalogue)
        if not self.fits_in_memory(count):
            raise InputError(
                f"ease needs {4 * count**2 / 2**30:,.1f} GiB for {count:,} items, past its limit "
                f"of {self.max_memory:g}. Use --model ials or stack, or --set max_memory=GIB."
            )
        self.regularisation_ = self.regularisation or self._search(self.history_)
        weights = item_precision(self.history_, self.regularisation_, self.threads)
        weights /= -weights.diagonal().copy()
        np.fill_diagonal(weights, 0)
        self.weights_ = weights

    def settled_on(self, histories: Histories) -> Self:
        """Return an unfitted copy with the λ that a fit on these histories would use."""
        return self.clone(regularisation=self.regularisation or self._search(histories))

    def _search(self, histories: Histories) -> float:
        power = float(np.square(histories.likes.weight, dtype=np.float64).mean())
        start, held = 15 * histories.noise_level * power, HoldOut.of(histories, self.seed)
        if not held.is_telling:
            return start
        moves = [lambda ridge: ridge * 2, lambda ridge: ridge / 2]
        best = climb(start, moves, lambda ridge: held.score(self.clone(regularisation=ridge)))
        note(f"ease chose regularisation={best:.4g} on an inner hold-out.")
        return best

    def settled(self) -> Self:
        return self.clone(regularisation=self.regularisation_)

    def scores(self, likes: Likes, start: int, stop: int) -> Singles:
        """Return all items' scores for these users. A user with no likes gets the popularity."""
        return _weighted_rows(self.weights_, self.popularity_, likes, start, stop)

    def _top(self, audience: Audience, n: int, barred: Barred) -> Run:
        likes = audience.histories.likes

        def fill(start: int, stop: int, heaps: Positions) -> None:
            for first in range(start, stop, _ROWS_AT_ONCE):
                scores = self.scores(likes, first, min(first + _ROWS_AT_ONCE, stop))
                offer_rows(scores, barred, first, heaps[first - start :])

        return select(audience.users, self.catalogue, n, fill, self.threads)

    def _similar(self, items: Codes, n: int, barred: Barred) -> Run:
        def fill(start: int, stop: int, heaps: Positions) -> None:
            offer_rows(self.weights_[items[start:stop]], barred, start, heaps)

        return select(self.catalogue.take(items), self.catalogue, n, fill, self.threads)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"chosen": {"regularisation": self.regularisation_}}

    def verify(self) -> None:
        super().verify()
        require_finite("the item weights", self.weights_, np.float32, *[len(self.catalogue)] * 2)


@kernel
def _weighted_rows(
    matrix: Singles, fallback: Singles, likes: Likes, start: int, stop: int
) -> Singles:
    sums = np.zeros((stop - start, len(matrix)), np.float32)
    for user in range(start, stop):
        out, first, last = sums[user - start], likes.offsets[user], likes.offsets[user + 1]
        for entry in range(first, max(last, first + 1)):
            row = matrix[likes.item[entry]] if last > first else fallback
            weight = likes.weight[entry] if last > first else np.float32(1)
            for item in range(len(row)):
                out[item] += weight * row[item]
    return sums
