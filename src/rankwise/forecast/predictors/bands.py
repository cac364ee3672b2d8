"""Predictors for lists of other lengths than the usual one.

Each band of lengths has its own, since one set of intervals for all covers too little at some.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rankwise.core.stored import Stored, require
from rankwise.core.types import Array
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.pipeline.request import ForecastOptions

_SHORTEST = [1, 2, 3, 4, 6, 9, 13, 20, 35, 60]


@dataclass(frozen=True, eq=False)
class LengthBands(Stored, kind="forecast-length-bands"):
    """Predictor k is for lists of `shortest[k]` items or more, up to the next one's."""

    shortest: list[int]
    predictors: list[Predictor]

    @staticmethod
    def fit(method: ForecastMethod, examples: Mapping[int, JudgedLists]) -> "LengthBands":
        """Learn each band from its own judged lists, given by its shortest length, rising."""
        predictors = [Predictor.fit(method.clone(), some) for some in examples.values()]
        return LengthBands(list(examples), predictors)

    def forecasts(self, lists: RankedLists, lengths: Array, options: ForecastOptions) -> Forecasts:
        """Forecast each list with the predictor for its length."""
        band = np.maximum(np.searchsorted(self.shortest, lengths, side="right") - 1, 0)
        used: list[int] = sorted(set(band.tolist()))
        if len(used) == 1:
            return self.predictors[used[0]].forecasts(lists, options)
        rows = [np.flatnonzero(band == at) for at in used]
        parts = [
            self.predictors[at].forecasts(lists.take(own), options)
            for at, own in zip(used, rows, strict=True)
        ]
        order = np.argsort(np.concatenate(rows))
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])[order]
            for name in parts[0].columns()
        }
        return Forecasts(lists, parts[0].measures, **joined)

    def verify(self) -> None:
        require(len(self.shortest) == len(self.predictors) > 0, "a band has no predictor")


def bands_below(length: int) -> list[range]:
    """Return bands that hold every shorter length.

    >>> [list(band) for band in bands_below(8)]
    [[1], [2], [3], [4, 5], [6, 7]]
    """
    edges = [*(edge for edge in _SHORTEST if edge < length), length]
    return [range(low, high) for low, high in pairwise(edges)]
