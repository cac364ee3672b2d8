"""Item-to-item neighbours: what else the people who like an item like."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np

from rankwise.core.progress import note
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.log.histories import Histories
from rankwise.model.settings import Within
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions, select
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.neighbours import Neighbours, offer_reached
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.trends import tie_breaks
from rankwise.sources.validation import Validation
from rankwise.tasks import TrainingSet
from rankwise.tasks.search import Ladder, Settings, best_settings

_DISCOUNTS = Ladder([0.0, 0.15, 0.3, 0.45, 0.6], 0.3)
_SPARSE = 20  # likes of the median item, below which factors have little to learn from


@dataclass(frozen=True, eq=False)
class ItemKnnScorer(FittedScorer, kind="item-knn-scorer"):
    """The sum of the rows of a user's likes. The `prior` settles ties, and fills the list."""

    neighbours: Neighbours
    prior: Singles
    discount: float

    @property
    def chosen(self) -> dict[str, Any]:
        return {"discount": self.discount}

    def score_all(self, histories: Histories) -> Singles:
        offsets, item, weight = histories.likes
        scores = np.zeros((len(histories), len(self.catalogue)), np.float32)
        self.neighbours.add_to(scores, Recent(offsets, item, weight[:, None]), 0)
        scores += tie_breaks(self.prior)
        return scores

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        ties = tie_breaks(self.prior).astype(np.float64)
        for listed, liked, weight in each_user(histories.likes, offsets, item):
            votes = self.neighbours.between(listed, liked) * weight
            yield Contributions(votes, {"popular": ties[listed]})

    def extended(self, added: AddedItems) -> "ItemKnnScorer":
        rows, prior = self.neighbours.extended(added), added.padded(self.prior)
        return replace(self, catalogue=added.catalogue, neighbours=rows, prior=prior)

    def verify(self) -> None:
        require(len(self.neighbours) == len(self.catalogue), "the neighbours do not fit")
        require_finite("the prior", self.prior, np.float32, len(self.catalogue))


class ItemKNN(ScorerModel, kind="itemknn"):
    """Lists the nearest neighbours of a user's likes. It suits a large, sparse catalogue.

    With n a number of likes, item i adds to item j the sum over their shared users u of
    1 / (nᵤ^0.5 · nᵢ^(1 − d) · nⱼ^d).

    Attributes:
        neighbours: How many of those each item keeps.
        discount: d, which favours less popular items. By default it is chosen on a fold.

    >>> ItemKNN().fit({"user": [1, 1, 2, 3], "item": ["a", "b", "a", "c"]}).rank()[2]
    ['b', 'c']
    """

    neighbours: Annotated[int, Within(1, 10_000)] = 200
    discount: Annotated[float, Within(0, 1)] | None = None

    may_have_vectors: ClassVar[bool] = False
    search_space: ClassVar[dict[str, Range]] = {"discount": Real(0, 0.8)}

    @classmethod
    def for_stack(cls, training: TrainingSet) -> "ItemKNN | None":
        """Where items have few likes. A stack for a horizon has neighbours in time instead."""
        users = training.histories.fans
        is_sparse = not training.task.is_timed and np.median(users[users > 0]) < _SPARSE
        return cls(discount=_DISCOUNTS.usual) if is_sparse else None

    def train_scorer(self, training: TrainingSet) -> ItemKnnScorer:
        if self.discount is not None:
            return self._scorer(training, self.discount)
        if not (validation := Validation.of(training, most=2000)):
            return self._scorer(training, _DISCOUNTS.usual)

        def scores(settings: Settings) -> Doubles:
            return validation.scores(lambda known: self._scorer(known, settings["discount"]))

        discount = best_settings({"discount": _DISCOUNTS}, scores)["discount"]
        note(f"itemknn chose discount={discount:g} on an inner hold-out.")
        return self._scorer(training, discount)

    def _scorer(self, training: TrainingSet, discount: float) -> ItemKnnScorer:
        histories = training.histories
        items, (offsets, item, _) = histories.items, histories.likes
        by_item = histories.like_matrix().T.tocsr()
        users, lengths = np.maximum(np.diff(by_item.indptr), 1), np.maximum(np.diff(offsets), 1)
        votes = np.repeat(users ** (discount - 1.0), np.diff(by_item.indptr))
        votes /= np.sqrt(lengths[by_item.indices])
        starts, fan = by_item.indptr.astype(np.int64), by_item.indices.astype(np.int32)
        fans = Recent(starts, fan, votes[:, None].astype(np.float32))
        appeal = (users ** -float(discount))[item].astype(np.float32)
        codes = np.arange(len(items) + 1)
        itself = Exclusions(codes, codes[:-1].astype(np.int32), np.ones(len(items), np.bool_))

        def fill(start: int, stop: int, best: Positions) -> None:
            offer_reached(offsets, item, appeal, fans, itself, start, best)

        rows = Neighbours.of(select(items, items, self.neighbours, fill, training.threads))
        return ItemKnnScorer(items, rows, training.prior, discount)
