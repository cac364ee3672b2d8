"""A fitted method, with its intervals, its measured skill and the signals behind it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import warn
from rankwise.core.stored import Stored, require
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Doubles
from rankwise.forecast import skill
from rankwise.forecast.calibration import Calibration, calibrate
from rankwise.forecast.lists import Examples, Lists, folds_of
from rankwise.forecast.methods.base import Method
from rankwise.forecast.reasons import Reasons
from rankwise.forecast.scale import Scale
from rankwise.forecast.signals import PREDICTORS

SKILL_LEVEL = 0.9

_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Predictor(Stored, kind="forecast-predictor"):
    """`calibrations` and `skills` have one entry for each measure."""

    method: Method
    measures: list[str]
    scale: Scale
    calibrations: list[Calibration]
    reasons: Reasons
    skills: list[dict[str, Any]]

    @staticmethod
    def of(method: Method, examples: Examples, held_out: Doubles) -> "Predictor":
        """Complete a method from the forecasts that its `fit_checked` returned."""
        known = ~np.isnan(held_out[:, 0])
        checked, forecast = examples.take(known), held_out[known]
        scale = Scale.of(checked.lists.signals)
        signals, fold = scale.apply(checked.lists.signals), folds_of(checked.group, 5, method.seed)
        calibrations, skills = [], []
        with serial_blas():
            for said, truth in zip(forecast.T, checked.target.T, strict=True):
                calibration, low, high = calibrate(said, signals, truth, fold, SKILL_LEVEL)
                calibrations.append(calibration)
                skills.append(_skill(said, truth, low, high, checked))
            reasons = Reasons.fit(checked.lists, forecast)
        return Predictor(method, examples.aim.measures, scale, calibrations, reasons, skills)

    def skill_table(self) -> pl.DataFrame:
        rows = [{"measure": m} | row for m, row in zip(self.measures, self.skills, strict=True)]
        return pl.DataFrame(rows).cast({pl.Null: pl.Float64})

    def skill_lines(self) -> list[str]:
        def shown(value: float | None) -> str:
            return "undefined" if value is None else f"{value:.3f}"

        return [
            f"Forecasts of {measure}, cross-validated on {row['queries']:,} queries: "
            f"R² {shown(row['r2'])}, Kendall's τ {shown(row['kendall'])}, "
            f"{SKILL_LEVEL:.0%} interval coverage {row['coverage']:.1%}, width {row['width']:.2f}."
            for measure, row in zip(self.measures, self.skills, strict=True)
        ]

    @property
    def caveat(self) -> str:
        weak = [
            m for m, row in zip(self.measures, self.skills, strict=True) if not row["beats_mean"]
        ]
        if not weak:
            return ""
        return (
            f"The forecaster does not beat the mean for {', '.join(weak)}: on held-out queries its "
            "error was not clearly lower. Do not act on the differences between these forecasts."
        )

    def warn_if_unskilled(self) -> None:
        if self.caveat:
            warn(self.caveat)

    def table(
        self, lists: Lists, level: float, below: float | None = None, worst: float | None = None
    ) -> pl.DataFrame:
        """Return a row for each list and measure, or for each measure's worst lists."""
        numbers = self.numbers(lists, level, below)
        count = len(self.measures)
        row, measure = np.divmod(np.arange(len(lists) * count), count)
        more: dict[str, pl.Series] = {}
        if worst is not None:
            risk = -numbers["forecast"] if below is None else numbers["chance_below"]
            kept = math.ceil(round(worst * len(lists), 9))
            chosen = np.argsort(-risk, axis=0, kind="stable")[:kept].T
            row, measure = chosen.ravel(), np.repeat(np.arange(count), kept)
            texts = [self.reasons.behind(lists.take(rows), at) for at, rows in enumerate(chosen)]
            more["signals"] = pl.Series([text for part in texts for text in part], dtype=pl.String)
        keys = {
            "query": lists.queries.gather(row),
            "measure": pl.Series(self.measures).gather(measure),
        }
        return pl.DataFrame(keys | {k: v[row, measure] for k, v in numbers.items()} | more)

    def numbers(self, lists: Lists, level: float, below: float | None) -> dict[str, Doubles]:
        """Return the numeric columns, each as [lists, measures]."""
        forecast = self.method.predict(lists) if len(lists) else np.zeros((0, len(self.measures)))
        low, high, chance = (np.empty_like(forecast) for _ in range(3))
        signals = self.scale.apply(lists.signals)
        with serial_blas():
            for start, stop in even_spans(len(lists), _BLOCK):
                for measure, calibration in enumerate(self.calibrations):
                    at = slice(start, stop), measure
                    chances = calibration.outcomes.chances(forecast[at], signals[start:stop])
                    low[at], high[at] = calibration.interval(forecast[at], chances, level)
                    if below is not None:
                        chance[at] = calibration.chance_below(chances, below)
        columns = {"forecast": forecast, "low": low, "high": high}
        return columns if below is None else columns | {"chance_below": chance}

    def verify(self) -> None:
        kinds = zip((self.method, self.scale, self.reasons), (Method, Scale, Reasons), strict=True)
        whole = all(isinstance(*pair) for pair in kinds) and self.method.is_fitted
        whole = whole and all(isinstance(part, Calibration) for part in self.calibrations)
        require(whole, "a part of the forecaster is missing")
        counts = {len(self.calibrations), len(self.skills), self.reasons.weights.shape[1]}
        counts.add(self.method.outputs)
        require(counts == {len(self.measures)}, "the forecaster's parts differ in their measures")
        widths = {len(part.outcomes.weights) - 2 for part in self.calibrations}
        require(widths == {len(self.scale)}, "the intervals do not fit the signals")
        require(all("beats_mean" in row for row in self.skills), "the skill is missing")


def _skill(
    forecast: Doubles, truth: Doubles, low: Doubles, high: Doubles, checked: Examples
) -> dict[str, Any]:
    rivals = zip(PREDICTORS, checked.lists.signals.T, strict=False)
    numbers = {
        "mean": float(truth.mean()),
        "r2": skill.r2(forecast, truth),
        "kendall": skill.kendall(forecast, truth),
        "coverage": float(np.mean((low <= truth) & (truth <= high))),
        "width": float(np.mean(high - low)),
    } | {name: skill.kendall(signal, truth) for name, signal in rivals}
    return (
        {"queries": len(np.unique(checked.group))}
        | {name: None if math.isnan(value) else value for name, value in numbers.items()}
        | {"beats_mean": skill.beats_mean(forecast, truth, checked.group)}
    )
