"""Which observations of today's lists have moved from training's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.types import Singles
from rankwise.forecast.signals.reference import MISSING, Reference, comparable

FALSE_ALARMS = 0.02
# With enough lists any difference is significant, so a shift must be this much more than chance.
TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Shift:
    """One observation, in training and today.

    Attributes:
        name: The signal, or the feature and what is observed of it.
        training, today: Its rising quantiles in training, and its rising values today.
        size: The Kolmogorov–Smirnov distance: the largest gap between the two shares of lists that
            lie under any one value. 0 is the same distribution, and 1 is no overlap.
        limit: The size past which it has moved.
    """

    name: str
    training: Singles
    today: Singles
    size: float
    limit: float

    @property
    def moved(self) -> bool:
        return self.size > self.limit


def shifts(references: Sequence[Reference], names: list[str], observed: Singles) -> list[Shift]:
    """Compare each observation that training has too, and return the largest shifts first.

    Where there are several references, anything between them is usual. The limit keeps the chance
    that any of the observations passes it by accident under FALSE_ALARMS (Bonferroni's rule).

    Args:
        references: Samples of training's lists.
        names: The names of the columns of `observed`.
        observed: [lists, names], one list for each query or user.
    """
    places = [{name: at for at, name in enumerate(part.names)} for part in references]
    shared = [at for at, name in enumerate(names) if name in places[0]]
    fewest = min(part.count for part in references)
    variance = 1 / fewest + 1 / len(observed)
    limit = TOLERANCE + math.sqrt(math.log(2 * max(len(shared), 1) / FALSE_ALARMS) * variance / 2)
    found = []
    for column in shared:
        name, today = names[column], np.sort(comparable(observed[:, column]))
        usual = [
            part.quantiles[place[name]]
            for part, place in zip(references, places, strict=True)
            if name in place
        ]
        found.append(Shift(name, usual[0], today, distance(usual, today), limit))
    return sorted(found, key=lambda shift: -shift.size)


def distance(usual: Sequence[Singles], today: Singles) -> float:
    """Return how far today's distribution function leaves the band between the usual ones.

    >>> distance([np.float32([1, 2, 3, 4])], np.float32([3, 4, 5, 6]))
    0.5
    """
    values = np.unique(np.concatenate([today, *usual])).astype(np.float64)
    # Values that differ only by rounding are the same, or a constant would seem to have moved.
    points = values[np.r_[np.diff(values) > 1e-5 * np.abs(values[1:]), True]]
    band = np.array([np.searchsorted(part, points, "right") / len(part) for part in usual])
    own = np.searchsorted(today, points, "right") / len(today)
    return float(np.maximum(own - band.max(axis=0), band.min(axis=0) - own).max())


def median(rising: Singles) -> float | None:
    """Return the middle value, or None if that is a missing one."""
    middle = float(rising[len(rising) // 2])
    return None if middle == MISSING else middle
