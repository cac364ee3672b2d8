"""The record of a diversity method, from which parsing, help, searches and studies follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from rankwise.core.errors import SettingError
from rankwise.data.run import Run
from rankwise.diversity.goal import DiversityGoal
from rankwise.pipeline.candidates import Candidates
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.base import Recommender
from rankwise.tasks.training import TrainingSet


class Variants(NamedTuple):
    """One plain pipeline at any strength.

    Attributes:
        pipeline_at: Gives the pipeline at a strength.
        lists_at: Gives the lists of a sample of queries at a strength.
        plain: That sample's plain lists.
        start: Where a search for the strength starts.
        scale: What all scores are divided by, or None for each list's own mean top score.
    """

    pipeline_at: Callable[[float], Pipeline[Any]]
    lists_at: Callable[[float], Run]
    plain: Run
    start: float
    scale: float | None = None


class Setup(NamedTuple):
    """What strengths are tried on.

    Attributes:
        plain: The pipeline to make diverse, with the goal's length.
        sample: Its candidates for some queries.
        training: What a recommender was trained on. Other models have none.
    """

    plain: Pipeline[Any]
    sample: Candidates
    goal: DiversityGoal
    training: TrainingSet | None = None
    threads: int | None = None

    def with_scorers(self, scorer_at: Callable[[float], FittedScorer], start: float) -> Variants:
        """For a method that works in a recommender's scorer, whose strengths share no lists."""

        def pipeline_at(strength: float) -> Pipeline[Any]:
            return replace(self.plain, stage=replace(self.plain.stage, scorer=scorer_at(strength)))

        def lists_of(pipeline: Pipeline[Any]) -> Run:
            lists: Run = pipeline.stage.top(self.sample.histories, self.goal.n, self.threads)
            return lists

        plain = lists_of(self.plain)
        return Variants(pipeline_at, lambda strength: lists_of(pipeline_at(strength)), plain, start)


@dataclass(frozen=True, eq=False)
class DiversityMethod:
    """A way to make lists diverse.

    Attributes:
        works_in: Where it does its work, which decides what serving it takes.
        usual: A mild strength, at which a search starts.
        most: A strong one.
        is_bounded: Whether `most` is also the greatest.
        is_adjustable: Whether another strength needs no other fit. If it does need one, a
            strength does not carry over to other data, and there is no use for candidates.
        has_scale: Whether it divides all of a model's lists by one scale, not each by its own unit.
    """

    works_in: ClassVar[str]
    usual: ClassVar[float] = 0.0
    most: ClassVar[float] = 1.0
    is_bounded: ClassVar[bool] = False
    is_adjustable: ClassVar[bool] = True
    has_scale: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """What --diversity and --method call it."""
        raise NotImplementedError

    @property
    def about(self) -> str:
        """Its line in the help, which is by default the first of its docstring."""
        return (type(self).__doc__ or "").splitlines()[0]

    def slider_end(self, strength: float) -> float:
        """Return the greatest strength worth offering beside this one."""
        return self.most if self.is_bounded else max(self.most, 2 * strength)

    def check(self, goal: DiversityGoal) -> None:
        """Refuse a goal that this method cannot take."""
        if self.is_bounded and goal.strength is not None and goal.strength > self.most:
            raise SettingError(
                f"The strength of {self.name} is from 0 to {self.most:g}, not {goal.strength}."
            )
        if goal.scale is not None and not self.has_scale:
            raise SettingError(f"{self.name} scales each list by itself. Leave out --scale.")

    def require_suits(self, model: Recommender) -> None:
        """Refuse, before any training, a model that this method cannot work on."""

    def variants(self, setup: Setup) -> Variants:
        """Prepare all that the strengths share."""
        raise NotImplementedError

    def adjusted(self, pipeline: Pipeline[Any], strength: float) -> Pipeline[Any]:
        """Return one of its own pipelines at another strength."""
        raise SettingError(f"Another strength for {self.name} needs another fit.")
