"""How the forecasts and the lists fared against the truth, beside what training printed.

A figure is broken if it is worse by more than its tolerance and by more than chance. It holds only
if the sample rules out a serious fall. Between the two there is too little to tell.
"""

import math
from dataclasses import dataclass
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
_ONE_SIDED_95 = 1.645
_KENDALL_SPREAD = 2 / 3  # τ's standard error times √n, for unrelated values


@dataclass(frozen=True)
class SkillCheck:
    """One figure, as training printed it and as it is today. Some are only for information."""

    measure: str
    figure: str
    printed: float | None
    real: float | None
    verdict: Verdict | None = None

    @property
    def name(self) -> str:
        return f"{self.measure}: {self.figure}"


@dataclass(frozen=True)
class _Samples:
    """The sizes of today's sample and training's, and how many errors make an alarm."""

    today: int
    training: int
    errors: float

    def verdict(self, fall: float, tolerance: float, spread: float) -> Verdict:
        """Judge a fall whose standard error is `spread` over the root of the sample's size."""
        error, serious = spread / math.sqrt(self.today), _SERIOUS * tolerance
        # Training's figures came from a sample too, which excuses any fall but a serious one.
        with_training = math.hypot(error, spread / math.sqrt(self.training))
        if fall > max(tolerance, self.errors * with_training):
            return BROKEN
        if fall > max(serious, self.errors * error):
            return BROKEN
        is_small = fall <= 2 * tolerance and fall + _ONE_SIDED_95 * error <= serious
        return HOLDS if is_small and self.today >= _FEWEST_LISTS else TOO_LITTLE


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
        samples = _Samples(len(real), printed["queries"], errors)
        rivals = printed["signals"], simple_skills(forecasts.lists, real)
        figures: dict[str, tuple[Any, ...]] = {
            R2: _r2(printed["r2"], said, real, samples),
            COVERAGE: _coverage(printed["coverage"], skill.coverage(low, high, real), samples),
            KENDALL: _kendall(printed["kendall"], skill.kendall(said, real), samples),
            BIAS: _bias(said, real, samples),
            QUALITY: _quality(printed["mean"], real, None if predictor.gain else samples),
            "the best simple signal's τ": tuple(best_signal(each)[1] for each in rivals),
            "width": (printed["width"], float(np.mean(high - low))),
        }
        checks += [SkillCheck(measure, name, *row) for name, row in figures.items()]
    return checks


_Row = tuple[float | None, float, Verdict | None]


def _r2(printed: float | None, said: Doubles, real: Doubles, samples: _Samples) -> _Row:
    """Forecasts that are worse than the mean never hold, whatever training printed."""
    r2, promised = skill.r2(said, real), max(printed or 0, 0)
    if math.isnan(r2):
        return printed, r2, TOO_LITTLE
    excess = (said - real) ** 2 - (1 - promised) * (real - real.mean()) ** 2
    verdict = samples.verdict(promised - r2, _SKILL_TOLERANCE, float(excess.std() / real.var()))
    return printed, r2, TOO_LITTLE if verdict == HOLDS and r2 <= 0 else verdict


def _coverage(printed: float, covered: float, samples: _Samples) -> _Row:
    spread = math.sqrt(SKILL_LEVEL * (1 - SKILL_LEVEL))
    return printed, covered, samples.verdict(SKILL_LEVEL - covered, _COVERAGE_TOLERANCE, spread)


def _kendall(printed: float | None, tau: float, samples: _Samples) -> _Row:
    if printed is None:
        return printed, tau, None
    return printed, tau, samples.verdict(printed - tau, _SKILL_TOLERANCE, _KENDALL_SPREAD)


def _bias(said: Doubles, real: Doubles, samples: _Samples) -> _Row:
    bias, tolerance = float(np.mean(said - real)), _BIAS_TOLERANCE * float(real.std())
    return 0.0, bias, samples.verdict(abs(bias), tolerance, float(np.std(said - real)))


def _quality(printed: float, real: Doubles, samples: _Samples | None) -> _Row:
    """A gain from routing may fall for good reasons, so it comes with no samples to judge it."""
    mean, tolerance = float(real.mean()), _QUALITY_TOLERANCE * printed
    if samples is None:
        return printed, mean, None
    return printed, mean, samples.verdict(printed - mean, tolerance, float(real.std()))
