"""What follows the latest events."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar

import numpy as np

from rankwise.core.progress import note
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.log.timeline import Timeline
from rankwise.data.run import Run
from rankwise.model.settings import Within
from rankwise.model.spaces import Range, Real
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.recency import Decays, Recent
from rankwise.pipeline.selection import Exclusions, offer_rows, select
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.neighbours import Neighbours
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.transitions import Transitions
from rankwise.sources.trends import tie_breaks, with_trend
from rankwise.sources.validation import Validation
from rankwise.tasks.search import Ladder, Settings, best_settings, usual_settings
from rankwise.tasks.training import TrainingSet

MOST_NEIGHBOURS = 200
_ROWS_AT_ONCE = 16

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
class SequenceScorer(FittedScorer, kind="sequence-scorer"):
    """The sum of the rows of a user's latest likes, times each item's `lift`.

    The `prior` settles ties, and fills the list with items that no row reaches.
    """

    neighbours: Neighbours
    decays: Decays
    lift: Singles
    prior: Singles
    settings: dict[str, Any]

    @property
    def chosen(self) -> dict[str, Any]:
        return self.settings

    @cached_property
    def _ties(self) -> Singles:
        return tie_breaks(self.prior)

    def score_all(self, histories: Histories) -> Singles:
        return self._rows(self.decays.applied(histories), 0, len(histories))

    def _rows(self, recent: Recent, start: int, stop: int) -> Singles:
        scores = np.zeros((stop - start, len(self.catalogue)), np.float32)
        self.neighbours.add_to(scores, recent, start)
        scores *= self.lift
        scores += self._ties
        return scores

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        recent = self.decays.applied(histories)

        def fill(start: int, stop: int, best: Positions) -> None:
            for first in range(start, stop, _ROWS_AT_ONCE):
                scores = self._rows(recent, first, min(first + _ROWS_AT_ONCE, stop))
                offer_rows(scores, exclusions, first, best[first - start :])

        return select(histories.users, self.catalogue, n, fill, threads)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        alone = Recent(np.arange(len(items) + 1), items, np.ones((len(items), 1), np.float32))

        def fill(start: int, stop: int, best: Positions) -> None:
            for row in range(start, stop):
                offer_rows(self._rows(alone, row, row + 1), exclusions, row, best[row - start :])

        return select(self.catalogue.take(items), self.catalogue, n, fill, threads)

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        recent = self.decays.applied(histories)
        for user, (listed, liked, _) in enumerate(each_user(histories.likes, offsets, item)):
            own = slice(recent.offsets[user], recent.offsets[user + 1])
            votes = np.zeros((len(listed), len(liked)))
            rows = self.neighbours.between(listed, recent.item[own]) * recent.weight[own, 0]
            votes[:, np.searchsorted(liked, recent.item[own])] = rows * self.lift[listed, None]
            yield Contributions(votes, {"trending": self._ties[listed].astype(np.float64)})

    def extended(self, added: AddedItems) -> "SequenceScorer":
        return replace(
            self,
            catalogue=added.catalogue,
            neighbours=self.neighbours.extended(added),
            lift=added.padded(self.lift, 1),
            prior=added.padded(self.prior),
        )

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        items = len(self.catalogue)
        require(training.timeline is not None and isinstance(self.decays, Decays), "no events")
        require(len(self.neighbours) == items, "the neighbours do not fit the catalogue")
        require_finite("the items' lifts", self.lift, np.float32, items)
        require_finite("the prior", self.prior, np.float32, items)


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

    @property
    def uses_time(self) -> bool:
        return True

    def usual_horizon(self, timeline: Timeline) -> str:
        return "next"

    def train_scorer(self, training: TrainingSet) -> SequenceScorer:
        given = {name: getattr(self, name) for name in _LADDERS}
        ladders = {name: _LADDERS[name] for name in given if given[name] is None}
        found = usual_settings(ladders)
        if ladders and (validation := Validation.of(training, most=5000)):
            inner = _Trainer(with_trend(validation.folds[0].known))

            def scores(settings: Settings) -> Doubles:
                return validation.scores(lambda _: inner.scorer(given | settings))

            found = best_settings(ladders, scores, standard_errors=2, patience=3)
            said = ", ".join(f"{name}={value:g}" for name, value in found.items())
            note(f"sequence chose {said} on an inner hold-out.")
        return _Trainer(training).scorer(given | found)


class _Trainer:
    """Makes scorers on one training set, and counts again only when a setting needs it."""

    def __init__(self, training: TrainingSet) -> None:
        self.training, self.transitions = (
            training,
            Transitions(training.histories, training.threads),
        )
        self.neighbours = lru_cache(maxsize=2)(self._neighbours)

    def _neighbours(self, reach: float, backward: float, discount: float) -> Neighbours:
        after = fading(reach)
        before = backward * after if backward else after[:0]
        return self.transitions.neighbours(after, before, (0.5, discount), MOST_NEIGHBOURS)

    def scorer(self, settings: dict[str, Any]) -> SequenceScorer:
        histories, prior = self.training.histories, self.training.prior
        neighbours = self.neighbours(settings["reach"], settings["backward"], settings["discount"])
        usual = self.transitions.users_of_item + 1
        lift = ((prior / prior.mean() + 0.1) / (usual / usual.mean() + 0.1)) ** settings["trend"]
        decays = Decays.of((settings["decay"], math.inf))
        return SequenceScorer(
            histories.items, neighbours, decays, lift.astype(np.float32), prior, settings
        )
