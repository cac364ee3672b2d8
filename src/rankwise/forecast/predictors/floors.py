"""The least forecast at which to answer, so that the lists that are answered meet a floor."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rankwise.core.types import Array

_FEWEST_ANSWERED = 20  # under this, a mean's error is not near enough to normal


class Threshold(NamedTuple):
    """Lists with a forecast under `threshold` are held back. The rest is from held-out lists.

    Attributes:
        held_back: Their share.
        mean: The mean score of the others, or None if no threshold meets the floor.
    """

    threshold: float
    held_back: float
    mean: float | None


def threshold_for(forecast: Array, truth: Array, floor: float, level: float) -> Threshold:
    """Return the lowest threshold that meets the floor, with a margin for chance.

    Over as many new lists as were held out, the mean of those that are answered reaches the floor
    with chance `level`. Both samples vary, hence the 2 in the margin z·s·√(2/k) for k lists.

    Args:
        forecast: Held-out forecasts, falling.
        truth: What each of those lists scored.
        floor: The least mean score of the lists that are answered.
        level: The chance of that.

    >>> forecast = np.linspace(1, 0, 101)
    >>> round(threshold_for(forecast, forecast, 0.75, 0.5).threshold, 1)
    0.5
    """
    count = np.arange(1, len(truth) + 1)
    mean = np.cumsum(truth, dtype=np.float64) / count
    squares = np.cumsum(truth**2, dtype=np.float64) - count * mean**2
    variance = np.maximum(squares, 0) / np.maximum(count - 1, 1)
    bound = mean - NormalDist().inv_cdf(level) * np.sqrt(2 * variance / count)
    ends_a_tie = np.append(forecast[1:] < forecast[:-1], True)
    meets = np.flatnonzero((bound >= floor) & ends_a_tie & (count >= _FEWEST_ANSWERED))
    if not len(meets):
        return Threshold(math.inf, 1.0, None)
    last = meets[-1]
    lowest = -math.inf if last == len(truth) - 1 else float(forecast[last])
    return Threshold(lowest, 1 - (last + 1) / len(truth), float(mean[last]))
