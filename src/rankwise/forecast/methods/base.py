"""What every forecasting method shares."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from rankwise.core.progress import track
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Array, Doubles, Mask
from rankwise.forecast.lists import MANY_QUERIES, JudgedLists, RankedLists
from rankwise.model.base import Model

LossReport: TypeAlias = Callable[[int, float], None] | None

_BLOCK = 256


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

        Few queries are all forecast, by cross-validation. Of many, a fifth is held out for good.
        """
        forecast = np.full(examples.target.shape, np.nan)
        folds = held_out_folds(examples, self.seed)
        for held in track(folds, "Measuring the forecaster's skill"):
            copy = (self.clone() if folds[1:] else self).fit(examples.take(~held))
            forecast[held] = copy.predict(examples.lists.take(np.flatnonzero(held)))
        if folds[1:]:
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


def held_out_folds(examples: JudgedLists, seed: int) -> list[Mask]:
    """Mark the lists of each of five folds, or of only one where there are many."""
    fold = examples.folds(seed)
    count = 1 if len(examples) >= MANY_QUERIES else int(fold.max()) + 1
    return [fold == number for number in range(count)]


def by_name(*methods: type[ForecastMethod]) -> dict[str, type[ForecastMethod]]:
    """Return the methods by the names that --forecaster takes."""
    return {method.kind.removeprefix("forecast-"): method for method in methods}
