"""The users who are most likely to want an item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.limits import require_list_length
from rankwise.core.progress import track
from rankwise.core.types import Doubles
from rankwise.forecast.users.returns import chances_of_return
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


def audience(model: Model, item: Any, n: int = 100) -> Audience:
    """Return the n users who are most likely to want an item, and how many of them will.

    Args:
        model: A `stack`, since only its scores are chances.
        item: The item's id. Those who dislike it or, without repeats, have it are left out.
        n: How many users to list.
    """
    return audience_in(pipeline_of(model), item, n, model.threads)


def audience_in(pipeline: Pipeline[Any], item: Any, n: int, threads: int | None) -> Audience:
    """Return what `audience` does, for a model's pipeline."""
    stage = pipeline.stage
    if stage.serves != "users":
        raise SettingError("A search model knows no users. Give a recommender.")
    if not stage.scorer.gives_chances:
        raise SettingError(NO_CHANCES)
    require_list_length(n)
    chance = _chances(stage, _code_of(stage, item))
    returning = stage.histories.once(
        chances_of_return, lambda: chances_of_return(stage.training_set(0, threads))
    )
    if returning is not None:
        chance *= returning
    best = np.argsort(-chance, kind="stable")[: min(n, np.count_nonzero(chance))]
    users = {"user": stage.histories.users.decode(best), "rank": np.arange(len(best)) + 1}
    frame = pl.DataFrame(users | {"chance": chance[best]})
    if returning is None:
        return Audience(frame, None, None)
    return Audience(frame, float(chance[best].sum()), float(chance.sum()))


def _code_of(stage: UserStage, item: Any) -> int:
    code, items = int(stage.catalogue.find([item])[0]), stage.items
    if code < 0:
        raise InputError(f"The model does not know the item {str(item)[:60]}.")
    if items is not None and items.retired is not None and items.retired[code]:
        raise InputError(f"The item {str(item)[:60]} is not available, so it has no audience.")
    return code


def _chances(stage: UserStage, code: int) -> Doubles:
    """Return each user's chance of liking the item, given that they like anything."""
    chance = np.zeros(len(stage.histories))
    for rows in track(list(stage.histories.blocks()), "Scoring users"):
        users = stage.histories.take(rows)
        offsets, item = np.arange(len(rows) + 1), np.full(len(rows), code, np.int32)
        is_out = users.cold | contained(offsets, item, *users.seen(repeats=stage.task.repeats))
        chance[rows] = np.where(is_out, 0, stage.score_pairs(users, offsets, item))
    return chance
