"""A ridge regression from items' features to each user's likes, which scores any item.

With F the features of the known items, a user with likes x has the weights w = (FᵀF + λI)⁻¹Fᵀx,
and an item with features f scores f·w. Only a few hundred eigenvalues of FᵀF stand above λ. So
the inverse is kept as those eigenvectors V and eigenvalues s, and one value t for all the rest:

    (FᵀF + λI)⁻¹ ≈ (I − V·diag((s − t) / (s + λ))·Vᵀ) / (t + λ)

That is exact for up to 256 features. With more, no word is dropped and no square matrix formed.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.ragged import keep_entries
from rankwise.core.stored import require, require_array, require_finite
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles, for_kernel
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories, Likes
from rankwise.data.run import Run
from rankwise.model.settings import Positive, Within
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.selection import Exclusions, select
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.content_kernels import DistinctRows, fill_best, ridge_products
from rankwise.sources.item_features import ItemFeatures, features_of
from rankwise.sources.linear import LinearSource, one_like_each, top_of_rows
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.validation import Validation, note_choice
from rankwise.tasks.random import HiddenItems
from rankwise.tasks.search import STEPS
from rankwise.tasks.training import TrainingSet

# Within 4% of the best of 1 to 100, for hidden articles, films, gifts and cosmetics alike.
USUAL_RIDGE = 10.0
_DIRECTIONS = 256  # on the same four, 512 gained under 1%
_COMMON_FEATURES = 8192  # rarer ones weigh too little to be part of a leading direction
_POWER_STEPS = 3
_ITEMS_AT_ONCE = 16384
_MOST_USERS = 2000


@dataclass(frozen=True, eq=False)
class ContentScorer(LinearSource, FittedScorer, kind="content-scorer"):
    """Scores an item by how its features go with a user's likes.

    Attributes:
        items: What is known of each item in the catalogue.
        known: Marks the items that it was fitted on. The others are new.
        directions, eigenvalues: V, for the commonest features, and s.
        regularisation: λ.
        length_power: Each score is multiplied by the item's number of tags and words to this power.
    """

    items: Items
    known: Mask
    directions: Singles
    eigenvalues: Doubles
    regularisation: float = USUAL_RIDGE
    length_power: float = 0.0

    @staticmethod
    def fit(items: Items, known: Mask, seed: int) -> "ContentScorer":
        """Fit on the marked items. It needs none of their likes."""
        directions, eigenvalues = _leading(features_of(items, known), np.flatnonzero(known), seed)
        return ContentScorer(items.ids, items, known, directions, eigenvalues)

    @property
    def chosen(self) -> dict[str, Any]:
        return {"regularisation": self.regularisation, "length_power": self.length_power}

    @cached_property
    def features(self) -> ItemFeatures:
        return features_of(self.items, self.known)

    @cached_property
    def new(self) -> Codes:
        """The items that it was not fitted on."""
        return np.flatnonzero(~self.known).astype(np.int32)

    def cold(self, histories: Histories) -> Mask:
        offsets, item, _ = histories.likes
        telling = keep_entries(offsets, self._has_features[item])
        return np.asarray(telling[1:] == telling[:-1])

    def score_all(self, histories: Histories) -> Singles:
        return self.item_scores(histories.likes, np.arange(len(self.catalogue), dtype=np.int32))

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        return self.pair_scores(histories.likes, offsets, item)

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        if self.items.vectors is not None:
            return super().top(histories, n, exclusions, threads)
        ridge = self.features, self._distinct_rows, self.directions, self._shrink, histories.likes
        fill = partial(fill_best, *ridge, exclusions)
        return select(histories.users, self.catalogue, n, fill, threads)

    def item_scores(self, likes: Likes, items: Codes) -> Singles:
        """Return [users, items] scores, for users with these likes."""
        return np.asarray(self._table(likes, items) * self._scale[items])

    def pair_scores(self, likes: Likes, offsets: Offsets, item: Codes) -> Doubles:
        """Return what `score_pairs` does, for users with these likes."""
        return np.asarray(self._products(likes, offsets, item) * self._scale[item], np.float64)

    def between(self, items: Codes, liked: Codes) -> Doubles:
        # The inverse is symmetric, so the few items can stand as the users.
        products = self._table(one_like_each(items), liked)
        return np.asarray(products * self._scale[items, None], np.float64)

    def filled(self, vectors: Singles, rows: Codes) -> Singles:
        """Return the items' vectors, with these rows predicted from the known items' by the ridge.

        An item with no features gets the mean vector.
        """
        known, common = np.flatnonzero(self.known), len(self.directions)
        mean, filled = vectors[known].mean(axis=0), vectors.copy()
        with serial_blas():
            for start, stop in even_spans(vectors.shape[1], 32) if len(rows) else []:
                centred = vectors[known, start:stop] - mean[start:stop]
                weights = self.features.summed(centred, known, self.features.width)
                along = self._shrink[:, None] * (self.directions.T @ weights[:common])
                weights[:common] -= self.directions @ along
                predicted = self.features.times(weights, rows) / (self._rest + self.regularisation)
                filled[rows, start:stop] = predicted + mean[start:stop]
        return filled

    def with_added(self, vectors: Singles) -> Singles:
        """Return the vectors of a shorter catalogue, and then those predicted for the rest."""
        count = len(self.catalogue)
        longer = np.pad(vectors, [(0, count - len(vectors)), (0, 0)])
        return self.filled(longer, np.arange(len(vectors), count, dtype=np.int32))

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        """Return the n items most like each, by the cosine of their features."""
        features, lengths = self._own_terms
        every = np.arange(len(lengths), dtype=np.int32)
        plain = features, np.zeros((0, 0), np.float32), lengths[:0]  # with no directions

        def rows(start: int, stop: int) -> Singles:
            some = items[start:stop]
            alone = one_like_each(some)._replace(weight=np.reciprocal(lengths[some]))
            pairs = alone.offsets * len(every), np.tile(every, len(some))
            return ridge_products(*plain, alone, *pairs).reshape(len(some), -1) / lengths

        return top_of_rows(self.catalogue.take(items), self.catalogue, rows, n, exclusions, threads)

    def extended(self, added: AddedItems) -> "ContentScorer":
        items, known = added.appended_to(self.items), added.padded(self.known)
        longer = replace(self, catalogue=added.catalogue, items=items, known=known)
        return added.once(self, lambda: longer)

    def _table(self, likes: Likes, items: Codes) -> Singles:
        users = len(likes.offsets) - 1
        products = self._products(likes, np.arange(users + 1) * len(items), np.tile(items, users))
        return products.reshape(users, len(items))

    def _products(self, likes: Likes, offsets: Offsets, item: Codes) -> Singles:
        pairs = for_kernel(offsets, np.int64), for_kernel(item, np.int32)
        return ridge_products(self.features, self.directions, self._shrink, likes, *pairs)

    @cached_property
    def _rest(self) -> float:
        """t. The other eigenvalues lie between 0 and the least that was kept."""
        return float(self.eigenvalues.min()) / 2 if len(self.eigenvalues) else 0.0

    @cached_property
    def _shrink(self) -> Singles:
        shrink = (self.eigenvalues - self._rest) / (self.eigenvalues + self.regularisation)
        return np.asarray(shrink, np.float32)

    @cached_property
    def _scale(self) -> Singles:
        favour = np.maximum(np.diff(self.features.offsets), 1) ** self.length_power
        return np.asarray(favour / (self._rest + self.regularisation), np.float32)

    @cached_property
    def _distinct_rows(self) -> DistinctRows:
        return DistinctRows.of(self.features, self._scale)

    @cached_property
    def _has_features(self) -> Mask:
        return np.asarray((np.diff(self.features.offsets) > 0) | self.features.dense.any(axis=1))

    @cached_property
    def _own_terms(self) -> tuple[ItemFeatures, Singles]:
        """Features with the words that only new items share too, and each row's length."""
        features = features_of(self.items, np.ones(len(self.known), np.bool_))
        squares = features.sparse().power(2).sum(axis=1) + np.square(features.dense).sum(axis=1)
        return features, np.sqrt(np.where(squares > 0, squares, 1)).astype(np.float32)

    def verify(self) -> None:
        count = len(self.catalogue)
        require(len(self.items) == count, "items do not fit")
        require_array("the marks of known items", self.known, np.bool_, count)
        require_finite("the eigenvalues", self.eigenvalues, np.float64, None)
        shape = _common(self.features), len(self.eigenvalues)
        require_finite("the directions", self.directions, np.float32, *shape)
        sound = self.regularisation > 0 and self.eigenvalues.min(initial=0) >= 0
        require(sound and abs(self.length_power) <= 1 and self.known.any(), "the ridge is unsound")


