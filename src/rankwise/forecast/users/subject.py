"""Forecasting a recommender's lists once they are ranked, whatever their length and strength."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.stored import require
from rankwise.core.types import Array, Mask
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.run import PINNED, Run
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.bands import LengthBands
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.agreement import agreement_signals
from rankwise.forecast.stage import Described, Describer, Subject
from rankwise.forecast.users.returns import ReturnModel
from rankwise.forecast.users.signals import UserSignals
from rankwise.pipeline.candidates import in_blocks
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import ForecastOptions
from rankwise.rules import Rules

STRENGTH = "root of the diversity strength"

# Within this part of the slider, by the root of the strength, a list is still much the usual one.
_NEAR = 0.25

# Removing a random fifth left forecasts about 0.02 too high, on MovieLens and on an anime log.
_MOST_DEMAND_FILTERED = 0.1
# On the same two, caps and distances that took less of a list than this added under 0.01.
_MOST_LOST = 0.125

_RULES = (
    "Rules shaped much of this list, and the forecaster learned from lists without any, so the "
    "forecast is likely to be too high."
)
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
    def return_skill(self) -> dict[str, Any]:
        return {} if self.returns is None else self.returns.skill

    def describer(self, pipeline: Pipeline[Any]) -> Describer:
        signals = UserSignals.of(pipeline.stage)

        def describe(response: Response, beside: Sequence[Run]) -> RankedLists:
            run, histories = self.entries(response), response.candidates.histories
            assert histories is not None
            return signals.describe(run, histories).with_more(agreement_signals(run, beside))

        return describe

    def entries(self, response: Response) -> Run:
        """A pinned item's score says nothing of the model's list, and would skew its spread."""
        run = response.run.top(self.depth)
        if run.placed_by is None or not (pinned := _pinned(run)).any():
            return run
        row = row_of_each(run.offsets)
        others = np.bincount(row, ~pinned).clip(1)
        mean = np.bincount(row, np.where(pinned, 0, run.own_score)) / others
        return replace(run, model_score=np.where(pinned, mean[row], run.own_score))

    def forecasts(
        self, usual: Predictor, sent: Described, pipeline: Pipeline[Any], options: ForecastOptions
    ) -> Forecasts:
        """Forecast each list with the predictor for its length and strength."""
        lists, response = sent.lists, sent.response
        own = self.strengths[0] if self.strengths else 0.0
        strength = own if response.strength is None or not self.strengths else response.strength
        from_band = np.where(lists.lengths < self.depth, 1.0, self._how_far(strength))
        if self.bands is None or not from_band.any():
            found = usual.forecasts(lists, options)
        else:
            read = with_strength_signal(lists, strength)
            found = self.bands.forecasts(read, lists.lengths, options)
            if from_band.min() < 1:
                found = usual.forecasts(lists, options).mixed_with(found, from_band[:, None])
        returns = None if self.returns is None else self.returns.chances(lists)
        remarks = self._remarks(lists, response, pipeline)
        return replace(found, lists=lists, chance_of_return=returns, remarks=remarks)

    def _how_far(self, strength: float) -> float:
        """Return from 0 to 1 how far off its own a strength is, so that no forecast jumps."""
        if not self.strengths:
            return 0.0
        own, most = map(math.sqrt, self.strengths)
        return min(abs(math.sqrt(strength) - own) / (_NEAR * most), 1.0)

    def _remarks(
        self, lists: RankedLists, response: Response, pipeline: Pipeline[Any]
    ) -> list[str]:
        """Say for each list what takes it outside those that the forecaster has seen."""
        histories, strength = response.candidates.histories, response.strength
        assert histories is not None
        is_known = strength is None or (self.strengths and strength <= self.strengths[1])
        shared = [] if is_known else [_STRENGTH]
        is_short = (lists.lengths < self.depth) & (self.bands is None)
        marks = _shaped_by_rules(response, pipeline), histories.cold, is_short
        return [
            " ".join([*[_RULES] * is_ruled, *shared, *[_NO_HISTORY] * is_cold, *[_LENGTH] * short])
            for is_ruled, is_cold, short in zip(*(own.tolist() for own in marks), strict=True)
        ]

    def verify(self) -> None:
        require(type(self.depth) is int and self.depth > 0, "the lists have no length")
        require(len(self.strengths) in (0, 2), "the strengths are wrong")


def _shaped_by_rules(response: Response, pipeline: Pipeline[Any]) -> Mask:
    """Mark the lists that hold a pin, or from which rules took much, by discounted places."""
    run, rules = response.run, response.rules
    if rules is None or not len(run):
        return np.full(len(run), response.ruled)
    if rules.keep_seen or rules.values is not None:
        return np.ones(len(run), np.bool_)
    if _are_mild(rules, pipeline.stage.histories.popularity):
        return np.zeros(len(run), np.bool_)
    varied = pipeline.at_strength(response.strength)
    plain = Run.concat([varied.lists(some, response.n) for some in in_blocks(response.candidates)])
    row, own_row = row_of_each(plain.offsets), row_of_each(run.offsets)
    discount = 1 / np.log2(place_in_row(plain.offsets) + 2)
    is_lost = ~among(pair_keys(row, plain.item), pair_keys(own_row, run.item))
    excess = np.bincount(row, discount * (is_lost - _MOST_LOST), len(run))
    return np.asarray((excess > 0) | (np.bincount(own_row, _pinned(run)) > 0))


def _pinned(run: Run) -> Mask:
    marks = np.zeros(len(run.item), np.uint8) if run.placed_by is None else run.placed_by
    return (marks & PINNED) > 0


def _are_mild(rules: Rules, popularity: Array) -> bool:
    """Whether forecasts hold under these rules: boosts, and filters that remove little demand.

    An item's demand is its squared popularity, since it must be both listed and liked to count.
    """
    filters = rules.filters
    is_personal = filters.only is not None and filters.only.users is not None
    if is_personal or rules.pins is not None or rules.spacing is not None:
        return False
    removed = popularity[~filters.allowed[: len(popularity)]]
    return bool(removed @ removed <= _MOST_DEMAND_FILTERED * (popularity @ popularity))


def with_strength_signal(lists: RankedLists, strength: float) -> RankedLists:
    """Add the strength that made these lists. Most of its effect comes early, hence the root."""
    return lists.with_more({STRENGTH: np.full(len(lists), math.sqrt(strength))})
