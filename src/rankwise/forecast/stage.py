"""The last stage of a pipeline, which forecasts the lists that it made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.stored import Stored
from rankwise.core.types import Positions
from rankwise.data.run import Run
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.agreement import require_comparable
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions

# Gives the signals of a response with no empty list, and of its agreement with some runs beside.
Describer: TypeAlias = Callable[[Response, Sequence[Run]], RankedLists]


class Described(NamedTuple):
    """The lists of a response that are not empty, their positions in it, and their signals."""

    response: Response
    rows: Positions
    lists: RankedLists


@dataclass(frozen=True, eq=False)
class Subject(Stored):
    """Describes one kind of list, and forecasts those that are not the usual one.

    The *usual list* is the one that a pipeline gives where a request asks for nothing else.

    Attributes:
        depth: Its length, where that is not the pipeline's own.
    """

    suits: ClassVar[tuple[Serves, ...]]

    depth: int | None

    @property
    def return_skill(self) -> dict[str, Any]:
        """How its chance of coming back fared, if it gives one."""
        return {}

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        """Prepare to describe this pipeline's lists, so that no request has to."""
        raise NotImplementedError

    def entries(self, response: Response) -> Run:
        """Return the entries that the describer reads of a response."""
        raise NotImplementedError

    def forecasts(
        self, usual: Predictor, sent: Described, pipeline: Pipeline[Any], options: ForecastOptions
    ) -> Forecasts:
        """Forecast the very lists that the pipeline sent, given the predictor for its usual one."""
        raise NotImplementedError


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
        sent = self.described(response, options.beside)
        predictor = self.predictor_for(sent.lists)
        found = self.subject.forecasts(predictor, sent, self.pipeline, options)
        return replace(found, rows=sent.rows, caveat=predictor.caveat)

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
