"""Forecasts from one number, or none: what any other method has to beat."""

import numpy as np

from rankwise.core.stored import require_finite
from rankwise.core.types import Doubles
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.forecast.signals.scale import Scale, require_scale
from rankwise.forecast.signals.scores import simple_signals
from rankwise.model.base import learned


class Mean(ForecastMethod, kind="forecast-mean"):
    """Always the mean of the training lists."""

    mean_: Doubles = learned()

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.mean_ = examples.target.mean(axis=0)

    def _predict(self, lists: RankedLists) -> Doubles:
        return np.tile(self.mean_, (len(lists), 1))

    @property
    def outputs(self) -> int:
        return len(self.mean_)

    def verify(self) -> None:
        require_finite("the mean", self.mean_, np.float64, None)


class ScorePredictor(ForecastMethod):
    """The least-squares line from the simple signal of its name to each measure."""

    signal_: str = learned()  # the form of the predictor that the training lists allowed
    scale_: Scale = learned()
    line_: Doubles = learned()

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        lists = examples.lists
        self.signal_ = simple_signals(lists.signal_names, lists.signals)[self.name]
        self.scale_ = Scale.of(lists.signal(self.signal_)[:, None])
        self.line_ = np.linalg.lstsq(self._design(lists), examples.target)[0].astype(np.float64)

    def _predict(self, lists: RankedLists) -> Doubles:
        return self._design(lists) @ self.line_

    def _design(self, lists: RankedLists) -> Doubles:
        standard = self.scale_.apply(lists.signal(self.signal_)[:, None])
        return np.column_stack([np.ones(len(lists)), standard])

    @property
    def outputs(self) -> int:
        return int(self.line_.shape[1])

    def verify(self) -> None:
        require_scale(self.scale_, 1)
        require_finite("the line", self.line_, np.float64, 2, None)


class TopScore(ScorePredictor, kind="forecast-top-score"):
    """The first score."""


class NQC(ScorePredictor, kind="forecast-nqc"):
    """Normalised query commitment: the spread of the top scores, over their level."""


class WIG(ScorePredictor, kind="forecast-wig"):
    """Weighted information gain: the lead of the top scores over the whole list's."""


class SMV(ScorePredictor, kind="forecast-smv"):
    """Score magnitude and variance."""


class SigmaMax(ScorePredictor, kind="forecast-sigma-max"):
    """The largest spread of any prefix of the top scores."""
