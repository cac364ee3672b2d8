"""The training lists of a search model, and those of another system's run."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.types import Doubles
from rankwise.data.coerce import as_documents, as_judgments, as_run
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists, require_enough
from rankwise.forecast.queries.altered import altered_list_bands
from rankwise.forecast.queries.cross_fitting import cross_fit, unseen
from rankwise.forecast.queries.familiarity import Familiarity
from rankwise.forecast.queries.served import Relevance
from rankwise.forecast.queries.subject import QuerySubject, TextSubject
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.training import Given, ListFold, ListSource
from rankwise.pipeline.pipeline import Response
from rankwise.pipeline.request import Request
from rankwise.rankers.base import Ranker
from rankwise.rankers.fingerprints import fingerprints
from rankwise.rankers.validation import validation_for
from rankwise.text import TextSearch
from rankwise.text.training import TextTraining


class _QueryLists(ListSource):
    """Folds that hold only scores, so they can be kept and their lists altered."""

    subject: QuerySubject
    folds: list[ListFold]
    counted = "queries"

    def completed(
        self, examples: JudgedLists, checked: JudgedLists, forecast: Doubles
    ) -> QuerySubject:
        seed = self.given.seed
        subject = replace(self.subject, familiar=Familiarity.of_each_view(examples.lists, seed))
        if self.measures.gain:
            return subject
        subject = replace(subject, relevance=Relevance.fit(checked))
        bands = altered_list_bands(subject, self.folds, checked, forecast, seed)
        return replace(subject, bands=bands)


class RankerLists(_QueryLists):
    """Each query is scored by a ranker that neither trained nor stopped on it."""

    subject_class = QuerySubject

    def __init__(self, model: Ranker, given: Given) -> None:
        given.refuse("a ranker", "previous", "run")
        options = given.options_for(model.fit, "a ranker", "items")
        truth = None if given.truth is None else as_judgments(given.truth)
        parts = _parts_of(given, truth, model.features_.categorical if given.prefit else [])
        groups = [fingerprints(part) for part in parts]
        require_enough(len(np.unique(np.concatenate(groups))), "different queries")
        if not given.prefit:
            model.fit(parts[0], valid=parts[1] if parts[1:] else None, **options)
        pipeline = model.pipeline_.with_items(given.items)
        self.ranker = cast(Ranker, pipeline.stage.scorer)
        self.given, self.training = given, parts[0]
        if given.prefit:
            chosen = unseen(self.ranker, parts, given.most, given.seed)
            scores = [self.ranker.score(part) for part in parts]
        else:
            sampling = given.folds, given.most, given.seed, np.concatenate(groups)
            scores, chosen, self.copies = cross_fit(self.ranker, parts, *sampling)

        truths = [part.to_judgments() if truth is None else truth for part in parts]
        self.measures = replace(given.measures, top=max(each.top_grade for each in truths) or 1.0)
        self.subject = self.subject_class(None, self.measures, parts[0].features)
        self.stands_for = "the list's score on a query that the ranker was not trained on, " + (
            "among the candidates alone: a relevant document that retrieval missed counts for "
            "nothing, unless training is given --truth"
            if truth is None
            else "against judgments that include what retrieval missed"
        )
        self.folds, first = [], 0
        for part, score, own, judged in zip(parts, scores, groups, truths, strict=True):
            rows = chosen[(first <= chosen) & (chosen < first + len(part))] - first
            rows, first = rows[judged.queries.find(part.queries)[rows] >= 0], first + len(part)
            if len(rows):
                listed = pipeline.stage.scored(part, score).take(rows)
                self.folds.append(ListFold(pipeline, listed, judged, self.subject, own[rows]))

    def references(self, examples: JudgedLists) -> list[Reference]:
        references = super().references(examples)
        if self.given.prefit or not self.ranker.trained_on_:
            return references
        # The ranker's own scores are spread otherwise than its copies'.
        own = self.ranker.pipeline_.stage.candidates(Request(self.training), None)
        return [*references, Reference.of(self.subject.describe(Response(own.run, own, 1), ()))]


class RunLists(_QueryLists):
    """Another system's run, judged by `truth` or by the grades of the documents in `data`."""

    def __init__(self, model: None, given: Given) -> None:
        given.refuse("a run", "previous", "valid", "items")
        data, truth = given.data, given.truth
        if truth is None and isinstance(data, Judgments | Interactions):
            data, truth = None, data
        if given.run is None or (data is None and truth is None):
            raise SettingError(
                "A forecaster with no model learns from another system's lists. Give fit both run "
                "and truth, or run and graded documents."
            )
        documents = None if data is None else as_documents(data)
        judgments = as_judgments(documents if truth is None else truth)
        if documents is not None and not len(documents.features):
            documents = None
        run = as_run(given.run)
        judged = np.flatnonzero((judgments.queries.find(run.queries) >= 0) & (run.lengths > 0))
        require_enough(len(judged), "queries that are both in the run and judged")
        _require_some_item_judged(run, judgments, "the run")
        run = run.take(sample_rows(judged, given.most, given.seed))

        features = None if documents is None else documents.features
        self.given, self.measures = given, replace(given.measures, top=judgments.top_grade or 1.0)
        self.subject = QuerySubject(int(run.lengths.max()), self.measures, features)
        self.stands_for = "the score of a later list from the same system, judged in the same way"
        pipeline = self.subject.pipeline_for_runs()
        listed = pipeline.stage.candidates(Request(documents, run=run), None)
        self.folds = [ListFold(pipeline, listed, judgments, self.subject, np.arange(len(run)))]


class TextLists(RankerLists):
    """The ranker's lists, judged by all that is relevant, whether or not a source found it."""

    subject_class = TextSubject

    def __init__(self, model: TextSearch, given: Given) -> None:
        given.refuse("search from text", "valid", "items", "truth")
        data = given.data
        if not isinstance(data, TextTraining) or given.prefit == (data.trained is None):
            raise SettingError("To forecast search from text, give train --forecast.")
        if data.judged is None:
            raise InputError("A forecaster learns from judgments or clicks. Give train some.")
        examples = replace(given, data=data.examples, truth=data.judged.truth)
        if given.prefit:
            super().__init__(model.model_, examples)
        else:
            ranker = model.ranker_for(data)
            super().__init__(ranker, replace(examples, **model.items_for(data)))
            model.holding(ranker, data)
        self.stands_for = (
            "the list's score on a new query, counting the relevant documents that were not found"
        )


def _parts_of(given: Given, truth: Judgments | None, categorical: Any) -> list[Documents]:
    """Return the training documents, and then any for validation."""
    parts = [as_documents(given.needed("graded documents"), categorical)]
    if given.valid is not None:
        parts.append(validation_for(parts[0], given.valid))
    if truth is None:
        return parts
    _require_some_item_judged(parts[0], truth, "the documents")
    unjudged = sum(int((truth.queries.find(part.queries) < 0).sum()) for part in parts)
    if unjudged:
        warn(f"--truth lacks {unjudged:,} of the queries, so the forecaster leaves those out.")
    return [part if part.grade is not None else _graded(part, truth) for part in parts]


def _graded(documents: Documents, truth: Judgments) -> Documents:
    return replace(documents, grade=np.maximum(truth.grades_of(documents), 0))


def _require_some_item_judged(listed: Run | Documents, truth: Judgments, what: str) -> None:
    if (truth.items.find(listed.items) < 0).all():
        raise InputError(f"No item of {what} is judged. Do the two files use the same item ids?")