class Content(ScorerModel, kind="content"):
    """Learns what each user likes in items' tags, text or vectors. It needs `items`.

    For each user it fits a ridge regression from the features of the liked items to that user's
    likes. See `ContentScorer`. With neither setting given, both come from a short search: on items
    that are hidden from it, or with a horizon on the latest events.

    Attributes:
        regularisation: The ridge's λ.
        length_power: Above 0 it favours items with many tags and words, and below 0 those with few.
        new_items: Whether the catalogue is all of `items`, as it is unless you say otherwise.

    >>> log = {"user": [1, 2], "item": ["red mug", "blue pot"]}
    >>> items = {"item": ["red mug", "blue pot", "red jug"], "tags": ["red", "blue", "red"]}
    >>> Content().fit(log, items=items).rank()[1]
    ['red jug', 'blue pot']
    """

    regularisation: Positive | None = None
    length_power: Annotated[float, Within(-1, 1)] | None = None
    new_items: bool = True

    search_space: ClassVar[dict[str, Range]] = {
        "regularisation": Real(0.3, 1000, log=True),
        "length_power": Real(-0.3, 0.3),
    }

    def train_scorer(self, training: TrainingSet) -> ContentScorer:
        if training.items is None or not training.items.described.any():
            raise InputError("content needs the items' tags, text or vectors: add --items.")
        usual = content_of(training)
        if self.regularisation is not None or self.length_power is not None:
            ridge, power = self.regularisation or USUAL_RIDGE, self.length_power or 0.0
            return replace(usual, regularisation=ridge, length_power=power)
        task = training.task if training.task.is_timed else HiddenItems()
        validation = Validation.of(replace(training, task=task), _MOST_USERS)
        if not validation:
            return usual
        best = _stepped(training, **validation.best({"ridge": STEPS, "power": STEPS}, _stepped))
        note_choice(self.kind, best.chosen)
        return best


