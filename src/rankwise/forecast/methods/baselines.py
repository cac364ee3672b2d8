"""Forecasts from one number, or none: what any other method has to beat."""

from typing import ClassVar

import numpy as np

from rankwise.core.stored import require_finite
from rankwise.core.types import Doubles
from rankwise.forecast.lists import Examples, Lists
from rankwise.forecast.methods.base import Method, Report
from rankwise.forecast.scale import Scale, require_scale
from rankwise.forecast.signals import PREDICTORS
from rankwise.model.base import learned


class Mean(Method, kind="forecast-mean"):
    """Always the mean of the training lists."""

    mean_: Doubles = learned()

    def _fit(self, examples: Examples, report: Report) -> None:
        self.mean_ = examples.target.mean(axis=0)

    def _predict(self, lists: Lists) -> Doubles:
        return np.tile(self.mean_, (len(lists), 1))

    @property
    def outputs(self) -> int:
        return len(self.mean_)

    def verify(self) -> None:
        require_finite("the mean", self.mean_, np.float64, None)


class ScorePredictor(Method):
    """The least-squares line from one statistic of the scores to each measure."""

    predictor: ClassVar[str]

    scale_: Scale = learned()
    line_: Doubles = learned()

    def _fit(self, examples: Examples, report: Report) -> None:
        self.scale_ = Scale.of(self._statistic(examples.lists))
        line = np.linalg.lstsq(self._design(examples.lists), examples.target)[0]
        self.line_ = np.asarray(line, np.float64)

    def _predict(self, lists: Lists) -> Doubles:
        return self._design(lists) @ self.line_

    def _statistic(self, lists: Lists) -> Doubles:
        return lists.signals[:, [PREDICTORS.index(self.predictor)]]

    def _design(self, lists: Lists) -> Doubles:
        return np.column_stack([np.ones(len(lists)), self.scale_.apply(self._statistic(lists))])

    @property
    def outputs(self) -> int:
        return int(self.line_.shape[1])

    def verify(self) -> None:
        require_scale(self.scale_, 1)
        require_finite("the line", self.line_, np.float64, 2, None)


class TopScore(ScorePredictor, kind="forecast-top-score"):
    predictor = "top-score"


class NQC(ScorePredictor, kind="forecast-nqc"):
    predictor = "nqc"


class WIG(ScorePredictor, kind="forecast-wig"):
    predictor = "wig"


class SMV(ScorePredictor, kind="forecast-smv"):
    predictor = "smv"


class SigmaMax(ScorePredictor, kind="forecast-sigma-max"):
    predictor = "sigma-max"
