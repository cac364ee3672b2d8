"""What `monitor` found."""

import copy
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.errors import SettingError
from rankwise.core.types import Doubles
from rankwise.forecast import Forecaster
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import require_enough
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.monitoring.accuracy import SkillCheck
from rankwise.monitoring.drift import Shift, median

_NAMED = 5
_SCHEMA = {
    "check": pl.String,
    "name": pl.String,
    "training": pl.Float64,
    "today": pl.Float64,
    "shift": pl.Float64,
    "alarm": pl.Boolean,
}


@dataclass(frozen=True, eq=False)
class JudgedForecasts:
    """Today's lists that have a truth: who forecast them, as what, and what they scored."""

    predictor: Predictor
    forecasts: Forecasts
    truth: Doubles


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring:
    """The checks of one day's lists.

    Attributes:
        forecaster: The model that was checked.
        lists: How many lists were compared with training's.
        shifts: How far each observation moved, largest first.
        skills: The real skill beside the printed, or nothing without a truth.
        judged: The lists behind `skills`.
    """

    forecaster: Forecaster
    lists: int
    shifts: list[Shift]
    skills: list[SkillCheck]
    judged: JudgedForecasts | None

    @property
    def moved(self) -> list[str]:
        """The names of what has moved from training, the furthest first."""
        return [shift.name for shift in self.shifts if shift.moved]

    @property
    def alarm(self) -> bool:
        """Whether anything has moved, or the forecasts have stopped holding."""
        return bool(self.moved) or any(check.fell for check in self.skills)

    def verdict(self) -> list[str]:
        """Return the findings, a sentence each."""
        lines = []
        if self.moved:
            more = len(self.moved) - _NAMED
            names = "; ".join(self.moved[:_NAMED]) + (f"; and {more} more" if more > 0 else "")
            lines.append(f"Alarm: these {self.lists:,} lists differ from training's in {names}.")
        elif self.shifts:
            lines.append(
                f"These {self.lists:,} lists look like training's. "
                f"A shift under {self.shifts[0].limit:.2f} would not show."
            )
        if self.judged is not None:
            fallen = "; ".join(check.name for check in self.skills if check.fell)
            count = f"on {len(self.judged.truth):,} judged lists"
            held = f"The forecasts hold {count}: neither R² nor coverage is clearly lower."
            lines.append(
                f"Alarm: {count}, these have clearly fallen: {fallen}." if fallen else held
            )
        return lines

    def to_frame(self, calm: int | None = None) -> pl.DataFrame:
        """Return the columns check, name, training, today, shift and alarm.

        A `skill` row has the printed and the real figure, and a `drift` row the two medians.

        Args:
            calm: The most drift rows with no alarm to keep. All, by default.
        """
        shown = self.shifts if calm is None else self.shifts[: len(self.moved) + calm]
        skills = [("skill", s.name, s.printed, s.real, None, s.fell) for s in self.skills]
        drifts = [
            ("drift", s.name, median(s.training), median(s.today), s.size, s.moved) for s in shown
        ]
        return pl.DataFrame([*skills, *drifts], _SCHEMA, orient="row").fill_nan(None)

    def recalibrated(self) -> Forecaster:
        """Return a copy of the forecaster whose intervals and skill come from today's truth.

        Its lists and forecasts stay as they were, and so does what counts as usual.
        """
        if self.judged is None:
            raise SettingError("Setting the intervals anew needs the truth. Give it too.")
        used, forecasts, truth = self.judged.predictor, self.judged.forecasts, self.judged.truth
        require_enough(len(truth), "judged lists")
        said, real = used.in_unit(forecasts.forecast), used.in_unit(truth)
        fresh = used.calibrated(forecasts.lists, said, real, np.arange(len(truth)))
        anew = copy.copy(self.forecaster)
        anew.predictors_ = [fresh if each is used else each for each in anew.predictors_]
        return anew

    def __repr__(self) -> str:
        return "\n".join(self.verdict())
