"""A list of any length as one row of numbers."""

import math
from dataclasses import dataclass

import numpy as np

from rankwise.core.jit import summing_kernel
from rankwise.core.stored import Stored, require, require_codes
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles, for_kernel
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.scale import Scale, standardise

_DEEPEST = 200
_MOST_PAIRED = 48
_POOLS = 7
_PAIRS_WEIGHT = 3.0
# The depth and the weight of the pairs at the top, both chosen on MQ2008's validation folds.
_TOP, _TOP_PAIRS_WEIGHT = 5, 6.0
_SAMPLE_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Pooling(Stored, kind="forecast-pooling"):
    """Gives the list's signals, seven pools of each feature, and correlations between features.

    The pools are the mean, the spread, the mean of the top 10 weighted by 1/rank, the spread of
    the top 5, the correlation with the score, the share at the lowest value, and the share of ties.

    Each feature is itself a simple ranker. So its correlation with the score, and with the other
    features, says how far rankers agree about this query. Only the `paired` features, the 48 that
    follow the score most closely, are compared with each other: over the list, and again over its
    first `top` entries. Nothing here depends on a grade.
    """

    scale: Scale
    paired: Codes
    top: int = 0

    @staticmethod
    def of(lists: RankedLists) -> "Pooling":
        """Learn each feature's scale from a sample of the entries."""
        fitting = _SAMPLE_CELLS // max(len(lists.feature_names), 1)
        entries = lists.some_entries(int(np.clip(fitting, 1000, 10_000)))
        features, score = lists.features_of(entries), lists.score[entries, None]
        scale = Scale.of(features)
        agreement = np.abs(Scale.of(score).apply(score).T @ scale.apply(features))[0]
        closest = np.argsort(-agreement, kind="stable")[:_MOST_PAIRED]
        return Pooling(scale, np.sort(closest[agreement[closest] > 0]).astype(np.int32), _TOP)

    @property
    def pairs(self) -> int:
        """The number of columns that hold correlations between features."""
        return math.comb(len(self.paired), 2) * (2 if self.top else 1)

    @property
    def width(self) -> int:
        """The number of columns that follow the signals."""
        return _POOLS * len(self.scale) + self.pairs

    def apply(self, lists: RankedLists) -> Singles:
        """Return [lists, signals + width]."""
        signals = lists.signals.shape[1]
        pooled = np.zeros((len(lists), signals + self.width), np.float32)
        pooled[:, :signals] = lists.signals
        if len(self.scale):
            require(lists.values.shape[1] == len(self.scale), "The lists have other features.")
            entries = for_kernel(lists.offsets), lists.score, lists.rows, for_kernel(lists.values)
            _pool(*entries, *self.scale.singles, for_kernel(self.paired), self.top, signals, pooled)
        return pooled

    def column_weights(self, signals: int) -> Singles:
        """Weigh the columns so that each kind counts alike, however many columns it has."""
        whole = math.comb(len(self.paired), 2)
        sizes = np.array([signals, *[len(self.scale)] * _POOLS, whole, self.pairs - whole])
        shares = np.r_[np.ones(1 + _POOLS), _PAIRS_WEIGHT, _TOP_PAIRS_WEIGHT] * (sizes > 0)
        weights = np.sqrt(shares / shares.sum() / np.maximum(sizes, 1))
        return np.repeat(weights, sizes).astype(np.float32)

    def verify(self) -> None:
        require_codes("a paired feature", self.paired, len(self.scale))
        require(type(self.top) is int and 0 <= self.top <= _DEEPEST, "the top has no length")


