"""How the forecasts and the lists fared against the truth, beside what training printed.

A figure is broken if it is worse by more than its tolerance and by more than chance. It holds only
if the sample rules out a serious fall. Between the two there is too little to tell.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rankwise.core.types import Doubles
from rankwise.forecast import skill
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.predictors.predictor import SKILL_LEVEL, Predictor, simple_skills
from rankwise.forecast.tables import best_signal
from rankwise.monitoring.verdicts import BROKEN, HOLDS, TOO_LITTLE, Verdict

R2, KENDALL, COVERAGE, BIAS, QUALITY = "R²", "Kendall's τ", "coverage", "bias", "mean"

# How far a figure may fall unremarked. These say what is worth acting on, and were not tuned.
_SKILL_TOLERANCE = 0.05
_COVERAGE_TOLERANCE = 0.02
_BIAS_TOLERANCE = 0.1  # of the truth's standard deviation
_QUALITY_TOLERANCE = 0.1  # of the printed mean
_SERIOUS = 4  # tolerances
_FALSE_ALARMS = 0.01  # for each figure, shared among the measures
_FEWEST_LISTS = 30  # with fewer, a standard error is itself too unsure to clear anything
_COVERAGE_SPREAD = math.sqrt(SKILL_LEVEL * (1 - SKILL_LEVEL))
_KENDALL_SPREAD = 2 / 3  # τ's standard error times √n, for unrelated values


@dataclass(frozen=True)
class SkillCheck:
    """One figure, as training printed it and as it is today. Some are only for information."""

    measure: str
    figure: str
    printed: float | None
    real: float | None
    verdict: Verdict | None = None


def skill_checks(predictor: Predictor, forecasts: Forecasts, truth: Doubles) -> list[SkillCheck]:
    """Compare each measure's figures with the printed ones.

    Args:
        predictor: Holds the printed skill.
        forecasts: With intervals at SKILL_LEVEL.
        truth: [lists, measures], what each list really scored.
    """
    from scipy.special import ndtri

    errors, checks = float(-ndtri(_FALSE_ALARMS / len(predictor.measures))), []
    for at, (measure, printed) in enumerate(zip(predictor.measures, predictor.skills, strict=True)):
        said, real = forecasts.forecast[:, at], truth[:, at]
        low, high = forecasts.low[:, at], forecasts.high[:, at]
        judge = partial(_verdict, len(real), printed["queries"], errors)
        tau, covered = skill.kendall(said, real), skill.coverage(low, high, real)
        bias, mean, spread = float(np.mean(said - real)), float(real.mean()), float(real.std())

        on_coverage = judge(SKILL_LEVEL - covered, _COVERAGE_TOLERANCE, _COVERAGE_SPREAD)
        on_bias = judge(abs(bias), _BIAS_TOLERANCE * spread, float(np.std(said - real)))
        on_tau = on_mean = None
        if printed["kendall"] is not None:
            on_tau = judge(printed["kendall"] - tau, _SKILL_TOLERANCE, _KENDALL_SPREAD)
        if not predictor.gain:  # a gain from routing may fall for good reasons
            on_mean = judge(printed["mean"] - mean, _QUALITY_TOLERANCE * printed["mean"], spread)
        rivals = printed["signals"], simple_skills(forecasts.lists, real)
        figures: dict[str, tuple[Any, ...]] = {
            R2: (printed["r2"], *_r2(max(printed["r2"] or 0, 0), said, real, judge)),
            COVERAGE: (printed["coverage"], covered, on_coverage),
            KENDALL: (printed["kendall"], tau, on_tau),
            BIAS: (0.0, bias, on_bias),
            QUALITY: (printed["mean"], mean, on_mean),
            "the best simple signal's τ": tuple(best_signal(each)[1] for each in rivals),
            "width": (printed["width"], float(np.mean(high - low))),
        }
        checks += [SkillCheck(measure, name, *row) for name, row in figures.items()]
    return checks


def _verdict(
    today: int, training: int, errors: float, fall: float, tolerance: float, spread: float
) -> Verdict:
    """Judge a fall on samples of these sizes, where so many standard `errors` make an alarm.

    One standard error is `spread` over the root of a sample's size.
    """
    error, serious = spread / math.sqrt(today), _SERIOUS * tolerance
    # Training's figures came from a sample too, which excuses any fall but a serious one.
    with_training = math.hypot(error, spread / math.sqrt(training))
    if fall > max(tolerance, errors * with_training) or fall > max(serious, errors * error):
        return BROKEN
    is_small = fall <= 2 * tolerance and fall + skill.ONE_SIDED_95 * error <= serious
    return HOLDS if is_small and today >= _FEWEST_LISTS else TOO_LITTLE


def _r2(
    promised: float, said: Doubles, real: Doubles, judge: Callable[[float, float, float], Verdict]
) -> tuple[float, Verdict]:
    """Forecasts that are worse than the mean never hold, whatever training printed."""
    r2 = skill.r2(said, real)
    if math.isnan(r2):
        return r2, TOO_LITTLE
    excess = (said - real) ** 2 - (1 - promised) * (real - real.mean()) ** 2
    verdict = judge(promised - r2, _SKILL_TOLERANCE, float(excess.std() / real.var()))
    return r2, TOO_LITTLE if verdict == HOLDS and r2 <= 0 else verdict
