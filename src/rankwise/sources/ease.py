"""EASE: a linear item-to-item model with a closed form (Steck, 2019)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import keep_entries
from rankwise.core.stored import require, require_codes, require_finite
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Histories, Likes
from rankwise.model.settings import Positive
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.source import Pool, Signals
from rankwise.sources.content import ContentScorer, content_of
from rankwise.sources.linear import LinearScorer
from rankwise.sources.precision import ease_weights
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.validation import Validation, note_choice
from rankwise.tasks.search import STEPS
from rankwise.tasks.training import TrainingSet

# The search for λ weighs only the most liked items that hold this share of the likes. On films
# and anime it then finds what a search on all of them does.
_SHARE_SEARCHED, _FEWEST_SEARCHED = 0.8, 2048


class WeightTable(NamedTuple):
    """B as kernels see it: the `item` of each row and column, and each item's `place` or -1."""

    weights: Singles
    item: Codes
    place: Codes


@dataclass(frozen=True, eq=False)
class EaseScorer(LinearScorer, kind="ease-scorer"):
    """Scores a history x as xB, where B is `weights`.

    With `content`, B has no rows or columns for new items at the end of the catalogue. Where either
    item is new, the content ridge gives the weight, since it too is a regression on the likes.

    With a `head`, B is among those items alone, in rising order, and any other's weights are 0.
    """

    weights: Singles
    regularisation: float
    content: ContentScorer | None = None
    head: Codes | None = None

    @cached_property
    def table(self) -> "WeightTable":
        item = np.arange(len(self.weights), dtype=np.int32) if self.head is None else self.head
        place = np.full(len(self.catalogue), -1, np.int32)
        place[item] = np.arange(len(item))
        return WeightTable(self.weights, item, place)

    @property
    def chosen(self) -> dict[str, Any]:
        return {"regularisation": self.regularisation}

    def rows(self, likes: Likes, start: int, stop: int) -> Singles:
        scores = _weighted_rows(self.table, likes, start, stop)
        if self.content is None or not len(self.content.new):
            return scores
        own = slice(likes.offsets[start], likes.offsets[stop])
        offsets = likes.offsets[start : stop + 1] - own.start
        item, weight, new = likes.item[own], likes.weight[own], self.content.new
        if (is_new := ~self.content.known[item]).any():
            of_new = Likes(keep_entries(offsets, is_new), item[is_new], weight[is_new])
            scores += self.content.item_scores(of_new, np.arange(scores.shape[1], dtype=np.int32))
        scores[:, new] = self.content.item_scores(Likes(offsets, item, weight), new)
        return scores

    def signals(self, name: str, pool: Pool) -> Signals:
        likes, pairs = pool.histories.likes, (pool.offsets, pool.item)
        total, most, against, spread = _votes(self.table, likes, *pairs)
        if self.content is not None:
            by_content = self.content.pair_scores(likes, *pairs)
            total = np.where(self.content.known[pool.item], total, by_content)
        unit = pool.unit_of(self)[pool.user]
        return self.scaled(name, pool, total) | {
            f"{name}, strongest like": most,
            f"{name}, scaled strongest like": most / unit,
            f"{name}, likes against": against / unit,
            f"{name}, spread of the votes": spread / unit,
        }

    def between(self, items: Codes, liked: Codes) -> Doubles:
        row, column = self.table.place[liked], self.table.place[items, None]
        weights = np.where((row >= 0) & (column >= 0), self.weights[row, column], 0)
        if self.content is not None:
            both_known = self.content.known[items, None] & self.content.known[liked]
            if not both_known.all():
                weights = np.where(both_known, weights, self.content.between(items, liked))
        return weights.astype(np.float64)

    def extended(self, added: AddedItems) -> "EaseScorer":
        if self.content is None:
            return replace(self, catalogue=added.catalogue, head=self.table.item)
        return replace(self, catalogue=added.catalogue, content=self.content.extended(added))

    def verify(self) -> None:
        count = len(self.catalogue)
        if self.content is not None:
            require(self.content.catalogue is self.catalogue, "the features do not fit the items")
            count = int(np.flatnonzero(self.content.known)[-1]) + 1
        if self.head is not None:
            require_codes("a weighed item", self.head, count)
            count = len(self.head)
        require_finite("the item weights", self.weights, np.float32, count, count)


