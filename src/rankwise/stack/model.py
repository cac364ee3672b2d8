"""The two-stage recommender's settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from rankwise.core.errors import SettingError
from rankwise.model.settings import Positive, Within
from rankwise.model.spaces import Range
from rankwise.pipeline.source import FittedScorer, Scorer
from rankwise.sources.custom import CustomRecommender
from rankwise.sources.ease import EASE
from rankwise.sources.factors import Factors, Iterations
from rankwise.sources.ials import IALS
from rankwise.sources.scorer_model import ScorerModel
from rankwise.stack.candidates import TOP
from rankwise.tasks.training import TrainingSet

# The stages are slow to import, and every command that has a recommender imports this file.
if TYPE_CHECKING:
    from rankwise.stack.timeless import TimelessStack


class Stack(ScorerModel, kind="stack"):
    """Pools several models' candidates, and learns which of them get liked.

    With no horizon the sources are iALS and EASE, and a logistic regression and trees learn from
    likes held out at random. With a horizon they are `trending`, `again`, `sequence`, iALS and the
    items' tags, and trees learn from earlier windows. With `new_items`, `content` is a source too.

    Attributes:
        factors, iterations, alpha, regularisation: Those of `IALS`.
        ease_regularisation, max_memory: Those of `EASE`, which is left out where it will not fit.
        candidates: How many items a source puts forward. With a horizon, the pool is twice this.
        trees: The most trees to grow.
        sources: More recommenders or `Scorer`s of your own, whose lists and scores it also uses.

    >>> Stack().fit({"user": [1, 1, 2], "item": ["a", "b", "a"]}).rank()[2]
    ['b']
    """

    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None
    ease_regularisation: Positive | None = None
    max_memory: Positive = 4.0
    candidates: Annotated[int, Within(TOP, 10_000)] = 100
    trees: Annotated[int, Within(0, 10_000)] = 300
    sources: Sequence[Any] = ()

    may_have_vectors: ClassVar[bool] = False
    search_space: ClassVar[dict[str, Range]] = IALS.search_space | {
        "ease_regularisation": EASE.search_space["regularisation"]
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sources = tuple(self.sources)
        for source in self.sources:
            if not isinstance(source, ScorerModel) and not isinstance(source, Scorer):
                raise SettingError(
                    f"A source must be a plain recommender or a Scorer, not {source!r}."
                )

    @property
    def uses_time(self) -> bool:
        return any(source.uses_time for source in self._others())

    def tunable(self) -> dict[str, Range]:
        return self.search_space if self.horizon in (None, "none") else IALS.search_space

    def train_scorer(self, training: TrainingSet) -> FittedScorer:
        from rankwise.stack.timed.learning import IALS_NAME, train_timed
        from rankwise.stack.timeless import train_timeless

        ials, others, trees = self._ials(), self._others(), self.trees
        if not training.task.is_timed:
            ease, candidates = self._ease(), self.candidates
            return train_timeless(training, ials, ease, others, candidates=candidates, trees=trees)
        # Among so many sources, a search for the settings of iALS would not repay its time.
        ials = ials.clone(factors=self.factors or 64, iterations=self.iterations or 4)
        named: dict[str, ScorerModel] = {IALS_NAME: ials}
        named |= {f"source {number}": source for number, source in enumerate(others, 1)}
        return train_timed(training, named, candidates=2 * self.candidates, trees=trees)

    def _ials(self) -> IALS:
        return IALS(**{name: getattr(self, name) for name in IALS.setting_names()})

    def _ease(self) -> EASE:
        shared = {name: getattr(self, name) for name in ScorerModel.setting_names()}
        return EASE(regularisation=self.ease_regularisation, max_memory=self.max_memory, **shared)

    def _others(self) -> list[ScorerModel]:
        return [
            source if isinstance(source, ScorerModel) else CustomRecommender(source)
            for source in self.sources
        ]

    def settled(self) -> Self:
        chosen = self.pipeline_.stage.scorer.chosen
        searched = {
            name: chosen[name] for name in [*self.search_space, "iterations"] if name in chosen
        }
        return self.clone(
            horizon=self.task_.horizon,
            repeats=self.task_.repeats,
            **{name: value for name, value in searched.items() if value != "left out"},
        )

    @property
    def ials_(self) -> IALS:
        """The iALS inside a stack with no horizon, as a model of its own."""
        return self._ials().holding(replace(self.pipeline_.stage, scorer=self._timeless.ials))

    @property
    def ease_(self) -> EASE | None:
        """The EASE inside a stack with no horizon, unless it was left out."""
        ease = self._timeless.ease
        return (
            None
            if ease is None
            else self._ease().holding(replace(self.pipeline_.stage, scorer=ease))
        )

    @property
    def _timeless(self) -> "TimelessStack":
        from rankwise.stack.timeless import TimelessStack

        if not isinstance(self.pipeline_.stage.scorer, TimelessStack):
            raise AttributeError("A stack for a horizon has other sources.")
        return self.pipeline_.stage.scorer

    def summary(self) -> dict[str, Any]:
        summary = super().summary()
        summary["settings"]["sources"] = ", ".join(map(repr, self.sources)) or None
        return summary
