"""The recommender that goes by what items are, and so lists those that nobody has liked."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, ClassVar, TypeAlias

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.progress import note
from rankwise.core.types import Mask
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import Histories
from rankwise.data.splits import sample_rows
from rankwise.model.settings import Positive, Within
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.selection import Exclusions
from rankwise.sources.content_scorer import USUAL_RIDGE, ContentScorer
from rankwise.sources.scorer_model import ScorerModel
from rankwise.tasks.folds import HoldOut, climb
from rankwise.tasks.training import TrainingSet

Steps: TypeAlias = tuple[int, int]  # how far the ridge and the power are from their usual values

_HIDDEN_SHARE = 0.2
_MOST_USERS = 2000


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
        if self.regularisation is not None or self.length_power is not None:
            ridge, power = self.regularisation or USUAL_RIDGE, self.length_power or 0.0
            return replace(training.content, regularisation=ridge, length_power=power)
        score = _on_hidden_items(training) if training.horizon is None else _on_latest(training)
        if score is None:
            return training.content
        moves = [
            lambda at, r=r, p=p: (at[0] + r, at[1] + p)
            for r, p in [(-1, 0), (1, 0), (0, 1), (0, -1)]
        ]
        best = _stepped(training.content, climb((0, 0), moves, score))
        found = ", ".join(f"{name}={value:.4g}" for name, value in best.chosen.items())
        note(f"content chose {found} on an inner hold-out.")
        return best


def some_liked_items(histories: Histories, share: float, seed: int) -> Mask:
    """Mark a random share of the liked items, to be treated as if they were new."""
    liked = np.flatnonzero(histories.popularity)
    marked = np.zeros(len(histories.items), np.bool_)
    marked[np.random.default_rng(seed).permutation(liked)[: int(share * len(liked))]] = True
    return marked


def _stepped(scorer: ContentScorer, steps: Steps) -> ContentScorer:
    ridge = USUAL_RIDGE * 2.5 ** steps[0]
    return replace(scorer, regularisation=ridge, length_power=0.07 * steps[1])


def _on_latest(training: TrainingSet) -> Callable[[Steps], float] | None:
    held = HoldOut.of(training, most=_MOST_USERS)
    if not held.is_telling:
        return None
    return lambda steps: held.score(lambda rest: _stepped(rest.content, steps))


def _on_hidden_items(training: TrainingSet) -> Callable[[Steps], float] | None:
    """Return the nDCG, among some items that are hidden from the fit, of any settings."""
    whole = training.histories
    hidden = some_liked_items(whole, _HIDDEN_SHARE, training.seed)
    rest = training.less(whole.keep(~hidden[whole.item]))
    wanted = whole.keep(hidden[whole.item])
    rows = np.flatnonzero(~wanted.cold & ~rest.histories.cold)
    rows = sample_rows(rows, _MOST_USERS, training.seed)
    wanted = wanted.take(rows)
    offsets, item, _ = wanted.likes
    truth = Judgments(wanted.users, whole.items, offsets, item, np.ones(len(item)))
    held = HoldOut(rest, truth, rows, whole)
    among_hidden = Exclusions(np.zeros_like(offsets), item[:0], hidden)

    def score(steps: Steps) -> float:
        run = _stepped(rest.content, steps).top(held.histories, 100, among_hidden, rest.threads)
        return float(held.ndcg(run, 100).mean())

    return score if held.is_telling else None
