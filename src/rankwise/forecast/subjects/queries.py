"""Forecasting the lists of search queries, whether a ranker or another system made them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rankwise.core.errors import warn
from rankwise.core.stored import require
from rankwise.data.run import Run
from rankwise.data.search.features import Features
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import FEWEST_QUERIES, RankedLists
from rankwise.forecast.predictors.bands import LengthBands
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.agreement import agreement_signals
from rankwise.forecast.subjects.base import Describer, Subject
from rankwise.forecast.subjects.short_lists import cut_short
from rankwise.forecast.target import TargetMeasures
from rankwise.pipeline.listed import ListedCandidates
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions


@dataclass(frozen=True, eq=False)
class QuerySubject(Subject, kind="forecast-query-subject"):
    """Describes a query by all its candidates, in the order of their scores.

    Attributes:
        features: Those of the documents that it reads, if it reads any.
        bands: For lists that are sent with fewer documents than a measure reads.
    """

    suits = "documents", "runs"

    features: Features | None
    bands: LengthBands | None

    @property
    def document_features(self) -> Features | None:
        return self.features

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        return self.describe

    def describe(self, response: Response, beside: Sequence[Run]) -> RankedLists:
        listed = response.candidates
        assert isinstance(listed, ListedCandidates)
        if self.depth is not None:  # signals change with length
            _warn_if_cut_short(listed, self.depth)
            listed = listed.cut(self.depth)
        run, documents = listed.run, listed.documents
        lists = RankedLists.of(run.offsets, run.score, agreement_signals(run, beside))
        if documents is None or listed.rows is None or self.features is None:
            return lists
        return lists.with_features(documents.with_features(self.features), listed.rows)

    def forecasts(
        self,
        usual: Predictor,
        lists: RankedLists,
        response: Response,
        measures: TargetMeasures,
        options: ForecastOptions,
    ) -> Forecasts:
        whole, n = usual.forecasts(lists, options.level, options.below), response.n
        if response.ruled or response.strength is not None:
            remark = "The forecast is for the model's own order, before any rule or strength."
            whole = replace(whole, remarks=[remark] * len(lists))
        if self.bands is not None:
            return cut_short(whole, self.bands, measures, n, options.level, options.below)
        remark = f"The forecast is for the whole list, and not for its first {n} alone."
        return replace(whole, remarks=[remark * int(length > n) for length in lists.lengths])

    def verify(self) -> None:
        require(self.depth is None or self.depth > 0, "the lists have no length")
        require(isinstance(self.features, Features | None), "the features are not named")
        require(isinstance(self.bands, LengthBands | None), "the short lists are wrong")


def _warn_if_cut_short(listed: ListedCandidates, depth: int) -> None:
    if len(listed.queries) >= FEWEST_QUERIES and listed.longest < depth / 2:
        warn(
            f"These lists have at most {listed.longest:,} items, and those in training had up to "
            f"{depth:,}. If the run was cut short, its forecasts and intervals will be off."
        )
