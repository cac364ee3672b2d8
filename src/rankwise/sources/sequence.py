"""What follows the latest events."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, ClassVar

import numpy as np

from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Doubles, Singles
from rankwise.data.log.histories import Histories, Likes
from rankwise.data.log.timeline import Timeline
from rankwise.model.settings import Within
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.recency import Decays
from rankwise.sources.neighbours import Neighbours, NeighbourScorer
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.transitions import Transitions
from rankwise.sources.trends import with_trend
from rankwise.sources.validation import Validation, note_choice
from rankwise.tasks.search import Ladder, Settings, usual_settings
from rankwise.tasks.training import TrainingSet

MOST_NEIGHBOURS = 200

_LADDERS = {
    "decay": Ladder([0.2, 0.5, 0.8, 0.95, 0.99, 1.0], 0.8),
    "reach": Ladder([0.3, 0.6, 0.8, 0.95], 0.8),
    "backward": Ladder([0.0, 0.2, 0.5, 1.0], 0.5),
    "discount": Ladder([0.0, 0.25, 0.5], 0.25),
    "trend": Ladder([0.0, 0.25, 0.5], 0.0),
}


def fading(factor: float, most: int = 40) -> Doubles:
    """Return 1, factor, factor², … for as long as they matter.

    >>> fading(0.25).tolist()
    [1.0, 0.25, 0.0625]
    """
    weights = factor ** np.arange(most, dtype=np.float64)
    return weights[weights >= 0.05]


@dataclass(frozen=True, eq=False)
class SequenceScorer(NeighbourScorer, kind="sequence-scorer"):
    """A user's latest likes count for the most, and each item's sum is multiplied by its `lift`."""

    cause: ClassVar[str] = "trending"

    decays: Decays
    lift: Singles
    settings: dict[str, Any]

    @property
    def chosen(self) -> dict[str, Any]:
        return self.settings

    def weighted_likes(self, histories: Histories) -> Likes:
        offsets, item, weight = self.decays.applied(histories)
        return Likes(offsets, item, np.ascontiguousarray(weight[:, 0]))

    def rows(self, likes: Likes, start: int, stop: int) -> Singles:
        scores = self.neighbours.sums(likes, start, stop)
        scores *= self.lift
        scores += self.ties
        return scores

    def between(self, items: Codes, liked: Codes) -> Doubles:
        return np.asarray(super().between(items, liked) * self.lift[items, None])

    def extended(self, added: AddedItems) -> "SequenceScorer":
        return replace(super().extended(added), lift=added.padded(self.lift, 1))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(training.timeline is not None, "the events are missing")
        require_finite("the items' lifts", self.lift, np.float32, len(self.catalogue))


class Sequential(ScorerModel, kind="sequence"):
    """Lists what followed a user's latest events in other people's histories.

    A setting that is not given is chosen on an inner hold-out.

    Attributes:
        decay: A like in the user's history is multiplied by this for each later event.
        reach: Two events count as related by this much less for each event between them.
        backward: What an earlier event counts for, against a later one.
        discount: The power of an item's popularity that its score is divided by.
        trend: The power of its recent popularity, over its usual one, that it is multiplied by.

    >>> log = {"user": [1, 1, 2, 2, 3], "item": list("abcda"), "time": [1, 2, 1, 2, 3]}
    >>> Sequential().fit(log).rank(n=1)[3]
    ['b']
    """

    decay: Annotated[float, Within(0, 1)] | None = None
    reach: Annotated[float, Within(0, 1)] | None = None
    backward: Annotated[float, Within(0, 1)] | None = None
    discount: Annotated[float, Within(0, 1)] | None = None
    trend: Annotated[float, Within(0, 2)] | None = None

    search_space: ClassVar[dict[str, Range]] = {name: Real(0, 1) for name in _LADDERS}
    uses_time = True

    def usual_horizon(self, timeline: Timeline) -> str:
        return "next"

    def train_scorer(self, training: TrainingSet) -> SequenceScorer:
        given = {name: getattr(self, name) for name in _LADDERS}
        ladders = {name: _LADDERS[name] for name in given if given[name] is None}
        found = usual_settings(ladders)
        if ladders and (validation := Validation.of(training, most=5000)):
            inner = _trainer(with_trend(validation.folds[0].known))
            found = validation.best(
                ladders, lambda _, **tried: inner(given | tried), standard_errors=2, patience=3
            )
            note_choice(self.kind, found)
        return _trainer(training)(given | found)


def _trainer(training: TrainingSet) -> Callable[[Settings], SequenceScorer]:
    """Return what makes scorers on this set, and counts again only when a setting needs it."""
    transitions, prior = Transitions(training.histories, training.threads), training.prior
    usual = transitions.users_of_item + 1
    rise = (prior / prior.mean() + 0.1) / (usual / usual.mean() + 0.1)

    @lru_cache(maxsize=2)
    def neighbours(reach: float, backward: float, discount: float) -> Neighbours:
        after = fading(reach)
        before = backward * after if backward else after[:0]
        return transitions.neighbours(after, before, (0.5, discount), MOST_NEIGHBOURS)

    def scorer(settings: Settings) -> SequenceScorer:
        rows = neighbours(settings["reach"], settings["backward"], settings["discount"])
        decays = Decays.of((settings["decay"], math.inf))
        lift = (rise ** settings["trend"]).astype(np.float32)
        return SequenceScorer(training.histories.items, rows, prior, decays, lift, settings)

    return scorer