@summing_kernel
def _pool(
    offsets: Offsets,
    score: Doubles,
    rows: Positions,
    values: Singles,
    center: Singles,
    factor: Singles,
    paired: Codes,
    top: int,
    signals: int,
    pooled: Singles,
) -> None:
    width = len(center)
    room = np.empty((_DEEPEST, width), np.float32)
    own = np.empty((_DEEPEST, width), np.float32)
    spare, spread = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(len(pooled)):
        start, stop = offsets[row], min(offsets[row + 1], offsets[row] + _DEEPEST)
        features = room[: stop - start]
        standardise(values, rows[start:stop], center, factor, features)
        pools = pooled[row, signals : signals + _POOLS * width].reshape(_POOLS, width)
        _mean_and_spread(features, pools[0], pools[1])
        _mean_by_rank(features[:10], pools[2])
        _mean_and_spread(features[:5], spare, pools[3])
        _ties(features, spare, pools[5], pools[6])
        standard = _in_units(features, pools[0], pools[1], own)
        _with_score(standard, score[start:stop], pools[4])
        pairs = pooled[row, signals + _POOLS * width :]
        _with_each_other(standard, paired, pairs)
        if top:
            _mean_and_spread(features[:top], spare, spread)
            standard = _in_units(features[:top], spare, spread, own)
            _with_each_other(standard, paired, pairs[len(pairs) // 2 :])


@summing_kernel
def _in_units(features: Singles, mean: Singles, spread: Singles, room: Singles) -> Singles:
    for entry in range(len(features)):
        for f in range(len(mean)):
            room[entry, f] = (features[entry, f] - mean[f]) / (spread[f] + np.float32(1e-3))
    return room[: len(features)]


@summing_kernel
def _mean_and_spread(features: Singles, mean: Singles, spread: Singles) -> None:
    count = np.float32(len(features))
    mean[:] = 0
    spread[:] = 0
    for entry in range(len(features)):
        for f in range(len(mean)):
            mean[f] += features[entry, f]
    for f in range(len(mean)):
        mean[f] /= count
    for entry in range(len(features)):
        for f in range(len(mean)):
            gap = features[entry, f] - mean[f]
            spread[f] += gap * gap
    for f in range(len(mean)):
        spread[f] = np.sqrt(spread[f] / count)


@summing_kernel
def _mean_by_rank(features: Singles, out: Singles) -> None:
    total = 0.0
    for entry in range(len(features)):
        total += 1 / (entry + 1)
    for entry in range(len(features)):
        weight = np.float32(1 / (entry + 1) / total)
        for f in range(len(out)):
            out[f] += weight * features[entry, f]


@summing_kernel
def _ties(features: Singles, spare: Singles, at_lowest: Singles, repeated: Singles) -> None:
    """Compare all pairs, every feature at once, which on lists this short beats sorting each."""
    one, zero, count = np.float32(1), np.float32(0), np.float32(len(features))
    for entry in range(1, len(features)):
        spare[:] = 0
        for earlier in range(entry):
            for f in range(len(spare)):
                spare[f] += one if features[entry, f] == features[earlier, f] else zero
        for f in range(len(spare)):
            repeated[f] += min(spare[f], one)
    spare[:] = np.inf
    for entry in range(len(features)):
        for f in range(len(spare)):
            spare[f] = min(spare[f], features[entry, f])
    for entry in range(len(features)):
        for f in range(len(spare)):
            at_lowest[f] += one if features[entry, f] == spare[f] else zero
    for f in range(len(spare)):
        at_lowest[f] /= count
        repeated[f] /= count


@summing_kernel
def _with_score(standard: Singles, score: Doubles, out: Singles) -> None:
    mean = squares = 0.0
    for value in score:
        mean += (value - score[0]) / len(score)
    for value in score:
        squares += (value - score[0] - mean) ** 2
    for entry in range(len(score) if squares > 0 else 0):
        weight = np.float32((score[entry] - score[0] - mean) / np.sqrt(len(score) * squares))
        for f in range(len(out)):
            out[f] += weight * standard[entry, f]


@summing_kernel
def _with_each_other(standard: Singles, paired: Codes, out: Singles) -> None:
    values = np.empty(len(paired), np.float32)
    sums = np.zeros((len(paired), len(paired)), np.float32)
    for entry in range(len(standard)):
        for at in range(len(paired)):
            values[at] = standard[entry, paired[at]]
        for first in range(len(paired)):
            for second in range(len(paired)):  # whole rows are quicker than a triangle's
                sums[first, second] += values[first] * values[second]
    pair = 0
    for first in range(len(paired)):
        for second in range(first + 1, len(paired)):
            out[pair] = sums[first, second] / len(standard)
            pair += 1
