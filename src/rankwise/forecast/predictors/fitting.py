"""Fitting a forecaster's predictors to its training lists."""

from dataclasses import replace

import numpy as np

from rankwise.core.types import Codes, Doubles
from rankwise.forecast import skill
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.methods import ForecastMethod
from rankwise.forecast.predictors.predictor import Predictor, fit_and_check
from rankwise.forecast.signals.agreement import AGREEMENT


def fit_predictors(
    method: ForecastMethod, examples: JudgedLists, window: Codes | None, *, features_optional: bool
) -> tuple[list[Predictor], JudgedLists, Doubles]:
    """Fit a predictor that reads everything, and others for callers who will have less.

    Args:
        method: An unfitted method.
        examples: The lists to learn from.
        window: Each list's window, rising from 0 for the latest, where there are several.
        features_optional: Whether later lists may come without their documents' features.

    Returns:
        The predictors, and some of the lists with the last one's held-out forecasts for them.
    """
    predictors = []
    for some in _with_less(examples, features_optional):
        fitted = method.clone()
        checked, forecast = fit_and_check(fitted, some, window)
        predictor = Predictor.of(fitted, checked, forecast)
        if window is not None:
            predictor = _with_lowest_r2(predictor, forecast, checked.target, window[: len(checked)])
        predictors.append(predictor)
    return predictors, checked, forecast


def _with_lowest_r2(
    predictor: Predictor, forecast: Doubles, target: Doubles, window: Codes
) -> Predictor:
    """State the R² of the worse window. A season can shift all scores, so the next may be too."""
    skills = []
    for row, said, truth in zip(predictor.skills, forecast.T, target.T, strict=True):
        each = [skill.r2(said[window == at], truth[window == at]) for at in np.unique(window)]
        defined = [r2 for r2 in each if not np.isnan(r2)]
        skills.append(row | {"r2": min(defined, default=row["r2"])})
    return replace(predictor, skills=skills)


def _with_less(examples: JudgedLists, features_optional: bool) -> list[JudgedLists]:
    variants = [examples.lists]
    if AGREEMENT in examples.lists.signal_names:
        alone = [name for name in examples.lists.signal_names if name != AGREEMENT]
        variants.append(examples.lists.with_signals(alone))
    if features_optional and examples.lists.feature_names:
        variants += [lists.without_features() for lists in variants]
    return [replace(examples, lists=lists) for lists in variants]
