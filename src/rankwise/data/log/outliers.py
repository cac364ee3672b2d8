"""Limits on weights, so that one user, such as a bot, cannot move everyone's lists."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.parts import Parts
from rankwise.core.ragged import row_of_each
from rankwise.core.stored import Stored, require
from rankwise.core.threads import weighted_spans
from rankwise.core.types import Doubles, Offsets, Singles
from rankwise.data.ids import Ids

# A limit is so many times what all but one user in a hundred stay within. That leaves honest
# heavy buyers nearly whole, and gives a bot the say of a few such users.
_LEEWAY = 4.0
_QUANTILE = 0.99
_FEWEST_USERS = 20
_MOST_NAMED = 20
_WEIGHTS_AT_ONCE = 2**22


@dataclass(frozen=True)
class WeightLimits(Stored, kind="weight-limits"):
    """The most that one pair may weigh, and the most that a user's squared weights may add to.

    `outliers` names the training users who passed a limit, those furthest past it first.
    """

    pair: float
    squares: float
    outliers: list[str]

    @staticmethod
    def of(users: Ids, parts: Parts) -> "WeightLimits | None":
        """Return the limits that the users suggest, or None if there are too few to tell.

        Each of the `parts` is some users' offsets and weights.
        """
        largest = np.concatenate(list(parts.each(_largest)))
        active = largest > 0
        if active.sum() < _FEWEST_USERS:
            return None
        pair = _limit(largest[active])
        cut, whole = (np.concatenate(list(parts.each(_squares, most))) for most in (pair, np.inf))
        squares = _limit(cut[active])
        excess = np.maximum(largest / pair, np.sqrt(whole / squares))
        worst = np.argsort(-excess, kind="stable")[: min((excess > 1).sum(), _MOST_NAMED)]
        return WeightLimits(pair, squares, users.text.gather(worst).to_list())

    def applied(self, offsets: Offsets, weight: Singles) -> Singles:
        """Cut each pair's weight to its limit, and then scale each user's to theirs."""
        weight = np.minimum(weight, np.float32(self.pair))
        squares = _squares((offsets, weight))
        over = squares > self.squares * 1.0001  # so that a second pass changes nothing
        if not over.any():
            return weight
        scale = np.ones(len(squares), np.float32)
        scale[over] = np.sqrt(self.squares / squares[over])
        return weight * np.repeat(scale, np.diff(offsets))

    def verify(self) -> None:
        require(self.pair > 0 and self.squares > 0, "a limit on weights is not positive")


def _limit(values: Doubles) -> float:
    return _LEEWAY * float(np.quantile(values, _QUANTILE, method="lower"))


def _largest(part: tuple[Offsets, Singles]) -> Doubles:
    offsets, weight = part
    largest, filled = np.zeros(len(offsets) - 1), np.diff(offsets) > 0
    largest[filled] = np.maximum.reduceat(weight, offsets[:-1][filled])
    return largest


def _squares(part: tuple[Offsets, Singles], most: float = np.inf) -> Doubles:
    """Take a few users at a time, since the squares need five times the weights' memory."""
    offsets, weight = part
    sums = np.zeros(len(offsets) - 1)
    for start, stop in weighted_spans(offsets, _WEIGHTS_AT_ONCE):
        own = offsets[start : stop + 1]
        squares = np.square(np.minimum(weight[own[0] : own[-1]], most), dtype=np.float64)
        sums[start:stop] = np.bincount(row_of_each(own), squares, stop - start)
    return sums
