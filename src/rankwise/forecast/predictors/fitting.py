"""Fitting a forecaster's predictors to its training lists."""

from dataclasses import replace

import numpy as np

from rankwise.core.types import Codes, Doubles
from rankwise.forecast import skill
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.methods import ForecastMethod
from rankwise.forecast.predictors.bands import LengthBands
from rankwise.forecast.predictors.predictor import Predictor, fit_and_check
from rankwise.forecast.signals.agreement import AGREEMENT
from rankwise.forecast.subjects.short_lists import short_list_bands
from rankwise.forecast.training.given import TrainingLists


def fit_predictors(
    method: ForecastMethod, made: TrainingLists, *, features_optional: bool, may_be_cut: bool
) -> tuple[list[Predictor], LengthBands | None]:
    """Fit a predictor that reads everything, and others for callers who will have less.

    Args:
        method: An unfitted method.
        made: The lists to learn from.
        features_optional: Whether later lists may come without their documents' features.
        may_be_cut: Whether to learn, too, what is left of a list that is cut short.
    """
    predictors = []
    for examples in _with_less(made.examples, features_optional):
        fitted = method.clone()
        checked, forecast = fit_and_check(fitted, examples, made.window)
        predictor = Predictor.of(fitted, checked, forecast)
        if made.window is not None:
            window = made.window[: len(checked)]
            predictor = _with_lowest_r2(predictor, forecast, checked.target, window)
        predictors.append(predictor)
    return predictors, short_list_bands(checked, forecast, method.seed) if may_be_cut else None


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
