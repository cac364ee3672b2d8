"""Item-to-item neighbours: what else the people who like an item like."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from rankwise.model.settings import Within
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.neighbours import Neighbours, NeighbourScorer
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.validation import Validation, note_choice
from rankwise.tasks import TrainingSet
from rankwise.tasks.search import Ladder

_DISCOUNTS = Ladder([0.0, 0.15, 0.3, 0.45, 0.6], 0.3)
_SPARSE = 20  # likes of the median item, below which factors have little to learn from


@dataclass(frozen=True, eq=False)
class ItemKnnScorer(NeighbourScorer, kind="item-knn-scorer"):
    cause: ClassVar[str] = "popular"

    discount: float

    @property
    def chosen(self) -> dict[str, Any]:
        return {"discount": self.discount}

    similar = FittedScorer.similar  # by the cosine of their users, whatever the discount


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
        chosen = {"discount": _DISCOUNTS.usual if self.discount is None else self.discount}
        if self.discount is None and (validation := Validation.of(training, most=2000)):
            chosen = validation.best({"discount": _DISCOUNTS}, self._scorer)
            note_choice(self.kind, chosen)
        return self._scorer(training, **chosen)

    def _scorer(self, training: TrainingSet, discount: float) -> ItemKnnScorer:
        histories = training.histories
        items, (offsets, item, _) = histories.items, histories.likes
        by_item = histories.like_matrix().T.tocsr()
        users, lengths = np.maximum(np.diff(by_item.indptr), 1), np.maximum(np.diff(offsets), 1)
        votes = np.repeat(users ** (discount - 1.0), np.diff(by_item.indptr))
        votes /= np.sqrt(lengths[by_item.indices])
        starts, fan = by_item.indptr.astype(np.int64), by_item.indices.astype(np.int32)
        fans = Recent(starts, fan, votes[:, None].astype(np.float32))
        by_user = Neighbours(offsets, item, (users ** -float(discount))[item].astype(np.float32))
        codes = np.arange(len(items) + 1)
        itself = Exclusions(codes, codes[:-1].astype(np.int32), np.ones(len(items), np.bool_))
        nearest = by_user.top(items, items, fans, self.neighbours, itself, training.threads)
        return ItemKnnScorer(items, Neighbours.of(nearest), training.prior, discount)
