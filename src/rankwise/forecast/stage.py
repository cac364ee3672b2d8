"""The last stage of a pipeline, which forecasts the lists that it made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.types import Positions
from rankwise.data.run import Run
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.agreement import require_comparable
from rankwise.forecast.subjects.base import Describer, Subject
from rankwise.forecast.tables import caveat_of
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions


class Described(NamedTuple):
    """The lists of a response that are not empty, their positions in it, and their signals."""

    response: Response
    rows: Positions
    lists: RankedLists


@dataclass(frozen=True, eq=False)
class ForecastStage:
    """Forecasts the lists of one pipeline, on arrays alone.

    Attributes:
        pipeline: What makes the lists.
        subject: What is particular to their kind.
        predictors: For the usual list. The first reads the most, and the others do with less.
        runs_beside: How many other systems' runs training had.
    """

    pipeline: Pipeline[Any]
    subject: Subject
    predictors: list[Predictor]
    runs_beside: int

    def forecast(self, response: Response, options: ForecastOptions) -> Forecasts:
        filled, rows, lists = self.described(response, options.beside)
        predictor = self.predictor_for(lists)
        found = self.subject.forecasts(predictor, lists, filled, self.pipeline, options)
        return replace(found, rows=rows, caveat=caveat_of(predictor))

    def described(self, response: Response, beside: Sequence[Run] = ()) -> Described:
        """Work out the signals of each list that is not empty."""
        if beside and len(beside) != self.runs_beside:
            raise SettingError(
                f"This forecaster was trained with {self.runs_beside} run(s) beside, and is given "
                f"{len(beside)}. Give the same systems' runs as in training, or none."
            )
        require_comparable(response.run, beside)
        rows = np.flatnonzero(response.run.lengths)
        filled = response.take(rows)
        return Described(filled, rows, self._describer(filled, beside))

    def predictor_for(self, lists: RankedLists) -> Predictor:
        """Return the predictor that makes the most of what these lists come with."""
        for predictor in self.predictors:
            if predictor.can_read(lists):
                return predictor
        raise InputError("These lists lack signals that the forecaster was trained on.")

    @cached_property
    def _describer(self) -> Describer:
        return self.subject.describer(self.pipeline)
