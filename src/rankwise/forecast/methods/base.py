"""What every forecasting method shares."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from rankwise.core.progress import track
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Doubles, Mask
from rankwise.forecast.lists import MANY_QUERIES, Examples, Lists
from rankwise.model.base import Model

Report: TypeAlias = Callable[[int, float], None] | None

_BLOCK = 1024


class Method(Model):
    """Maps lists to their measures. A subclass supplies `_fit` and `_predict`."""

    thesis_settings: ClassVar[dict[str, Any]] = {}

    def fit(self, examples: Examples, report: Report = None) -> Self:
        """Learn the targets. `report(step, loss)` hears a search's progress, and may raise."""
        with serial_blas():
            self._fit(examples, report)
        return self

    def predict(self, lists: Lists) -> Doubles:
        """Return [lists, measures], from 0 to 1, for at least one list."""
        blocks = [np.arange(*span) for span in even_spans(len(lists), _BLOCK)]
        with serial_blas():
            parts = [self._predict(lists.take(rows) if blocks[1:] else lists) for rows in blocks]
        return np.clip(np.concatenate(parts, dtype=np.float64), 0, 1)

    def fit_checked(self, examples: Examples) -> Doubles:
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

    def search_space(self, queries: int) -> dict[str, Any]:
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

    def _fit(self, examples: Examples, report: Report) -> None:
        raise NotImplementedError

    def _predict(self, lists: Lists) -> Doubles:
        raise NotImplementedError


def held_out_folds(examples: Examples, seed: int) -> list[Mask]:
    fold = examples.folds(seed)
    count = 1 if len(examples) >= MANY_QUERIES else int(fold.max()) + 1
    return [fold == number for number in range(count)]
