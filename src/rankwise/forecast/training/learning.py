"""The one way to train a forecaster, whatever makes the lists."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import warn
from rankwise.forecast.lists import JudgedLists, require_enough
from rankwise.forecast.methods import ForecastMethod
from rankwise.forecast.predictors.fitting import fit_predictors
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.agreement import require_comparable
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.subjects.base import Subject
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training.folds import ListSource
from rankwise.forecast.training.given import Sampling, TrainingData
from rankwise.forecast.training.recommenders import UserLists
from rankwise.forecast.training.search import RankerLists, RunLists
from rankwise.forecast.training.text import TextLists
from rankwise.pipeline.candidates import Serves

SOURCES: dict[Serves, Callable[[Any, TrainingData, TargetMeasures, Sampling], ListSource]] = {
    "users": UserLists,
    "documents": RankerLists,
    "runs": RunLists,
    "queries": TextLists,
}


class Learned(NamedTuple):
    """A forecaster's parts. `checked_on` says how skill was measured, with {} for a number."""

    predictors: list[Predictor]
    subject: Subject
    references: list[Reference]
    checked_on: str


def learn(
    source: ListSource, given: TrainingData, method_for: Callable[[JudgedLists], ForecastMethod]
) -> Learned:
    """Judge each fold's usual lists, fit a method to them, and then learn about other lists."""
    parts = []
    for fold in source.folds():
        require_comparable(fold.truth, given.beside)
        parts.append(fold.judged(source.measures, beside=given.beside, route_to=given.route_to))
    require_enough(sum(len(np.unique(part.group)) for part in parts), f"judged {source.counted}")
    examples = JudgedLists.concat(parts)

    window, checked_on = None, f"cross-validated on {{:,}} {source.counted}"
    if source.is_timed and len(parts) == 1:
        warn("With one window to learn from, the printed skill does not allow for change in time.")
    elif source.is_timed:
        window = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
        checked_on = f"on {{:,}} {source.counted} in windows after those learned from"
    predictors, checked, forecast = fit_predictors(
        method_for(examples), examples, window, features_optional=given.run is not None
    )
    subject = source.completed(examples, checked, forecast)
    return Learned(predictors, subject, source.references(examples), checked_on)
