"""The two-stage recommender's settings."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from rankwise.core.errors import SettingError, require_choice
from rankwise.model.base import Model
from rankwise.model.settings import Positive, Within
from rankwise.model.spaces import Range
from rankwise.pipeline.source import FittedScorer, Scorer
from rankwise.sources import EASE, IALS, SOURCES, CustomRecommender, ScorerModel
from rankwise.sources.factors import Factors, Iterations
from rankwise.tasks import TrainingSet

_BASELINES = ["popular", "trending", "again"]


class Stack(ScorerModel, kind="stack"):
    """Pools many sources' candidates, and learns from their signals which get liked.

    Its sources follow from the task. With a horizon they are the user's own items, the trend, what
    came near each item, iALS and the items' tags. Without one they are iALS and EASE.

    Attributes:
        factors, iterations, alpha, regularisation: Those of `IALS`.
        ease_regularisation, max_memory: Those of `EASE`, which is left out where it will not fit.
        candidates: How many items a source gives. With a horizon, it gives twice as many.
        trees: The most trees to grow.
        sources: More recommenders, their names, or `Scorer`s of your own.
        combiner: A search ranker or its name, such as "lambdamart", to order the candidates. The
            name of a baseline, such as "trending", makes the lists those of that alone.

    >>> Stack().fit({"user": [1, 1, 2], "item": ["a", "b", "a"]}).rank()[2]
    ['b']
    """

    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None
    ease_regularisation: Positive | None = None
    max_memory: Positive = 4.0
    candidates: Annotated[int, Within(20, 10_000)] = 100
    trees: Annotated[int, Within(0, 10_000)] = 300
    sources: Any = ()
    combiner: Any = None

    may_have_vectors: ClassVar[bool] = False
    search_space: ClassVar[dict[str, Range]] = IALS.search_space | {
        "ease_regularisation": EASE.search_space["regularisation"]
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.sources, str):
            self.sources = [name.strip() for name in self.sources.split(",")]
        if not isinstance(self.sources, Sequence):
            raise SettingError(f"sources must be a list, not {self.sources!r}.")
        self.sources = tuple(self.sources)
        self._given_sources()
        self._ranker()

    @property
    def uses_time(self) -> bool:
        sources = [*self._given_sources(), *map(_source, filter(None, [self._one_source]))]
        return any(source.uses_time for source in sources)

    def tunable(self) -> dict[str, Range]:
        return IALS.search_space if self.states_time else self.search_space

    def train_scorer(self, training: TrainingSet) -> FittedScorer:
        # The stages are slow to import, and every command that has a recommender imports this file.
        from rankwise.stack.fitting import fit_stack, shared_copy
        from rankwise.stack.plan import StackPlan

        if self._one_source is not None:
            return SOURCES[self._one_source](seed=self.seed).train_scorer(training)
        if training.is_inner and (copy := shared_copy(training)) is not None:
            return copy
        ials = IALS(**{name: getattr(self, name) for name in IALS.setting_names()})
        ease = EASE(regularisation=self.ease_regularisation, max_memory=self.max_memory)
        given = self._given_sources()
        others = {f"source {number}": source for number, source in enumerate(given, 1)}
        for name, model in SOURCES.items():
            is_given = any(type(each) is model for each in given)
            if not is_given and (own := model.for_stack(training)):
                others[name] = own
        plan = StackPlan.of(training, ials, ease, others, self.candidates)
        return fit_stack(training, plan, self._ranker(), self.trees)

    def sample_for_copies(self, training: TrainingSet) -> TrainingSet:
        """For a horizon, copies take the sources and examples that the fit has made."""
        from rankwise.stack.fitting import learning_sample

        is_timed = training.task.is_timed
        return learning_sample(training) if is_timed else super().sample_for_copies(training)

    @property
    def _one_source(self) -> str | None:
        return self.combiner if self.combiner in _BASELINES else None

    def _given_sources(self) -> list[ScorerModel]:
        return [_source(each) for each in self.sources]

    def _ranker(self) -> Any:
        if self.combiner is None or self._one_source:
            return None
        from rankwise.rankers import RANKERS, Ranker

        if isinstance(self.combiner, Model) and not isinstance(self.combiner, Ranker):
            raise SettingError(f"A combiner is a search ranker, and {self.combiner!r} is not.")
        learners = [name for name, ranker in RANKERS.items() if ranker.argument is None]
        kind = getattr(self.combiner, "kind", self.combiner)
        require_choice("combiner", str(kind), learners + _BASELINES)
        return self.combiner if isinstance(self.combiner, Ranker) else RANKERS[kind]()

    def kept_settings(self) -> list[str]:
        chosen = self.pipeline_.stage.scorer.chosen
        return [name for name in self.setting_names() if chosen.get(name) != "left out"]

    def summary(self) -> dict[str, Any]:
        summary = super().summary()
        summary["settings"]["sources"] = ", ".join(map(str, self.sources)) or None
        return summary


def _source(given: Any) -> ScorerModel:
    if isinstance(given, str):
        require_choice("source", given, [name for name, m in SOURCES.items() if not m.argument])
        return SOURCES[given]()
    if isinstance(given, ScorerModel):
        return given
    if not isinstance(given, Scorer):
        raise SettingError(f"A source must be a plain recommender or a Scorer, not {given!r}.")
    return CustomRecommender(given)
