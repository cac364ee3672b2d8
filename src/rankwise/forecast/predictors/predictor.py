"""A fitted method, with its intervals, its measured skill and the signals behind it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Array, Codes, Doubles, Singles
from rankwise.forecast import skill
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod
from rankwise.forecast.predictors.calibration import Calibration, calibrate
from rankwise.forecast.predictors.floors import Threshold, threshold_for
from rankwise.forecast.predictors.reasons import Reasons
from rankwise.forecast.predictors.routing import routing_skill
from rankwise.forecast.signals.agreement import AGREEMENT
from rankwise.forecast.signals.scale import Scale
from rankwise.forecast.signals.scores import simple_signals
from rankwise.pipeline.request import ForecastOptions
from rankwise.tasks import JudgedQueries

SKILL_LEVEL = 0.9

_BLOCK = 8192
_CHECKED_WINDOWS = 2
_NO_SKILL = (
    "The forecaster does not beat the mean for {}: on held-out queries its error was not clearly "
    "lower. Do not act on the differences between these forecasts."
)
_NO_ROUTING = (
    "Routing by forecast does not beat routing at random for {}: on held-out queries it was not "
    "clearly ahead. Do not route by these forecasts. Use one system for all."
)


@dataclass(frozen=True, eq=False)
class Predictor(Stored, kind="forecast-predictor"):
    """Turns lists into forecasts and intervals.

    Attributes:
        method: Gives the forecasts.
        measures: What it forecasts.
        signals: The names of the signals that it reads, in order.
        scale: Their scale, for the intervals.
        calibrations, skills: One for each measure.
        reasons: Names the signals behind a forecast.
        gain: Whether it forecasts a gain, from −1 to 1, in place of the measure itself.
        held_out: [forecast and truth, lists, measures], by falling forecast, if they were kept.
    """

    method: ForecastMethod
    measures: list[str]
    signals: list[str]
    scale: Scale
    calibrations: list[Calibration]
    reasons: Reasons
    skills: list[dict[str, Any]]
    gain: bool
    held_out: Singles | None = None

    @staticmethod
    def fit(method: ForecastMethod, examples: JudgedLists) -> "Predictor":
        """Fit the method, and set its intervals and skill on lists that it was not fitted on."""
        return Predictor.of(method, *fit_and_check(method, examples))

    @staticmethod
    def of(method: ForecastMethod, checked: JudgedLists, forecast: Doubles) -> "Predictor":
        """Complete a fitted method from what `fit_and_check` returned."""
        lists, target = checked.lists, checked.measures
        with serial_blas():
            reasons = Reasons.fit(lists, forecast)
        scale, names = Scale.of(lists.signals), lists.signal_names
        bare = Predictor(method, target.measures, names, scale, [], reasons, [], target.gain)
        return bare.calibrated(lists, forecast, checked.target, checked.group)

    def calibrated(
        self, lists: RankedLists, forecast: Doubles, target: Doubles, group: Array
    ) -> "Predictor":
        """Return a copy whose intervals and skill come from these held-out forecasts.

        Args:
            lists: The lists that were forecast.
            forecast, target: [lists, measures], from 0 to 1.
            group: Each list's query or user.
        """
        lists = lists.with_signals(self.signals)
        signals = self.scale.apply(lists.signals)
        fold = JudgedQueries(5, self.method.seed).fold_of_each(group)
        calibrations, skills = [], []
        with serial_blas():
            for said, truth in zip(forecast.T, target.T, strict=True):
                calibration, *ends = calibrate(said, signals, truth, fold, SKILL_LEVEL)
                calibrations.append(calibration)
                said, truth, low, high = (self.stated(part) for part in (said, truth, *ends))
                routing = routing_skill(said, truth, self.method.seed) if self.gain else {}
                skills.append(_skill(lists, said, truth, low, high, group) | routing)
        order = np.argsort(-forecast, axis=0, kind="stable")
        pairs = [np.take_along_axis(self.stated(part), order, 0) for part in (forecast, target)]
        held_out = np.array(pairs, np.float32)
        return replace(self, calibrations=calibrations, skills=skills, held_out=held_out)

    def thresholds(self, floor: float, level: float) -> list[Threshold]:
        """Return for each measure the least forecast at which to answer. See `threshold_for`."""
        if self.held_out is None:
            raise SettingError(
                "This model is from a release that kept no held-out forecasts, which a floor "
                "needs. Train it again."
            )
        pairs = self.held_out.transpose(2, 0, 1)
        return [threshold_for(said, real, floor, level) for said, real in pairs]

    @cached_property
    def caveat(self) -> str:
        """The warning for a forecaster with no skill, or ""."""
        test = "beats_random" if self.gain else "beats_mean"
        pairs = zip(self.measures, self.skills, strict=True)
        weak = ", ".join(measure for measure, row in pairs if not row[test])
        return weak and (_NO_ROUTING if self.gain else _NO_SKILL).format(weak)

    @property
    def reads_features(self) -> bool:
        return len(self.reasons.names) > len(self.signals)

    def can_read(self, lists: RankedLists) -> bool:
        """Whether the lists come with features, and with runs beside, just as in training."""
        features = bool(lists.feature_names) == self.reads_features
        return features and (AGREEMENT in self.signals) == (AGREEMENT in lists.signal_names)

    def forecasts(
        self, lists: RankedLists, options: ForecastOptions, said: Doubles | None = None
    ) -> Forecasts:
        """Forecast lists that it can read, unless the method has `said` so already, from 0 to 1."""
        own, level = lists.with_signals(self.signals), options.level
        forecast, low, high, chance = np.empty((4, len(lists), len(self.measures)))
        bar = None if options.below is None else float(self.in_unit(np.array(options.below)))
        with serial_blas():
            for start, stop in even_spans(len(lists), _BLOCK):
                some, rows = own.span(start, stop), slice(start, stop)
                forecast[rows] = self.method.predict(some) if said is None else said[rows]
                signals = self.scale.apply(some.signals)
                for measure, calibration in enumerate(self.calibrations):
                    at = rows, measure
                    chances = calibration.outcomes.chances(forecast[at], signals)
                    low[at], high[at] = calibration.interval(forecast[at], chances, level)
                    if bar is not None:
                        chance[at] = calibration.chance_below(chances, bar)
        forecast, low, high = map(self.stated, (forecast, low, high))
        below, held_back = None if bar is None else chance, None
        if options.floor is not None:
            least = [each.threshold for each in self.thresholds(options.floor, level)]
            held_back = forecast < least
        return Forecasts(lists, self.measures, forecast, low, high, below, held_back=held_back)

    def in_unit(self, stated: Doubles) -> Doubles:
        """Move values from the range that users see to the methods' 0 to 1."""
        return (stated + 1) / 2 if self.gain else stated

    def stated(self, unit: Doubles) -> Doubles:
        """Undo `in_unit`."""
        return 2 * unit - 1 if self.gain else unit

    def verify(self) -> None:
        require(self.method.is_fitted, "a part of the forecaster is missing")
        counts = {len(self.calibrations), len(self.skills), self.reasons.weights.shape[1]}
        counts.add(self.method.outputs)
        require(counts == {len(self.measures)}, "the forecaster's parts differ in their measures")
        widths = {len(part.outcomes.weights) - 2 for part in self.calibrations}
        widths.add(len(self.signals))
        require(widths == {len(self.scale)}, "the intervals do not fit the signals")
        if self.held_out is not None:
            require_finite("the held-out lists", self.held_out, np.float32, 2, None, *counts)
        needed = {"beats_mean", "signals"} | ({"routing", "beats_random"} if self.gain else set())
        require(all(needed <= row.keys() for row in self.skills), "the skill is missing")


