"""Forecasting the lists of search queries, whether a ranker or another system made them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.stored import require
from rankwise.core.types import Doubles, Mask
from rankwise.data.run import Run
from rankwise.data.search.features import Features
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import FEWEST_QUERIES, RankedLists
from rankwise.forecast.methods.rescaled import DISCOUNTS, usual_signal
from rankwise.forecast.predictors.bands import LengthBands
from rankwise.forecast.predictors.familiarity import Familiarity, with_unfamiliar
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.agreement import agreement_signals
from rankwise.forecast.subjects.base import Describer, Subject
from rankwise.forecast.subjects.served import Relevance, places_read
from rankwise.forecast.target import TargetMeasures
from rankwise.pipeline.candidates import Candidates, Serves
from rankwise.pipeline.listed import ListedCandidates
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions

_ALTERED = "The forecast is for the model's own order, before any rule or strength."
_SAME = 1e-9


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

    @property
    def document_features(self) -> Features | None:
        return self.features

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        return self.describe

    def describe(self, response: Response, beside: Sequence[Run]) -> RankedLists:
        listed = self._read(response)
        run, documents = listed.run, listed.documents
        if self.depth is not None:
            _warn_if_cut_short(listed, self.depth)
        lists = RankedLists.of(run.offsets, run.score, agreement_signals(run, beside))
        if documents is None or listed.rows is None or self.features is None:
            return lists
        return lists.with_features(documents.with_features(self.features), listed.rows)

    def entries(self, response: Response) -> Run:
        return self._read(response).run

    def forecasts(
        self,
        usual: Predictor,
        lists: RankedLists,
        response: Response,
        pipeline: Pipeline[Any],
        options: ForecastOptions,
    ) -> Forecasts:
        found = usual.forecasts_as_asked(lists, options)
        if len(lists) and not self._is_usual(response, pipeline):
            found = self._as_served(found, response, pipeline, options)
        return with_unfamiliar(found, self.familiar, usual, options.below)

    def usual_lists(self, pipeline: Pipeline[Any], candidates: Candidates) -> Run:
        """Return the lists that the predictors for the usual list learned about."""
        return pipeline.lists(candidates, self.depth or pipeline.n or candidates.longest, None, 1)

    def served_signals(
        self, candidates: Run, usual: Run, served: Run, forecast: Doubles
    ) -> tuple[RankedLists, Mask]:
        """Describe served lists for `bands`, and mark where a measure tells them from the usual.

        Args:
            candidates, usual, served: Each query's candidates, and two lists of them.
            forecast: [lists, measures], for the usual lists.
        """
        texts = self.measures.measures
        read = places_read(usual.lengths, self.measures)
        filled = np.log(np.minimum(np.maximum(served.lengths, 1)[:, None] / read, 1))
        signals = dict(zip(map(usual_signal, texts), forecast.T, strict=True))
        signals |= {f"filled for {text}": own for text, own in zip(texts, filled.T, strict=True)}
        if self.relevance is None:
            return RankedLists.of_signals(signals), filled < 0
        left = self.relevance.left(candidates, usual, served, self.measures)
        moved = np.abs(np.array(list(left.values()))) > _SAME
        changed = moved.reshape(len(texts), len(DISCOUNTS), -1).any(axis=1).T
        return RankedLists.of_signals(signals | left), changed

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
        return all(
            response.n >= min(each.cutoff or longest, longest) for each in self.measures.parsed
        )

    def _as_served(
        self,
        whole: Forecasts,
        response: Response,
        pipeline: Pipeline[Any],
        options: ForecastOptions,
    ) -> Forecasts:
        served, candidates = response.run, response.candidates
        is_altered = response.ruled or response.strength is not None
        if self.bands is None:
            cut = f"The forecast is for the whole list, and not for its first {response.n} alone."
            marks = (is_altered | (whole.lists.lengths > response.n)).tolist()
            return whole.remarking(marks, _ALTERED if is_altered else cut)
        if is_altered and self.relevance is None:
            whole = whole.remarking([True] * len(served), _ALTERED)
        everything = candidates.best(candidates.longest)
        usual = self.usual_lists(pipeline, candidates)
        lists, changed = self.served_signals(everything, usual, served, whole.forecast)
        if not changed.any():
            return whole
        return whole.mixed_with(self.bands.forecasts(lists, served.lengths, options), changed)

    def verify(self) -> None:
        require(self.depth is None or self.depth > 0, "the lists have no length")
        require(isinstance(self.measures, TargetMeasures), "the measures are missing")
        require(isinstance(self.features, Features | None), "the features are not named")
        require(isinstance(self.bands, LengthBands | None), "the short lists are wrong")
        require(isinstance(self.relevance, Relevance | None), "the chances of relevance are wrong")
        require(all(isinstance(part, Familiarity) for part in self.familiar), "no usual input")


def _warn_if_cut_short(listed: ListedCandidates, depth: int) -> None:
    if len(listed.queries) >= FEWEST_QUERIES and listed.longest < depth / 2:
        warn(
            f"These lists have at most {listed.longest:,} items, and those in training had up to "
            f"{depth:,}. If the run was cut short, its forecasts and intervals will be off."
        )
