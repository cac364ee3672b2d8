"""What `monitor` found."""

import copy
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.types import Doubles
from rankwise.forecast import Forecaster
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import require_enough
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.monitoring.accuracy import SkillCheck
from rankwise.monitoring.drift import Drift, Shift, median
from rankwise.monitoring.findings import on_drift, on_skill
from rankwise.monitoring.verdicts import BROKEN, Verdict, worst

_TOO_EARLY = "The truth ends well before the forecasts' horizon does. Give all of its events."
_SCHEMA = {
    "check": pl.String,
    "name": pl.String,
    "training": pl.Float64,
    "today": pl.Float64,
    "shift": pl.Float64,
    "verdict": pl.String,
}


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
        drift: How far today's lists are from training's, if that could be checked.
        skills: The real figures beside the printed, or nothing without a truth.
        judged: The lists behind `skills`.
    """

    forecaster: Forecaster
    drift: Drift | None
    skills: list[SkillCheck]
    judged: JudgedForecasts | None

    @property
    def shifts(self) -> list[Shift]:
        """How far each observation moved, largest first."""
        return [] if self.drift is None else self.drift.shifts

    @property
    def moved(self) -> list[str]:
        """The names of what has moved from training, the furthest first."""
        return [] if self.drift is None else self.drift.moved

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
        if self.judged is not None and not self.judged.is_whole:
            return [*on_drift(self.drift), f"Too little to tell. {_TOO_EARLY}"]
        judged = 0 if self.judged is None else len(self.judged.truth)
        return [*on_drift(self.drift), *on_skill(self.skills, judged)]

    def to_frame(self, calm: int | None = None) -> pl.DataFrame:
        """Return the columns check, name, training, today, shift, alarm and verdict.

        A `skill` row has the printed and the real figure, and a `drift` row the two medians.

        Args:
            calm: The most drift rows with no alarm to keep. All, by default.
        """
        shown = self.shifts if calm is None else self.shifts[: len(self.moved) + calm]
        skills = [("skill", s.name, s.printed, s.real, None, s.verdict) for s in self.skills]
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
