"""Answering for a search model."""

import copy

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.diversity.ranker import DiversifiedRanker
from rankwise.forecast import Forecaster
from rankwise.measures.entries import judgment_of_entries
from rankwise.rankers import Ranker
from rankwise.rules import Rules
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.forecasts import attach_forecasts
from rankwise.serve.labels import Labels
from rankwise.serve.limits import Limits
from rankwise.serve.posted_documents import DocumentReader
from rankwise.serve.schemas import Document, RankRequest


class Queries:
    """A search model, ready to rank posted documents.

    Args:
        model: The fitted ranker.
        forecaster: What forecasts its lists, if anything does.
        items: The documents' tags, vectors and groups, in place of the model's own.
        limits: How many documents and queries a request may hold.
    """

    def __init__(
        self, model: Ranker, forecaster: Forecaster | None, items: Items | None, limits: Limits
    ) -> None:
        self.model, self.forecaster = copy.copy(model), forecaster
        self.items, self.limits = items or model.described_items, limits
        self.reader = DocumentReader(model.features_, limits)

    def rank(self, asked: RankRequest) -> Answer:
        """Return each query's list, and the forecast of that very list."""
        documents = self._documents(asked)
        score = self.model.score(documents)
        run = documents.ranked_by(score)
        is_controlled = bool(asked.rules()) or asked.strength is not None
        if is_controlled or isinstance(self.model, DiversifiedRanker):
            run = self._controlled(run, asked)
        else:
            run = self.model.lists(run, asked.n)
        answer = Answer(Labels(run.items).lists(run), many=True)
        for served, query in zip(answer.lists, run.queries.to_list(), strict=True):
            served["query"] = query
        if self.forecaster is not None and asked.forecast:
            forecasts = self.forecaster.predict_scored(
                documents, score, asked.n, level=asked.level, below=asked.below
            )
            if is_controlled:
                warn("The forecast is for the model's own order, before any rule or strength.")
            caveat = self.forecaster.caveat
            attach_forecasts(answer, range(len(run)), forecasts, asked.level, caveat)
        answer.log_features = lambda: self._listed_features(documents, run)
        return answer

    def warm_up(self) -> None:
        """Compile and cache whatever the first requests would wait for."""
        self.answer_usual()
        self.reader.read_letor("0 qid:1 1:0")
        row = dict.fromkeys(self.model.features_.names, 0.0)
        tagged = [Document(item=at, features={**row}, tags=[str(at)]) for at in range(3)]
        self.rank(RankRequest(documents=tagged, strength=0.1, min_distance=0.1, exclude=[0]))

    def answer_usual(self) -> None:
        """Answer a usual request, so that it can be timed."""
        row = Document(features=dict.fromkeys(self.model.features_.names, 0.0))
        self.rank(RankRequest(documents=[row]))

    def _controlled(self, scored: Run, asked: RankRequest) -> Run:
        """Apply the request's rules, and its strength or the model's own diversity."""
        items = self.reader.described(asked.documents or [], scored.items) or self.items
        model = self.model
        n = min(model.list_length(scored, asked.n), self.limits.n)
        if asked.strength is not None and isinstance(model, DiversifiedRanker):
            model = model.with_strength(asked.strength)
        elif asked.strength is not None:
            if items is None:
                raise SettingError("A strength needs tags or vectors: post them, or use --items.")
            model = DiversifiedRanker.around(
                model, "msd", items, strength=asked.strength, n=max(n, 2)
            )
        rules = Rules.of(scored.items, items, **asked.rules())
        rules.review(n)
        return model.lists(scored, n, rules, items)

    def _documents(self, asked: RankRequest) -> Documents:
        if asked.documents is not None and asked.letor is None:
            return self.reader.read(asked.documents)
        if asked.letor is not None and asked.documents is None:
            return self.reader.read_letor(asked.letor)
        raise InputError("Give either documents or letor.")

    def _listed_features(self, documents: Documents, run: Run) -> list[Fields]:
        rows = judgment_of_entries(run, documents)
        return self.reader.named(documents.with_features(self.model.features_).values[rows])
