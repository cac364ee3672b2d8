"""A search model that starts from text."""

import copy
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import polars as pl

from rankwise.core.stored import require
from rankwise.core.types import Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.run import Run
from rankwise.model.base import Model, learned
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request
from rankwise.rankers import ColumnRanker, Ranker
from rankwise.rankers.calibration import Calibration
from rankwise.text.features import BM25, rises_with_relevance
from rankwise.text.queries import QueriesLike
from rankwise.text.retriever import Retriever
from rankwise.text.stage import TextStage
from rankwise.text.training import TextTraining


class TextSearch(Model, kind="text-search"):
    """An index of documents, and a ranker of what it finds. `rankwise.train` makes one.

    Attributes:
        model: Any search ranker, which may be diversified. With no judgments it is BM25.

    >>> from rankwise import train
    >>> documents = {"id": ["a", "b"], "title": ["Red mugs", "A blue jug"]}
    >>> train(documents=documents).rank("mug")["mug"]
    ['a']
    """

    serves: ClassVar[Serves] = "queries"

    model: Ranker = field(default_factory=lambda: ColumnRanker(column=BM25), kw_only=False)

    model_: Ranker = learned()
    retriever_: Retriever = learned()
    items_: Items = learned()

    def fit(self, data: TextTraining) -> Self:
        """Train a copy of the ranker on the judged queries' candidates."""
        ranker = self.ranker_for(data)
        ranker.fit(data.examples, valid=data.valid_examples, **self.items_for(data))
        return self.holding(ranker, data)

    def ranker_for(self, data: TextTraining) -> Ranker:
        """Return an unfitted ranker. If it can, it never scores a better match lower."""
        ranker = self.model.clone().use_threads(self.threads or self.model.threads)
        plain: Any = ranker.plain
        if "monotone" in plain.setting_names():
            rising = filter(rises_with_relevance, data.retriever.text_features)
            plain.set_params(monotone=dict.fromkeys(rising, "up") | (plain.monotone or {}))
        return ranker

    def items_for(self, data: TextTraining) -> dict[str, Any]:
        """Return what the ranker's `fit` needs of the items."""
        return {} if self.model is self.model.plain else {"items": data.items}

    def holding(self, ranker: Ranker, data: TextTraining) -> Self:
        """Finish this model with a ranker that was fitted on the data's examples."""
        self.model_, self.retriever_, self.items_ = ranker, data.retriever, data.items
        return self

    def rank(
        self,
        queries: QueriesLike,
        n: int | None = None,
        *,
        run: Run | Frame | None = None,
        items: Frame | None = None,
        explain: bool = False,
        **rules: Any,
    ) -> Run:
        """Return each query's documents, best first.

        Args:
            queries: One text, a list of them, a dict of them by id, or a frame.
            n: Each list's length. By default all its candidates, which are 100 to 200.
            run: Another engine's hits for these queries, to re-rank.
            items: Documents that are new or changed, for this call.
            explain: Say why each document is where it is, in the run's column `because`.
            rules: Those of a ranker's `rank`, such as `exclude`.
        """
        request = Request(queries, n, run=run, rules=rules, items=items, explain=explain)
        return self.pipeline_.answer(request, self.threads).run

    def with_items(self, items: Frame) -> Self:
        """Return a model that also finds these documents, or knows their new text and numbers."""
        stage, other = self.pipeline_.with_items(items).stage, copy.copy(self)
        other.retriever_, other.items_ = stage.retriever, stage.items
        return other

    @property
    def pipeline_(self) -> Pipeline[TextStage]:
        """This fit as a pipeline, which a later fit does not change."""
        inner: Pipeline[Any] = self.model_.pipeline_
        return replace(inner, stage=TextStage(self.retriever_, inner.stage.scorer, self.items_))

    def calibrate(self, calibration: Calibration) -> None:
        """Give this fit's lists their chances."""
        self.model_.calibrate(calibration)

    def importance(self) -> pl.DataFrame:
        """Return the columns feature and importance, largest first. The shares sum to 1."""
        return self.model_.importance()

    def summary(self) -> dict[str, Any]:
        index, memory = self.retriever_.index, self.retriever_.memory
        about = {
            "documents": len(index),
            "fields": index.fields,
            "words": len(index.trained.words),
            "language": index.analyzer.language,
            "encoder": None if index.encoder is None else index.encoder.name,
            "queries remembered": 0 if memory is None else len(memory.relevant),
            "re-ranks a run": self.retriever_.needs_run,
        }
        parts = self.model_.summary()
        parts["settings"].pop("monotone", None)  # it lists nearly every feature
        return parts | {"index": about}

    def verify(self) -> None:
        require(self.model_.is_fitted, "no ranker")
        require(self.items_.ids is self.retriever_.index.ids, "the items are not the documents")
        known = set(self.retriever_.features.names)
        require(known >= set(self.model_.features_.names), "the ranker reads other features")
