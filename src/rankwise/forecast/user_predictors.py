"""Forecasting a recommender's lists once they are ranked, whatever their length and strength."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.stored import Stored, require
from rankwise.core.types import Mask
from rankwise.forecast.bands import LengthBands
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictor import Predictor
from rankwise.forecast.returns import ReturnModel
from rankwise.forecast.sources.variants import with_strength_signal

_RULES = "Rules shaped this list, and the forecaster learned from lists without any."
_NO_HISTORY = "This user has no history, and the forecaster learned from users who had one."
_LENGTH = "The forecaster learned from lists of another length."
_STRENGTH = "The forecaster has not seen lists at this diversity strength."


@dataclass(frozen=True, eq=False)
class UserPredictors(Stored, kind="forecast-user-predictors"):
    """What a recommender's forecaster holds beside its predictor for the usual list.

    Attributes:
        depth: The usual list's length.
        bands: For shorter lists, and for any length at another strength.
        strengths: The model's own diversity strength and the highest that was learned, or nothing.
        returns: For a horizon, the chance of coming back.
    """

    depth: int
    bands: LengthBands | None
    strengths: list[float]
    returns: ReturnModel | None

    def forecasts(
        self,
        usual: Predictor,
        lists: RankedLists,
        cold: Mask,
        strength: float | None,
        ruled: bool,
        level: float,
        below: float | None,
    ) -> Forecasts:
        """Forecast each list with the predictor for its length and strength.

        Args:
            usual: The predictor for the usual list.
            lists: The lists.
            cold: Marks those whose users have no history.
            strength, ruled, level, below: As for `Forecaster.predict_ranked`.
        """
        remarks = self._remarks(lists, cold, strength, ruled)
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
