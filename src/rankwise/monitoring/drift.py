"""Which observations of today's lists have moved from training's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.types import Doubles, Singles
from rankwise.forecast.signals.reference import MISSING, Reference, comparable
from rankwise.monitoring.verdicts import BROKEN, HOLDS, TOO_LITTLE, Verdict

FALSE_ALARMS = 0.02
# With enough lists any difference is significant, so a shift must be this much more than chance.
TOLERANCE = 0.05
_SERIOUS = 0.35  # lists that would hide a shift of about one standard deviation are too few


@dataclass(frozen=True, eq=False)
class Shift:
    """One observation, in training and today.

    Attributes:
        name: The signal, or the feature and what is observed of it.
        usual, today: Its rising quantiles in each of training's samples, and its values today.
        size: The Kolmogorov–Smirnov distance: the largest gap between the two shares of lists that
            lie under any one value. 0 is the same distribution, and 1 is no overlap.
        limit: The size past which it has moved.
    """

    name: str
    usual: list[Singles]
    today: Singles
    size: float
    limit: float

    @property
    def verdict(self) -> Verdict:
        if self.size > self.limit:
            return BROKEN
        return HOLDS if self.limit <= _SERIOUS else TOO_LITTLE


def shifts_of(references: Sequence[Reference], names: list[str], observed: Singles) -> list[Shift]:
    """Compare each observation that training has too, and put the largest shifts first.

    Where there are several references, anything between them is usual. The limit keeps the chance
    that any of the observations passes it by accident under FALSE_ALARMS (Bonferroni's rule).

    Args:
        references: Samples of training's lists.
        names: The names of the columns of `observed`.
        observed: [lists, names], one list for each query or user.
    """
    samples = [dict(zip(part.names, part.quantiles, strict=True)) for part in references]
    shared = [at for at, name in enumerate(names) if name in samples[0]]
    fewest = min(part.count for part in references)
    variance = 1 / fewest + 1 / len(observed)
    limit = TOLERANCE + math.sqrt(math.log(2 * max(len(shared), 1) / FALSE_ALARMS) * variance / 2)
    found = []
    for column in shared:
        name, today = names[column], np.sort(comparable(observed[:, column]))
        usual = [sample[name] for sample in samples if name in sample]
        found.append(Shift(name, usual, today, distance(usual, today), limit))
    return sorted(found, key=lambda shift: -shift.size)


def distance(usual: Sequence[Singles], today: Singles) -> float:
    """Return how far today's distribution function leaves the band between the usual ones.

    >>> distance([np.float32([1, 2, 3, 4])], np.float32([3, 4, 5, 6]))
    0.5
    """
    _, least, most, own = shares_under(usual, today)
    return float(np.maximum(own - most, least - own).max())


def shares_under(usual: Sequence[Singles], today: Singles) -> tuple[Doubles, ...]:
    """Return rising values, and the share under each: the least and most usual one, and today's."""
    values = np.unique(np.concatenate([today, *usual])).astype(np.float64)
    # Values that differ only by rounding are the same, or a constant would seem to have moved.
    points = values[np.r_[np.diff(values) > 1e-5 * np.abs(values[1:]), True]]
    band = np.array([np.searchsorted(part, points, "right") / len(part) for part in usual])
    own = np.searchsorted(today, points, "right") / len(today)
    return points, band.min(axis=0), band.max(axis=0), own


def median(rising: Singles) -> float | None:
    """Return the middle value, or None if that is a missing one."""
    middle = float(rising[len(rising) // 2])
    return None if middle == MISSING else middle