def _stepped(training: TrainingSet, ridge: int, power: int) -> ContentScorer:
    usual = content_of(training)
    return replace(usual, regularisation=USUAL_RIDGE * 2.5**ridge, length_power=0.07 * power)


def content_of(training: TrainingSet) -> ContentScorer:
    """Return the ridge from the liked items' features, which every source of one fit shares."""
    histories, items, made = training.histories, training.items, vars(training)
    assert items is not None
    if "content" not in made:
        made["content"] = ContentScorer.fit(items, histories.popularity > 0, training.seed)
    scorer: ContentScorer = made["content"]
    return scorer


def _common(features: ItemFeatures) -> int:
    return int(features.dense.shape[1] + min(features.terms, _COMMON_FEATURES))


def _leading(features: ItemFeatures, known: Array, seed: int) -> tuple[Singles, Doubles]:
    """Return the leading eigenvectors and eigenvalues of FᵀF, by subspace iteration."""
    common = _common(features)
    if not common:
        return np.zeros((0, 0), np.float32), np.zeros(0)

    def gram_times(basis: Singles) -> Doubles:
        total = np.zeros(basis.shape)
        for start, stop in even_spans(len(known), _ITEMS_AT_ONCE):
            rows = known[start:stop]
            total += features.summed(features.times(basis, rows), rows, common)
        return total

    with serial_blas():
        basis = np.eye(common, min(common, _DIRECTIONS), dtype=np.float32)
        if common > _DIRECTIONS:
            basis = np.random.default_rng(seed).standard_normal(basis.shape, np.float32)
            for _ in range(_POWER_STEPS):
                basis = np.linalg.qr(gram_times(basis))[0].astype(np.float32)
        eigenvalues, rotation = np.linalg.eigh(basis.T @ gram_times(basis))
        return np.ascontiguousarray(basis @ rotation, np.float32), np.maximum(eigenvalues, 0)
