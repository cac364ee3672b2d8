"""Forecasting the lists of search queries, whether a ranker or another system made them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.stored import require
from rankwise.data.run import Run
from rankwise.data.search.features import Features
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import FEWEST_QUERIES, RankedLists
from rankwise.forecast.predictors.bands import LengthBands
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.queries.familiarity import Familiarity, with_unfamiliar
from rankwise.forecast.queries.served import Relevance, served_signals
from rankwise.forecast.signals.agreement import agreement_signals, agreement_with_scores
from rankwise.forecast.stage import Described, Describer, Subject
from rankwise.forecast.target import TargetMeasures
from rankwise.pipeline.candidates import Candidates, Serves
from rankwise.pipeline.listed import ListedCandidates, RunStage
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions
from rankwise.text.features import SOURCES

_ALTERED = "The forecast is for the model's own order, before any rule or strength."


@dataclass(frozen=True, eq=False)
class QuerySubject(Subject, kind="forecast-query-subject"):
    """Describes a query by all its candidates, in the order of their scores.

    Attributes:
        measures: What is forecast.
        features: Those of the documents that it reads, if it reads any.
        bands: For a list that is not the usual one, by its length.
        relevance: Says how much such a list has lost. Without it, only its length does.
        familiar: Tells input like training's from any other.
    """

    suits: ClassVar[tuple[Serves, ...]] = "documents", "runs"

    measures: TargetMeasures
    features: Features | None
    bands: LengthBands | None = None
    relevance: Relevance | None = None
    familiar: list[Familiarity] = field(default_factory=list)

    def pipeline_for_runs(self) -> Pipeline[RunStage]:
        """Return the pipeline that stands in for another system."""
        return Pipeline(RunStage(self.features), self.depth)

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        return self.describe

    def describe(self, response: Response, beside: Sequence[Run]) -> RankedLists:
        listed = self._read(response)
        run, documents = listed.run, listed.documents
        if self.depth and len(run) >= FEWEST_QUERIES and listed.longest < self.depth / 2:
            warn(
                f"These lists have at most {listed.longest:,} items, and those in training had up "
                f"to {self.depth:,}. If the run was cut short, its forecasts and intervals will be "
                "off."
            )
        lists = RankedLists.of(run.offsets, run.score).with_more(agreement_signals(run, beside))
        if documents is None or listed.rows is None or self.features is None:
            return lists
        return lists.with_features(documents.with_features(self.features), listed.rows)

    def entries(self, response: Response) -> Run:
        return self._read(response).run

    def forecasts(
        self, usual: Predictor, sent: Described, pipeline: Pipeline[Any], options: ForecastOptions
    ) -> Forecasts:
        found = usual.forecasts(sent.lists, options)
        if len(sent.lists) and not self._is_usual(sent.response, pipeline):
            found = self._as_served(found, sent.response, pipeline, options)
        return with_unfamiliar(found, self.familiar, usual, options.below)

    def usual_lists(self, pipeline: Pipeline[Any], candidates: Candidates) -> Run:
        """Return the lists that the predictors for the usual list learned about."""
        return pipeline.lists(candidates, self.depth or pipeline.n or candidates.longest, None, 1)

    def _read(self, response: Response) -> ListedCandidates:
        """Signals change with length, so a run is cut to the longest list in training."""
        listed = cast(ListedCandidates, response.candidates)
        return listed if self.depth is None else listed.cut(self.depth)

    def _is_usual(self, response: Response, pipeline: Pipeline[Any]) -> bool:
        if response.ruled or response.strength is not None:
            return False
        if pipeline.reranker is not None:
            return response.n == pipeline.n
        longest = min(response.candidates.longest, self.depth or np.inf)
        return response.n >= max(min(m.cutoff or longest, longest) for m in self.measures.parsed)

    def _as_served(
        self, whole: Forecasts, sent: Response, pipeline: Pipeline[Any], options: ForecastOptions
    ) -> Forecasts:
        served, candidates = sent.run, sent.candidates
        is_altered = sent.ruled or sent.strength is not None
        if self.bands is None:
            cut = f"The forecast is for the whole list, and not for its first {sent.n} alone."
            marks = (is_altered | (whole.lists.lengths > sent.n)).tolist()
            return whole.remarking(marks, _ALTERED if is_altered else cut)
        if is_altered and self.relevance is None:
            whole = whole.remarking([True] * len(served), _ALTERED)
        runs = candidates.best(candidates.longest), self.usual_lists(pipeline, candidates), served
        lists, changed = served_signals(self.relevance, self.measures, *runs, whole.forecast)
        if not changed.any():
            return whole
        return whole.mixed_with(self.bands.forecasts(lists, served.lengths, options), changed)

    def verify(self) -> None:
        require(self.depth is None or self.depth > 0, "the lists have no length")


@dataclass(frozen=True, eq=False)
class TextSubject(QuerySubject, kind="forecast-text-subject"):
    """For search from text. Adds how far each source of candidates agrees with the ranker."""

    suits = ("queries",)

    def describe(self, response: Response, beside: Sequence[Run]) -> RankedLists:
        lists = super().describe(response, beside)
        agreements = {}
        for name in SOURCES:
            if name in lists.feature_names:
                score = lists.values[lists.rows, lists.feature_names.index(name)]
                agreements[f"agreement with {name}"] = agreement_with_scores(lists.offsets, score)
        return lists.with_more(agreements)