def fit_and_check(
    method: ForecastMethod, examples: JudgedLists, window: Codes | None = None
) -> tuple[JudgedLists, Doubles]:
    """Fit the method. Return some lists, and their forecasts from copies that never saw them.

    Args:
        method: An unfitted method.
        examples: The judged lists.
        window: Each list's window, from 0 for the latest. The last two windows then check it,
            each forecast from those before. One alone can be a lucky one.
    """
    examples.measures.require_in_range(examples.target)
    if window is None:
        held_out = method.fit_checked(examples)
        known = ~np.isnan(held_out[:, 0])
        return examples.take(known), held_out[known]
    parts, forecasts = [], []
    for number in range(min(_CHECKED_WINDOWS, window.max())):
        parts.append(examples.take(window == number))
        copy = method.clone().fit(examples.take(window > number))
        forecasts.append(copy.predict(parts[-1].lists))
    method.fit(examples)
    return JudgedLists.concat(parts), np.concatenate(forecasts)


def _skill(
    lists: RankedLists, forecast: Doubles, truth: Doubles, low: Doubles, high: Doubles, group: Array
) -> dict[str, Any]:
    numbers = {
        "mean": float(truth.mean()),
        "r2": skill.r2(forecast, truth),
        "kendall": skill.kendall(forecast, truth),
        "coverage": skill.coverage(low, high, truth),
        "width": float(np.mean(high - low)),
    }
    return {
        "queries": len(np.unique(group)),
        **_without_nan(numbers),
        "beats_mean": skill.beats_mean(forecast, truth, group),
        "signals": _without_nan(simple_skills(lists, truth)),
    }


def simple_skills(lists: RankedLists, truth: Doubles) -> dict[str, float]:
    """Return Kendall's τ of each simple signal. A list that lacks one gets the median."""
    found = {}
    for label, name in simple_signals(lists.signal_names, lists.signals).items():
        signal = lists.signal(name)
        known = np.isfinite(signal)
        usual = np.median(signal[known]) if known.any() else 0
        found[label] = skill.kendall(np.where(known, signal, usual), truth)
    return found


def _without_nan(numbers: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in numbers.items()}
