"""A training set whose heavy steps run on the shards."""

from dataclasses import replace

from rankwise.cluster.shards import Shards
from rankwise.cluster.sides import ClusterSides
from rankwise.core.errors import SettingError
from rankwise.core.types import PathLike
from rankwise.sources import ScorerModel
from rankwise.sources.als.losses import Loss
from rankwise.sources.base import Recommender
from rankwise.sources.factors import FactorModel
from rankwise.stack import Stack
from rankwise.tasks.training import TrainingSet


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


def training_on(shards: Shards, model: ScorerModel, scratch: PathLike | None) -> TrainingSet:
    """Return the model's task on the shards."""
    training = model.task_on(shards.histories, shards.reading)
    training.histories.held_in(shards.parts)
    # The search for a regulariser's strength makes many fits with one loss. A stack makes one,
    # and then its other sources need the workers' memory.
    kept: list[tuple[Loss, ClusterSides]] = []

    def open_sides(loss: Loss, factors: int) -> ClusterSides:
        same = next((sides for own, sides in kept if own is loss), None)
        sides = same or ClusterSides(shards.parts, training.histories.fans, loss, scratch)
        if not isinstance(model, Stack):
            kept[:] = [(loss, sides)]
        return sides.restarted(factors)

    return replace(training, open_sides=open_sides)
