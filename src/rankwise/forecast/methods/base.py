"""What every forecasting method shares."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from rankwise.core.progress import track
from rankwise.core.threads import serial_blas
from rankwise.core.types import Doubles, Mask
from rankwise.forecast.lists import JudgedLists, RankedLists, fold_count
from rankwise.model.base import Model

LossReport: TypeAlias = Callable[[int, float], None] | None

_ENOUGH_CHECKED = 1000  # held-out lists, which fix coverage to about a point


class ForecastMethod(Model):
    """Maps lists to their measures. A subclass supplies `_fit` and `_predict`."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    def fit(self, examples: JudgedLists, report: LossReport = None) -> Self:
        """Learn the targets. `report(step, loss)` hears a search's progress, and may raise."""
        with serial_blas():
            self._fit(examples, report)
        return self

    def predict(self, lists: RankedLists) -> Doubles:
        """Return [lists, measures], from 0 to 1, for at least one list."""
        with serial_blas():
            forecast = lists.in_blocks(self._predict)
        return np.minimum(np.maximum(forecast, 0, dtype=np.float64), 1)

    def fit_checked(self, examples: JudgedLists) -> Doubles:
        """Fit, and return forecasts from copies that never saw their query, or NaN.

        Few queries are all forecast, by cross-validation. Of many, only one fold is.
        """
        forecast = np.full(examples.target.shape, np.nan)
        folds, refits = held_out_folds(examples, self.seed)
        for held in track(folds, "Measuring the forecaster's skill"):
            copy = (self.clone() if refits else self).fit(examples.take(~held))
            forecast[held] = copy.predict(examples.lists.take(np.flatnonzero(held)))
        if refits:
            self.fit(examples)
        return forecast

    def require_usable(self) -> None:
        """Refuse, before any ranker is trained, a method that cannot run here."""

    def settings_to_search(self, queries: int) -> dict[str, Any]:
        """Return the settings that tuning may try on this many queries."""
        return {}

    @property
    def name(self) -> str:
        """What --forecaster calls it."""
        return self.kind.removeprefix("forecast-")

    @property
    def own_settings(self) -> dict[str, Any]:
        """The settings but those that every model has."""
        return {k: v for k, v in self.get_params().items() if k not in Model.setting_names()}

    @property
    def steps(self) -> int:
        """The last step that `fit` may report."""
        return 1

    @property
    def outputs(self) -> int:
        """The number of measures that the fitted method forecasts."""
        raise NotImplementedError

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        raise NotImplementedError

    def _predict(self, lists: RankedLists) -> Doubles:
        raise NotImplementedError


def held_out_folds(examples: JudgedLists, seed: int) -> tuple[list[Mask], bool]:
    """Mark the lists of each fold to check on, and say whether a fit on all of them is to follow.

    Where a fifth is enough to check on, the model of the other four is kept.
    """
    if len(examples) >= 5 * _ENOUGH_CHECKED:
        return [examples.folds(seed) == 0], False
    queries = len(np.unique(examples.group))
    if queries >= 2 * _ENOUGH_CHECKED:
        return [examples.folds(seed, queries // _ENOUGH_CHECKED) == 0], True
    fold = examples.folds(seed, fold_count(queries))
    return [fold == number for number in range(fold.max() + 1)], True
