"""Forecasting a recommender's lists once they are ranked, whatever their length and strength."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.core.stored import require
from rankwise.core.types import Mask
from rankwise.data.run import Run
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.bands import LengthBands
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.predictors.returns import ReturnModel
from rankwise.forecast.signals.agreement import agreement_signals
from rankwise.forecast.signals.histories import UserSignals
from rankwise.forecast.subjects.base import Describer, Subject
from rankwise.forecast.tables import return_line
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training.users import described
from rankwise.forecast.training.variants import with_strength_signal
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions

_RULES = "Rules shaped this list, and the forecaster learned from lists without any."
_NO_HISTORY = "This user has no history, and the forecaster learned from users who had one."
_LENGTH = "The forecaster learned from lists of another length."
_STRENGTH = "The forecaster has not seen lists at this diversity strength."


@dataclass(frozen=True, eq=False)
class UserSubject(Subject, kind="forecast-user-predictors"):
    """What a recommender's forecaster holds beside its predictor for the usual list.

    Attributes:
        depth: The usual list's length.
        bands: For shorter lists, and for any length at another strength.
        strengths: The model's own diversity strength and the highest that was learned, or nothing.
        returns: For a horizon, the chance of coming back.
    """

    suits = ("users",)

    depth: int
    bands: LengthBands | None
    strengths: list[float]
    returns: ReturnModel | None

    @property
    def notes(self) -> list[str]:
        return [return_line(self.returns.skill)] if self.returns and self.returns.skill else []

    @property
    def summary(self) -> dict[str, Any]:
        skill = self.returns and self.returns.skill
        return {"chance of return": skill} if skill else {}

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        signals = UserSignals.of(pipeline.stage)

        def describe(response: Response, beside: Sequence[Run]) -> RankedLists:
            run, histories = response.run.top(self.depth), response.candidates.histories
            assert histories is not None
            return described(signals, run, histories, agreement_signals(run, beside))

        return describe

    def forecasts(
        self,
        usual: Predictor,
        lists: RankedLists,
        response: Response,
        measures: TargetMeasures,
        options: ForecastOptions,
    ) -> Forecasts:
        """Forecast each list with the predictor for its length and strength."""
        histories, strength = response.candidates.histories, response.strength
        assert histories is not None
        level, below = options.level, options.below
        remarks = self._remarks(lists, histories.cold, strength, response.ruled)
        own = self.strengths[0] if self.strengths else 0.0
        strength = own if strength is None or not self.strengths else strength
        chosen = [self._predictor(usual, n, strength == own) for n in lists.lengths.tolist()]
        distinct = list(dict.fromkeys(chosen)) or [usual]
        read = lists if distinct == [usual] else with_strength_signal(lists, strength)
        if len(distinct) == 1:
            found = distinct[0].forecasts(read, level, below)
        else:
            rows = [np.flatnonzero([each is part for each in chosen]) for part in distinct]
            pairs = zip(distinct, rows, strict=True)
            parts = [part.forecasts(read.take(own), level, below) for part, own in pairs]
            found = Forecasts.interleaved(lists, parts, rows)
        returns = None if self.returns is None else self.returns.chances(lists)
        return replace(found, lists=lists, chance_of_return=returns, remarks=remarks)

    def _remarks(
        self, lists: RankedLists, cold: Mask, strength: float | None, ruled: bool
    ) -> list[str]:
        """Say for each list what takes it outside those that the forecaster has seen."""
        shared = [_RULES] if ruled else []
        if strength is not None and not (self.strengths and strength <= self.strengths[1]):
            shared.append(_STRENGTH)
        return [
            " ".join([*shared, *[_NO_HISTORY] * is_cold, *[_LENGTH] * self._is_unseen(length)])
            for is_cold, length in zip(cold.tolist(), lists.lengths.tolist(), strict=True)
        ]

    def _predictor(self, usual: Predictor, length: int, own_strength: bool) -> Predictor:
        if self.bands is None or (own_strength and length >= self.depth):
            return usual
        return self.bands.predictor_for(length)

    def _is_unseen(self, length: int) -> bool:
        return self.bands is None and length < self.depth

    def verify(self) -> None:
        require(type(self.depth) is int and self.depth > 0, "the lists have no length")
        require(isinstance(self.bands, LengthBands | None), "the bands of lengths are wrong")
        require(isinstance(self.returns, ReturnModel | None), "the chance of return is wrong")
        require(len(self.strengths) in (0, 2), "the strengths are wrong")
