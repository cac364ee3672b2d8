"""How the forecasts fared against the truth, beside the skill that training printed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.core.types import Doubles
from rankwise.forecast import skill
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.predictors.predictor import SKILL_LEVEL, Predictor, simple_skills
from rankwise.forecast.tables import best_signal
from rankwise.monitoring.drift import FALSE_ALARMS

# How far a figure may truly fall before that is worth an alarm.
R2_TOLERANCE = 0.05
COVERAGE_TOLERANCE = 0.02


@dataclass(frozen=True)
class SkillCheck:
    """One figure, as training printed it and as it is today."""

    name: str
    printed: float | None
    real: float | None
    fell: bool = False


def skill_checks(predictor: Predictor, forecasts: Forecasts, truth: Doubles) -> list[SkillCheck]:
    """Compare each measure's skill with the printed one. Only R² and coverage can raise an alarm.

    Args:
        predictor: Holds the printed skill.
        forecasts: With intervals at SKILL_LEVEL.
        truth: [lists, measures], what each list really scored.
    """
    from scipy.special import ndtri

    errors = float(-ndtri(FALSE_ALARMS / (2 * len(predictor.measures))))
    checks = []
    for at, (measure, printed) in enumerate(zip(predictor.measures, predictor.skills, strict=True)):
        said, real = forecasts.forecast[:, at], truth[:, at]
        low, high = forecasts.low[:, at], forecasts.high[:, at]
        # The printed figures came from a sample too.
        margin = errors * math.sqrt(1 / len(real) + 1 / printed["queries"])
        r2, covered = skill.r2(said, real), skill.coverage(low, high, real)
        least_covered = SKILL_LEVEL - margin * math.sqrt(SKILL_LEVEL * (1 - SKILL_LEVEL))
        rival = best_signal(simple_skills(forecasts.lists, real))[1]
        figures = [
            ("R²", printed["r2"], r2, _r2_fell(printed, said, real, margin)),
            (
                "coverage",
                printed["coverage"],
                covered,
                covered < least_covered - COVERAGE_TOLERANCE,
            ),
            ("Kendall's τ", printed["kendall"], skill.kendall(said, real), False),
            ("the best simple signal's τ", best_signal(printed["signals"])[1], rival, False),
            ("width", printed["width"], float(np.mean(high - low)), False),
            ("mean", printed["mean"], float(real.mean()), False),
        ]
        checks += [SkillCheck(f"{measure}: {row[0]}", *row[1:]) for row in figures]
    return checks


def _r2_fell(printed: dict[str, Any], said: Doubles, real: Doubles, margin: float) -> bool:
    """Test whether the squared errors exceed those that the lowest allowed R² would give."""
    if printed["r2"] is None:
        return False
    allowed = 1 - printed["r2"] + R2_TOLERANCE
    excess = (said - real) ** 2 - allowed * (real - real.mean()) ** 2
    return bool(excess.mean() > margin * excess.std())
