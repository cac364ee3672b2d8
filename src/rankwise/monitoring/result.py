"""What `monitor` found."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.types import Doubles
from rankwise.data.tables.table import counted
from rankwise.forecast import Forecaster
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import require_enough
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.monitoring.accuracy import BIAS, COVERAGE, KENDALL, QUALITY, R2, SkillCheck
from rankwise.monitoring.drift import Shift, median
from rankwise.monitoring.verdicts import BROKEN, HOLDS, TOO_LITTLE, Verdict, worst

_TOO_EARLY = "The truth ends well before the forecasts' horizon does. Give all of its events."
_SCHEMA = {
    "check": pl.String,
    "name": pl.String,
    "training": pl.Float64,
    "today": pl.Float64,
    "shift": pl.Float64,
    "verdict": pl.String,
}

_NAMED = 5
_RETRAIN = "Train again on recent data, and do not act on these forecasts until then."
_ALARMS = [
    (
        [QUALITY],
        "the lists themselves are worse than in training",
        "Check the inputs and that the truth is complete, then train the model on recent data.",
    ),
    ([R2, KENDALL], "the forecasts have lost skill", _RETRAIN),
    ([BIAS], "the forecasts are too high or too low", _RETRAIN),
    ([COVERAGE], "the intervals miss too often", "Set them anew with --recalibrate."),
]


@dataclass(frozen=True, eq=False)
class JudgedForecasts:
    """Today's lists that have a truth: who forecast them, as what, and what they scored.

    `is_whole` is false if the truth ends well before the horizon that the forecasts are for.
    """

    predictor: Predictor
    forecasts: Forecasts
    truth: Doubles
    is_whole: bool


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring:
    """The checks of one day's lists.

    Attributes:
        forecaster: The model that was checked.
        lists: How many of today's lists it was checked on.
        shifts: How far each observation is from training's, largest first, if that was checked.
        unchecked: The observations that only training has.
        skills: The real figures beside the printed, or nothing without a truth.
        judged: The lists behind `skills`.
    """

    forecaster: Forecaster
    lists: int
    shifts: list[Shift]
    unchecked: list[str]
    skills: list[SkillCheck]
    judged: JudgedForecasts | None

    @property
    def moved(self) -> list[str]:
        """The names of what has moved from training, the furthest first."""
        return [shift.name for shift in self.shifts if shift.verdict == BROKEN]

    @property
    def verdict(self) -> Verdict:
        """What the checks that were made say together: holds, broken, or too little to tell."""
        return worst([*(s.verdict for s in self.shifts), *(c.verdict for c in self.skills)])

    @property
    def alarm(self) -> bool:
        """Whether anything is broken."""
        return self.verdict == BROKEN

    def findings(self) -> list[str]:
        """Return what was found and what was not checked, in sentences."""
        lines = [self._on_drift()]
        if self.shifts and self.unchecked:
            lines.append(f"Not checked, since today's data lacks them: {_some(self.unchecked)}.")
        return lines + self._on_skill()

    def to_frame(self, calm: int | None = None) -> pl.DataFrame:
        """Return the columns check, name, training, today, shift, alarm and verdict.

        A `skill` row has the printed and the real figure, and a `drift` row the two medians.

        Args:
            calm: The most drift rows with no alarm to keep. All, by default.
        """
        shown = self.shifts if calm is None else self.shifts[: len(self.moved) + calm]
        skills = [
            ("skill", f"{s.measure}: {s.figure}", s.printed, s.real, None, s.verdict)
            for s in self.skills
        ]
        drifts = [
            ("drift", s.name, median(s.usual[0]), median(s.today), s.size, s.verdict) for s in shown
        ]
        frame = pl.DataFrame([*skills, *drifts], _SCHEMA, orient="row").fill_nan(None)
        alarm = pl.col("verdict").eq_missing(BROKEN).alias("alarm")
        return frame.select(pl.exclude("verdict"), alarm, "verdict")

    def recalibrated(self) -> Forecaster:
        """Return a copy of the forecaster whose intervals and skill come from today's truth.

        Its lists and forecasts stay as they were, and so does what counts as usual.
        """
        if self.judged is None:
            raise SettingError("Setting the intervals anew needs the truth. Give it too.")
        if not self.judged.is_whole:
            raise InputError(f"Cannot set the intervals anew yet. {_TOO_EARLY}")
        used, forecasts, truth = self.judged.predictor, self.judged.forecasts, self.judged.truth
        require_enough(len(truth), "judged lists")
        said, real = used.in_unit(forecasts.forecast), used.in_unit(truth)
        fresh = used.calibrated(forecasts.lists, said, real, np.arange(len(truth)))
        anew = copy.copy(self.forecaster)
        anew.predictors_ = [fresh if each is used else each for each in anew.predictors_]
        return anew

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def _on_drift(self) -> str:
        if not self.shifts:
            return (
                "Drift was not checked. That needs today's data, and a record of training's lists."
            )
        lists, limit = f"{self.lists:,} lists", self.shifts[0].limit
        if self.moved:
            return (
                f"Alarm: these {lists} differ from training's in {_some(self.moved)}. Check where "
                "those come from. If the change is real, train again on recent data."
            )
        if self.shifts[0].verdict == HOLDS:
            return f"These {lists} look like training's. A shift under {limit:.2f} would not show."
        return (
            f"Too little to tell about drift: with these {lists} and training's, only a shift "
            f"above {limit:.2f} would show. Check more lists at once."
        )

    def _on_skill(self) -> list[str]:
        """Each alarm ends with what to do."""
        if self.judged is None:
            return ["The forecasts themselves were not checked. That needs --truth."]
        if not self.judged.is_whole:
            return [f"Too little to tell. {_TOO_EARLY}"]
        verdict = worst(check.verdict for check in self.skills)
        lists = counted(len(self.judged.truth), "judged list")
        if verdict == HOLDS:
            return [
                f"The forecasts hold on {lists}, and the lists are about as good as in training."
            ]
        found = [check for check in self.skills if check.verdict == verdict]
        if verdict == TOO_LITTLE:
            return [
                f"Too little to tell: {lists} cannot rule out a fault in {_figures(found)}. "
                "Judge more lists, and check again."
            ]
        return [
            f"Alarm: on {lists}, {what}: {_figures(own)}. {remedy}"
            for figures, what, remedy in _ALARMS
            if (own := [check for check in found if check.figure in figures])
        ]


def _figures(checks: Sequence[SkillCheck]) -> str:
    def shown(value: float | None) -> str:
        return "none" if value is None or math.isnan(value) else f"{value:.3f}".replace("-", "−")

    return _some(
        [f"{c.measure}'s {c.figure} ({shown(c.real)}, from {shown(c.printed)})" for c in checks]
    )


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return "; ".join(names[:_NAMED]) + (f"; and {more} more" if more > 0 else "")
