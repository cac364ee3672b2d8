"""The users who are most likely to want an item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.limits import require_list_length
from rankwise.core.progress import track
from rankwise.core.types import Doubles
from rankwise.forecast.predictors.returns import chances_of_return
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import Pipeline, pipeline_of
from rankwise.pipeline.users import UserStage
from rankwise.rules.sources import NO_CHANCES, contained


@dataclass(frozen=True, eq=False)
class Audience:
    """An item's likeliest users, with the columns user, rank and chance.

    Attributes:
        takers: How many of these users are expected to want it within the horizon.
        takers_in_all: The same, of all the users whom the model knows. Both are None, and a
            chance is that of the task's own list, unless the horizon is a span of time.
    """

    users: pl.DataFrame
    takers: float | None
    takers_in_all: float | None

    def to_frame(self) -> pl.DataFrame:
        return self.users


def audience(model: Model, item: Any, n: int = 100) -> Audience:
    """Return the n users who are most likely to want an item, and how many of them will.

    Args:
        model: A `stack`, since only its scores are chances.
        item: The item's id. Those who dislike it or, without repeats, have it are left out.
        n: How many users to list.
    """
    return Audiences(pipeline_of(model), model.threads).of(item, n)


class Audiences:
    """Finds the audience of any of a model's items."""

    def __init__(self, pipeline: Pipeline[Any], threads: int | None = None) -> None:
        if pipeline.stage.serves != "users":
            raise SettingError("A search model knows no users. Give a recommender.")
        self.stage: UserStage = pipeline.stage
        self.threads = threads
        if not self.stage.scorer.gives_chances:
            raise SettingError(NO_CHANCES)

    def of(self, item: Any, n: int) -> Audience:
        require_list_length(n)
        histories, chance = self.stage.histories, self._chances(self._code_of(item))
        if self._returning is not None:
            chance *= self._returning
        best = np.argsort(-chance, kind="stable")[: min(n, np.count_nonzero(chance))]
        users = {"user": histories.users.decode(best), "rank": np.arange(len(best)) + 1}
        frame = pl.DataFrame(users | {"chance": chance[best]})
        if self._returning is None:
            return Audience(frame, None, None)
        return Audience(frame, float(chance[best].sum()), float(chance.sum()))

    def _code_of(self, item: Any) -> int:
        code, items = int(self.stage.catalogue.find([item])[0]), self.stage.items
        if code < 0:
            raise InputError(f"The model does not know the item {str(item)[:60]}.")
        if items is not None and items.retired is not None and items.retired[code]:
            raise InputError(f"The item {str(item)[:60]} is not available, so it has no audience.")
        return code

    def _chances(self, code: int) -> Doubles:
        """Return each user's chance of liking the item, given that they like anything."""
        histories = self.stage.histories
        chance = np.zeros(len(histories))
        for rows in track(list(histories.blocks()), "Scoring users"):
            users = histories.take(rows)
            offsets, item = np.arange(len(rows) + 1), np.full(len(rows), code, np.int32)
            seen = users.seen(repeats=self.stage.task.repeats)
            is_out = users.cold | contained(offsets, item, *seen)
            chance[rows] = np.where(is_out, 0, self.stage.score_pairs(users, offsets, item))
        return chance

    @cached_property
    def _returning(self) -> Doubles | None:
        return chances_of_return(self.stage.training_set(0, self.threads))
