"""A search ranker whose own lists are diverse."""

import copy
from dataclasses import field, replace
from typing import Any, Self, cast

import polars as pl

from rankwise.core.errors import SettingError
from rankwise.core.types import Doubles, Frame
from rankwise.data.catalogue.distances import space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_items
from rankwise.data.search.documents import Documents
from rankwise.diversity.adjusting import AdjustableDiversity
from rankwise.diversity.method import Setup
from rankwise.diversity.methods import reranker_named
from rankwise.diversity.reranking import RerankStage
from rankwise.diversity.search import StrengthSearch, require_some_tagged
from rankwise.diversity.wrapper import DiversityWrapper, required_items
from rankwise.model.base import learned
from rankwise.pipeline.listed import DocumentStage
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request
from rankwise.rankers.base import Ranker, Report
from rankwise.rankers.calibration import Calibration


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
    items_: Items = learned()
    reranker_: RerankStage = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        reranker_named(self.method)
        if self.ties != "hash":
            raise SettingError("Set ties on the search model inside, which orders the candidates.")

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
        self.forget_training()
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
    def pipeline_(self) -> Pipeline[DocumentStage]:
        stage = DocumentStage(self.model_, items=self.items_)
        diversity = AdjustableDiversity(self.method, self.strength_)
        return Pipeline(stage, self.n, self.reranker_, diversity)

    def calibrate(self, calibration: Calibration) -> None:
        self.model_.calibrate(calibration)

    def _adjust(self) -> None:
        self.reranker_ = replace(self.reranker_, strength=self.strength_, scale=self.scale_)

    def _checked(self, items: Items | Frame | None, data: object, valid: object) -> Items:
        if (self.budget is not None and valid is None) or (self.gain is not None and data is None):
            raise SettingError("A search model needs held-out documents for this: add --valid.")
        return required_items(None if items is None else as_items(items))

    def _wrap(self, model: Ranker, items: Items, data: Documents | Frame | None) -> Self:
        method, goal = reranker_named(self.method), self.goal
        if data is None:
            reranker, self.gain_ = method.stage(goal), None
        else:
            documents, plain = model.documents_of(data), model.pipeline_.with_items(items)
            require_some_tagged(space_of(items, documents.items))
            candidates = plain.stage.candidates(Request(documents), self.threads)
            truth = None if goal.budget is None else documents.to_judgments()
            setup = Setup(plain, candidates, goal, threads=self.threads)
            search = StrengthSearch(method, setup, truth)
            found = search.solve()
            reranker, self.gain_ = cast(RerankStage, search.adopt(found).reranker), found.gain
        self.model_, self.items_, self.reranker_ = model, items, reranker
        self.strength_, self.scale_ = float(reranker.strength), reranker.scale
        self.features_, self.seen_ = model.features_, model.seen_
        self.trained_on_ = model.trained_on_
        return self
