"""A quick method on the signals alone, for when many predictors are needed."""

import numpy as np

from rankwise.core.stored import require
from rankwise.core.types import Doubles, Singles
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.forecast.methods.kernel_ridge import KernelRidge, kernel_of
from rankwise.forecast.signals.scale import Scale, require_scale
from rankwise.model.base import learned

_LANDMARKS = 128
_CURVATURE = 4.0  # the blend's


class SmallRidge(ForecastMethod, kind="forecast-small-ridge"):
    """The blend's kernel ridge alone, with few landmarks."""

    scale_: Scale = learned()
    ridge_: KernelRidge = learned()

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.scale_ = Scale.of(examples.lists.signals)
        rows = self._rows(examples.lists)
        landmarks = rows[sample_rows(np.arange(len(rows)), _LANDMARKS, self.seed)]
        blocks = [kernel_of(rows, landmarks, _CURVATURE)]
        self.ridge_ = KernelRidge.fit(landmarks, _CURVATURE, blocks, examples.target)

    def _predict(self, lists: RankedLists) -> Doubles:
        return self.ridge_.predict(self._rows(lists))

    def _rows(self, lists: RankedLists) -> Singles:
        return self.scale_.apply(lists.signals) * np.float32(len(self.scale_) ** -0.5)

    @property
    def outputs(self) -> int:
        return len(self.ridge_.intercept)

    def verify(self) -> None:
        require(isinstance(self.ridge_, KernelRidge), "the ridge is missing")
        require_scale(self.scale_, self.ridge_.landmarks.shape[1])
