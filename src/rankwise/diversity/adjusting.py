"""A pipeline's diversity method, so that a request can ask for another strength."""

from dataclasses import dataclass, replace

from rankwise.core.stored import Stored, require
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.methods import METHODS, method_named
from rankwise.pipeline.pipeline import AnyStage, Pipeline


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


def adjustable(pipeline: Pipeline[AnyStage]) -> Pipeline[AnyStage]:
    """Return a pipeline that takes a strength: of its own method, or else of msd.

    >>> from rankwise import Popular
    >>> adjustable(Popular().fit({"user": [1], "item": ["a"]}).pipeline_).diversity
    AdjustableDiversity(method='msd', strength=0.0)
    """
    if pipeline.diversity is not None:
        return pipeline
    return replace(pipeline, diversity=AdjustableDiversity("msd", 0.0))
