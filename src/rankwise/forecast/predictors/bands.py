"""Predictors for lists of other lengths than the usual one.

Each band of lengths has its own, since one set of intervals for all covers too little at some.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rankwise.core.stored import Stored, require
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.methods.small_ridge import SmallRidge
from rankwise.forecast.predictors.predictor import Predictor

_SHORTEST = [1, 2, 3, 4, 6, 9, 13, 20, 35, 60]


@dataclass(frozen=True, eq=False)
class LengthBands(Stored, kind="forecast-length-bands"):
    """Predictor k is for lists of `shortest[k]` items or more, up to the next one's."""

    shortest: list[int]
    predictors: list[Predictor]

    @staticmethod
    def fit(bands: Sequence[range], examples: Sequence[JudgedLists], seed: int) -> "LengthBands":
        """Learn each band of lengths from its own judged lists."""
        predictors = [Predictor.fit(SmallRidge(seed=seed), some) for some in examples]
        return LengthBands([band.start for band in bands], predictors)

    def predictor_for(self, length: int) -> Predictor:
        return self.predictors[max(bisect_right(self.shortest, length) - 1, 0)]

    def verify(self) -> None:
        require(len(self.shortest) == len(self.predictors) > 0, "a band has no predictor")
        require(all(isinstance(part, Predictor) for part in self.predictors), "a band is wrong")


def bands_below(length: int) -> list[range]:
    """Return bands that hold every shorter length.

    >>> [list(band) for band in bands_below(8)]
    [[1], [2], [3], [4, 5], [6, 7]]
    """
    edges = [*(edge for edge in _SHORTEST if edge < length), length]
    return [range(low, high) for low, high in pairwise(edges)]
