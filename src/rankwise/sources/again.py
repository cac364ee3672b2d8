"""Buy it again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Offsets, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Reading
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.source import FittedScorer
from rankwise.sources import trends
from rankwise.sources.neighbours import tie_breaks
from rankwise.sources.scorer_model import ScorerModel
from rankwise.tasks.training import TrainingSet


@dataclass(frozen=True, eq=False)
class AgainScorer(FittedScorer, kind="again-scorer"):
    """The sum of a user's own likes of an item, each halved for every `ticks` before their last.

    The `prior` settles ties, and fills the list with items that they never had.
    """

    ticks: float
    half_life: str
    prior: Singles

    @property
    def chosen(self) -> dict[str, Any]:
        return {"half_life": self.half_life}

    @cached_property
    def _ties(self) -> Singles:
        return tie_breaks(self.prior)

    def score_all(self, histories: Histories) -> Singles:
        likes, scores = histories.events.likes, np.tile(self._ties, (len(histories), 1))
        user = row_of_each(likes.offsets)
        age = likes.time[likes.offsets[user + 1] - 1] - likes.time
        votes = likes.weight * np.exp2(-age / self.ticks) + 2 * self._ties.max()
        np.add.at(scores, (user, likes.item), votes.astype(np.float32))
        taken_back = histories.weight == 0
        item = histories.item[taken_back]
        scores[row_of_each(histories.offsets)[taken_back], item] = self._ties[item]
        return scores

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        scores = self.score_pairs(histories, offsets, item) - self._ties[item]
        for user, (listed, liked, _) in enumerate(each_user(histories.likes, offsets, item)):
            own = scores[offsets[user] : offsets[user + 1], None] * (listed[:, None] == liked)
            yield Contributions(own, {"trending": self._ties[listed].astype(np.float64)})

    def extended(self, added: AddedItems) -> "AgainScorer":
        return replace(self, catalogue=added.catalogue, prior=added.padded(self.prior))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(training.timeline is not None and self.ticks > 0, "the events are missing")
        require_finite("the prior", self.prior, np.float32, len(self.catalogue))


class Again(ScorerModel, kind="again"):
    """Lists what each user has had most often and most lately, and then what is trending.

    Where the log was read with `hide`, it leaves those types out: viewed, but not yet bought.

    Attributes:
        half_life: The time over which a like loses half its weight, such as "90d". By default it
            is chosen on an inner hold-out.

    >>> log = {"user": [1] * 4, "item": ["tea", "tea", "jam", "ink"], "time": [1, 8, 9, 2]}
    >>> Again(half_life=4).fit(log).rank()[1]
    ['tea', 'jam', 'ink']
    """

    half_life: str | float | None = None
    repeats: bool | None = True

    uses_time = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.repeats is False:
            raise SettingError("again lists what a user already has, so it needs repeats.")

    def repeats_in(self, reading: Reading) -> bool:
        return reading.hide is None

    def kept_settings(self) -> list[str]:
        return ["half_life", "horizon"]

    def train_scorer(self, training: TrainingSet) -> AgainScorer:
        clock, named = training.timeline.clock, self.half_life
        if named is None:
            found = trends.best_half_life(training, trends.half_life_folds(training), _scorer)
            named = clock.show_span(found or 4 * trends.usual_half_life(training.timeline))
        return _scorer(training, trends.given_span(named, clock), str(named))


def _scorer(training: TrainingSet, half_life: float, spelt: str = "") -> AgainScorer:
    return AgainScorer(training.histories.items, half_life, spelt, training.prior)