class EASE(ScorerModel, kind="ease"):
    """Learns each item as a linear function of the others.

    It minimises ‖X − XB‖² + λ‖B‖² with a zero diagonal in B. B is items × items, so a catalogue
    whose B would pass `max_memory` GiB is refused. Without `regularisation`, λ comes from a short
    search on an inner hold-out.

    >>> EASE().fit({"user": [1, 1, 2, 3], "item": ["a", "b", "a", "c"]}).rank()[2]
    ['b', 'c']
    """

    regularisation: Positive | None = None
    max_memory: Positive = 4.0

    may_have_vectors: ClassVar[bool] = False
    search_space: ClassVar[dict[str, Range]] = {"regularisation": Real(5, 20_000, log=True)}

    def fits_in_memory(self, items: int) -> bool:
        return 4 * items**2 <= self.max_memory * 2**30

    def train_scorer(self, training: TrainingSet) -> EaseScorer:
        count = weighed_items(training)
        if not self.fits_in_memory(count):
            raise InputError(
                f"ease needs {4 * count**2 / 2**30:,.1f} GiB for {count:,} items, past its limit "
                f"of {self.max_memory:g}. Use --model ials or stack, or --set max_memory=GIB."
            )
        return train_ease(training, self.ridge_for(training))

    def ridge_for(self, training: TrainingSet) -> float:
        """Return λ: the one given, or else the one that a search finds."""
        if self.regularisation is not None:
            return self.regularisation
        sample = training.for_trials()
        power = float(np.square(sample.histories.likes.weight, dtype=np.float64).mean())
        usual, tried = (15 * each.histories.noise_level * power for each in (training, sample))
        if not (validation := Validation.of(sample)):
            return usual
        head = most_liked(validation.folds[0].known.histories, _SHARE_SEARCHED, _FEWEST_SEARCHED)

        def train(known: TrainingSet, step: int) -> EaseScorer:
            return train_ease(known, tried * 2**step, head)

        best: float = usual * 2 ** validation.best({"step": STEPS}, train)["step"]
        note_choice(self.kind, {"regularisation": best})
        return best

    @property
    def scorer_(self) -> EaseScorer:
        assert isinstance(self.pipeline_.stage.scorer, EaseScorer)
        return self.pipeline_.stage.scorer

    def verify(self) -> None:
        super().verify()
        require(isinstance(self.pipeline_.stage.scorer, EaseScorer), "the item weights are missing")


def train_ease(training: TrainingSet, ridge: float, head: Codes | None = None) -> EaseScorer:
    """Solve for B among all the items, or only among those in `head`."""
    histories = training.histories
    weighed = np.arange(weighed_items(training), dtype=np.int32) if head is None else head
    weights = ease_weights(histories, weighed, ridge, training.threads)
    content = content_of(training) if training.new_items else None
    return EaseScorer(histories.items, weights, ridge, content, head)


def most_liked(histories: Histories, share: float, fewest: int) -> Codes | None:
    """Return the fewest items that hold this share of the likes, or None if that takes them all.

    >>> from rankwise import Interactions
    >>> log = Interactions.from_frame({"user": [1, 1, 2, 3], "item": ["a", "b", "b", "b"]})
    >>> most_liked(Histories.of(log), share=0.7, fewest=1).tolist()
    [1]
    """
    counts = histories.fans
    order = np.argsort(-counts, kind="stable")
    size = max(int(np.searchsorted(np.cumsum(counts[order]), share * counts.sum())) + 1, fewest)
    return None if size >= np.count_nonzero(counts) else np.sort(order[:size]).astype(np.int32)


def weighed_items(training: TrainingSet) -> int:
    """Return the size of B. New items come last in the catalogue, and take no room in it."""
    if not training.new_items:
        return len(training.histories.items)
    return int(np.flatnonzero(training.histories.popularity)[-1]) + 1


@kernel
def _weighted_rows(table: WeightTable, likes: Likes, start: int, stop: int) -> Singles:
    weights, item, place = table
    scores, sums = np.zeros((stop - start, len(place)), np.float32), np.empty(len(item), np.float32)
    for user in range(start, stop):
        sums[:] = 0
        for entry in range(likes.offsets[user], likes.offsets[user + 1]):
            if place[likes.item[entry]] >= 0:
                row, weight = weights[place[likes.item[entry]]], likes.weight[entry]
                for column in range(len(row)):
                    sums[column] += weight * row[column]
        own = scores[user - start]
        for column in range(len(item)):
            own[np.uint32(item[column])] = sums[column]
    return scores


@kernel
def _votes(table: WeightTable, likes: Likes, offsets: Offsets, item: Codes) -> Doubles:
    """Sum up what each like adds to a candidate's EASE score, in four ways."""
    found = np.zeros((4, len(item)))
    weights, _, place = table
    votes = np.empty(len(item), np.float32)
    for user in range(len(offsets) - 1):
        first, last = offsets[user], offsets[user + 1]
        columns = place[item[first:last]]
        total, most = found[0, first:last], found[1, first:last]
        against, squares = found[2, first:last], found[3, first:last]
        for like in range(likes.offsets[user], likes.offsets[user + 1]):
            if place[likes.item[like]] < 0:
                continue
            row, weight = weights[place[likes.item[like]]], likes.weight[like]
            # The gather has a loop to itself, so that many reads from memory overlap.
            for at in range(len(columns)):
                votes[at] = row[np.uint32(max(columns[at], 0))]
            for at in range(len(columns)):
                vote = weight * votes[at] if columns[at] >= 0 else np.float32(0)
                total[at] += vote
                most[at] = max(most[at], vote)
                against[at] += min(vote, 0)
                squares[at] += vote * vote
    for pair in range(len(item)):
        found[3, pair] = np.sqrt(found[3, pair])
    return found
