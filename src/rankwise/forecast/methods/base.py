"""What every forecasting method shares."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from rankwise.core.progress import track
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Array, Doubles, Mask
from rankwise.forecast.lists import JudgedLists, RankedLists, fold_count
from rankwise.model.base import Model

LossReport: TypeAlias = Callable[[int, float], None] | None

_BLOCK = 256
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
            forecast = self.in_blocks(self._predict, lists)
        return np.minimum(np.maximum(forecast, 0, dtype=np.float64), 1)

    def in_blocks(self, work: Callable[[RankedLists], Array], lists: RankedLists) -> Array:
        """Return `work`'s row for each list, from a few lists at a time, so memory stays flat."""
        first = work(lists.span(0, min(len(lists), _BLOCK)))
        if len(first) == len(lists):
            return first
        rows = np.empty((len(lists), *first.shape[1:]), first.dtype)
        rows[:_BLOCK] = first
        for start, stop in even_spans(len(lists), _BLOCK)[1:]:
            rows[start:stop] = work(lists.span(start, stop))
        return rows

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


def by_name(*methods: type[ForecastMethod]) -> dict[str, type[ForecastMethod]]:
    """Return the methods by the names that --forecaster takes."""
    return {method.kind.removeprefix("forecast-"): method for method in methods}
