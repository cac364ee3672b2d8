"""A training set whose heavy steps run on the shards."""

from dataclasses import replace

import numpy as np

from rankwise.cluster.connection import Remote, Workers
from rankwise.cluster.shards import Shards
from rankwise.cluster.sides import ClusterSides
from rankwise.core.errors import SettingError
from rankwise.core.types import PathLike, Singles
from rankwise.data.log.activity import trend
from rankwise.data.log.histories import Histories
from rankwise.sources.als.losses import Loss
from rankwise.sources.base import Recommender
from rankwise.sources.factors import FactorModel
from rankwise.sources.trends import best_trend_half_life
from rankwise.tasks.training import TrainingSet


def trainable_part(model: Recommender, *, has_valid: bool) -> FactorModel:
    """Return the factor model that is, or is inside, this one. Refuse what a cluster cannot do."""
    inner = model.plain
    if not isinstance(inner, FactorModel):
        raise SettingError(
            f"A cluster trains ials and rankals, not {inner.kind}. Leave out --cluster here: "
            "rank and backtest take it for any model."
        )
    if model.get_params().get("budget") is not None and not has_valid:
        raise SettingError("On a cluster, --budget needs held-out data. Add --valid.")
    return inner


def training_on(
    workers: Workers, shards: Shards, model: FactorModel, scratch: PathLike | None
) -> TrainingSet:
    """Return the model's task on the shards."""
    training = model.task_on(shards.histories, shards.reading)
    limits = workers.send(training.histories.limits)
    parts = [workers.submit(Histories.within, part, limits) for part in shards.parts]
    sides: list[ClusterSides] = []

    def open_sides(loss: Loss, factors: int) -> ClusterSides:
        """The search for a regulariser's strength makes many fits on the same blocks."""
        if not sides:
            sides.append(ClusterSides(workers, parts, loss, scratch))
        return sides[0].restarted(factors)

    recent = _trend(workers, parts, training) if training.task.is_timed else None
    return replace(training, open_sides=open_sides, trend=recent)


def _trend(workers: Workers, parts: list[Remote], training: TrainingSet) -> Singles:
    """A trend is a sum over users, so each shard gives its share."""
    half_life = best_trend_half_life(training)
    total = np.zeros(len(training.histories.items))
    for share in workers.each(trend, parts, half_life):
        total += share
    return total.astype(np.float32)
