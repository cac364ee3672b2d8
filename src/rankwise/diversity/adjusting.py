"""A pipeline's diversity method, so that a request can ask for another strength."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.stored import Stored, require
from rankwise.data.splits import sample_rows
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.method import Setup
from rankwise.diversity.methods import METHODS, method_named
from rankwise.pipeline.pipeline import AnyStage, Pipeline
from rankwise.pipeline.users import USUAL_LENGTH, UserCandidates

_LISTS_FOR_A_SCALE = 500  # few, since a server makes them each time that it takes up a model


@dataclass(frozen=True)
class AdjustableDiversity(Stored, kind="adjustable-diversity"):
    """A re-ranker or tilt, by name, and the strength that a pipeline has it at."""

    method: str
    strength: float

    @property
    def most(self) -> float:
        return method_named(self.method).slider_end(self.strength)

    def adjusted(self, pipeline: Pipeline[AnyStage], strength: float) -> Pipeline[AnyStage]:
        method = method_named(self.method)
        method.check(DiversityGoal(1, strength))
        diversity = replace(self, strength=float(strength))
        return replace(method.adjusted(pipeline, float(strength)), diversity=diversity)

    def verify(self) -> None:
        require(self.method in METHODS and self.strength >= 0, "no such diversity method")


@dataclass(frozen=True, eq=False)
class UnfittedDiversity:
    """msd, for a pipeline that was trained with no diversity."""

    plain: Pipeline[Any]
    method: str = "msd"
    strength: float = 0.0

    @property
    def most(self) -> float:
        return method_named(self.method).most

    def adjusted(self, pipeline: Pipeline[AnyStage], strength: float) -> Pipeline[AnyStage]:
        varied = AdjustableDiversity(self.method, self.strength).adjusted(pipeline, strength)
        return varied.at_scale(self.scale)

    @cached_property
    def scale(self) -> float | None:
        """What a fit would divide the scores by. Only a recommender has lists to find it from."""
        stage = self.plain.stage
        if stage.serves != "users":
            return None
        rows = sample_rows(np.arange(len(stage.histories)), _LISTS_FOR_A_SCALE, 0)
        sample = UserCandidates(stage, stage.histories.take(rows), 1)
        goal = DiversityGoal(self.plain.n or USUAL_LENGTH, self.strength)
        return method_named(self.method).variants(Setup(self.plain, sample, goal)).scale


def adjustable(pipeline: Pipeline[AnyStage]) -> Pipeline[AnyStage]:
    """Return a pipeline that takes a strength: of its own method, or else of msd.

    >>> from rankwise import Popular
    >>> adjustable(Popular().fit({"user": [1], "item": ["a"]}).pipeline_).diversity.method
    'msd'
    """
    if pipeline.diversity is not None:
        return pipeline
    return replace(pipeline, diversity=UnfittedDiversity(pipeline))
