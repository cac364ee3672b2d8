"""A search ranker whose own lists are diverse."""

import copy
from dataclasses import field, replace
from typing import Any, Self

import polars as pl

from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.core.types import Doubles, Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_items
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.diversity.lists import RerankJob, require_some_tagged
from rankwise.diversity.methods import reranker_named
from rankwise.diversity.reranking import RerankStage
from rankwise.diversity.scores import with_falling_scores
from rankwise.diversity.wrapper import DiversityWrapper, required_items
from rankwise.model.base import learned
from rankwise.rankers.base import Ranker, Report
from rankwise.rules import ListedSource, Rules, ruled_lists


class DiversifiedRanker(DiversityWrapper, Ranker, kind="diversified-ranker"):
    """Wraps a search ranker with a re-ranker. Its settings are those of `Diversified`.

    `rank` gives the diverse lists, and `score` the ranker's own scores.

    >>> from rankwise import ColumnRanker, Diversified
    >>> rows = {"query": [1, 1, 1], "item": list("abc"), "grade": [1, 1, 0], "bm25": [9, 8, 7]}
    >>> tags = {"item": list("abc"), "tags": ["jazz", "jazz", "folk"]}
    >>> model = Diversified(ColumnRanker(column="bm25"), "msd", strength=0.5, n=2)
    >>> model.fit(rows, items=tags).rank(rows)[1]
    ['a', 'c']
    """

    model: Ranker = field(kw_only=False)

    model_: Ranker = learned()
    stage_: RerankStage = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        reranker_named(self.method)

    @classmethod
    def around(
        cls,
        model: Ranker,
        method: str = "msd",
        items: Items | Frame | None = None,
        *,
        valid: Documents | Frame | None = None,
        **settings: Any,
    ) -> Self:
        """Wrap a ranker that is already fitted.

        Args:
            model: The ranker.
            method: The name of a re-ranker.
            items: The documents' tags or vectors.
            valid: Documents on which to find a gain or spend a budget. A strength needs none.
            settings: Those of the class, such as `gain`.
        """
        model.require_fitted()
        settings = {"seed": model.seed, "threads": model.threads} | settings
        wrapper = cls(model.clone(), method, **settings)
        return wrapper._wrap(copy.copy(model), wrapper._checked(items, valid, valid), valid)

    def fit(
        self,
        data: Documents | Frame,
        *,
        items: Items | Frame | None = None,
        valid: Documents | Frame | None = None,
    ) -> Self:
        """Train a copy of the ranker, and find the strength.

        Args:
            data: Graded documents, or a click log.
            items: The tags or vectors of these documents, and of those that it will rank.
            valid: Other queries. The ranker validates on them, and they set the strength in place
                of `data`. A budget needs them.
        """
        known = self._checked(items, data, valid)
        inner = self.model.clone().use_threads(self.threads or self.model.threads)
        return self._wrap(inner.fit(data, valid=valid), known, data if valid is None else valid)

    def learn(self, data: Documents, valid: Documents | None, report: Report | None = None) -> Self:
        raise SettingError("Tune or forecast the plain search model, and then make it diverse.")

    def score(self, data: Documents | Frame) -> Doubles:
        return self.model_.score(data)

    def importance(self) -> pl.DataFrame:
        return self.model_.importance()

    @property
    def described_items(self) -> Items:
        return self.stage_.items

    def list_length(self, scored: Run, n: int | None) -> int:
        return super().list_length(scored, self.n if n is None else n)

    def lists(
        self,
        scored: Run,
        n: int | None = None,
        rules: Rules | None = None,
        items: Items | None = None,
    ) -> Run:
        length = self.list_length(scored, n)
        described = self.stage_.items if items is None else items
        stage = replace(self.stage_, items=described.aligned(scored.items))
        if len(scored.item) and not stage.space.tagged.any():
            warn("No document has tags or a vector, so the lists are plain. Give rank --items.")

        def rerank(candidates: Run) -> Run:
            return stage.rerank(with_falling_scores(candidates), length, threads=self.threads)

        if rules is None or not rules.any_given:
            return rerank(scored.top(stage.depth(length)))
        return ruled_lists(ListedSource(scored), rules, length, stage.depth(length), rerank)

    def _adjust(self) -> None:
        self.stage_ = replace(self.stage_, strength=self.strength_, scale=self.scale_)

    def _checked(self, items: Items | Frame | None, data: object, valid: object) -> Items:
        if (self.budget is not None and valid is None) or (self.gain is not None and data is None):
            raise SettingError("A search model needs held-out documents for this: add --valid.")
        return required_items(None if items is None else as_items(items))

    def _wrap(self, model: Ranker, items: Items, data: Documents | Frame | None) -> Self:
        method, goal = reranker_named(self.method), self.goal
        if data is None:
            stage, self.gain_ = method.stage(items, goal, None), None
        else:
            documents = model.documents_of(data)
            candidates = with_falling_scores(model.rank(documents, goal.depth))
            stage = method.stage(items.aligned(candidates.items), goal, candidates)
            require_some_tagged(stage.space)
            truth = None if goal.budget is None else documents.to_judgments()
            found = RerankJob(candidates, stage).search(goal, truth, self.threads)
            note(found.describe(self.method, goal, stage.scale))
            stage, self.gain_ = replace(stage, items=items, strength=found.strength), found.gain
        self.model_, self.stage_ = model, stage
        self.strength_, self.scale_ = float(stage.strength), stage.scale
        self.features_, self.seen_, self.trained_on_ = (
            model.features_,
            model.seen_,
            model.trained_on_,
        )
        return self

    def verify(self) -> None:
        super().verify()
        inside = isinstance(self.model_, type(self.model)) and self.model_.is_fitted
        require(inside and isinstance(self.stage_, RerankStage), "the inner model does not fit")
