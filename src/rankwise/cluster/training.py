"""A training set whose heavy steps run on the shards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

from rankwise.cluster.connection import Workers
from rankwise.cluster.shards import Shards
from rankwise.cluster.sides import ClusterSides
from rankwise.core.errors import SettingError
from rankwise.core.parts import Parts
from rankwise.core.types import PathLike
from rankwise.sources import ScorerModel
from rankwise.sources.als.losses import Loss
from rankwise.sources.base import Recommender
from rankwise.sources.factors import FactorModel
from rankwise.stack import Stack
from rankwise.tasks.training import TrainingSet

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class RemoteParts(Parts):
    """Parts that stay on the workers, which also add up their results. Only a total comes back."""

    workers: Workers

    def map(self, work: Callable[..., Any], *arguments: Any) -> "RemoteParts":
        tasks = [self.workers.submit(work, part, *arguments) for part in self.values]
        return replace(self, values=tasks)

    def total(
        self, work: Callable[..., T], *arguments: Any, combine: Callable[[T, T], T] = add
    ) -> T:
        tasks = (self.workers.submit(work, part, *arguments) for part in self.values)
        found: T = self.workers.result(reduce(partial(self.workers.submit, combine), tasks))
        return found


def trainable_part(model: Recommender, *, has_valid: bool) -> ScorerModel:
    """Return the plain model that is, or is inside, this one. Refuse what a cluster cannot do."""
    inner = model.plain
    if not isinstance(inner, FactorModel | Stack):
        raise SettingError(
            f"A cluster trains stack, ials and rankals, not {inner.kind}. Leave out --cluster "
            "here: rank and backtest take it for any model."
        )
    if model.get_params().get("budget") is not None and not has_valid:
        raise SettingError("On a cluster, --budget needs held-out data. Add --valid.")
    return inner


def training_on(
    workers: Workers, shards: Shards, model: ScorerModel, scratch: PathLike | None
) -> TrainingSet:
    """Return the model's task on the shards."""
    training = model.task_on(shards.histories, shards.reading)
    parts = RemoteParts(shards.parts, workers)
    training.histories.held_in(parts)
    sides: list[ClusterSides] = []

    def open_sides(loss: Loss, factors: int) -> ClusterSides:
        """The search for a regulariser's strength makes many fits of one model, with one loss."""
        opened = sides[0] if sides else ClusterSides(workers, parts.values, loss, scratch)
        if isinstance(model, FactorModel):
            sides[:] = [opened]
        return opened.restarted(factors)

    return replace(training, open_sides=open_sides)
