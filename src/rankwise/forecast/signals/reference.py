"""What training's lists looked like, so that later ones can be compared with them."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Singles
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import RankedLists

# A missing value sorts first, so that a change in their share shows too.
MISSING = float(np.finfo(np.float32).min)

_MOST_QUANTILES = 200
_MOST_LISTS = 2000


@dataclass(frozen=True, eq=False)
class Reference(Stored, kind="forecast-reference"):
    """The distribution of each observation of `observe`, over one sample of lists.

    Attributes:
        names: The signals, and then the observations of the features.
        signals: How many of the names are signals.
        quantiles: [names, quantiles], evenly spaced and rising.
        count: The number of different queries or users in the sample.

    >>> Reference.of(RankedLists.of(np.array([0, 2, 3]), np.array([0.9, 0.4, 0.7]))).count
    2
    """

    names: list[str]
    signals: int
    quantiles: Singles
    count: int

    @staticmethod
    def of(lists: RankedLists) -> "Reference":
        """Describe a sample of these lists."""
        sample = lists.take(sample_rows(np.arange(len(lists)), _MOST_LISTS, 0))
        names, observed = observe(sample)
        ordered = comparable(observed)
        ordered.sort(axis=0)
        kept = min(len(sample), _MOST_QUANTILES)
        places = ((np.arange(kept) + 0.5) * len(sample) / kept).astype(np.int64)
        quantiles = np.ascontiguousarray(ordered[places].T)
        return Reference(names, len(lists.signal_names), quantiles, len(sample))

    def verify(self) -> None:
        require(all(isinstance(name, str) for name in self.names), "a signal's name is not text")
        require_finite("the quantiles", self.quantiles, np.float32, len(self.names), None)
        counted = type(self.count) is int and type(self.signals) is int
        require(counted and 0 < self.quantiles.shape[1] <= self.count, "the reference is empty")


def observe(lists: RankedLists) -> tuple[list[str], Singles]:
    """Return names, and [lists, names]: each signal, and each feature's mean and highest value."""
    names = [f"{name}: {what}" for what in ("mean", "highest") for name in feature_labels(lists)]
    pools = [lists.in_blocks(_means_and_highest, 64)] if names else []
    observed = np.concatenate([lists.signals, *pools], axis=1, dtype=np.float32)
    return lists.signal_names + names, observed


def _means_and_highest(lists: RankedLists) -> Singles:
    values, starts = lists.features_of(np.arange(len(lists.rows))), lists.offsets[:-1]
    known = ~np.isnan(values)
    total = np.add.reduceat(np.where(known, values, 0), starts, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        means = total / np.add.reduceat(known, starts, dtype=np.int32)
    return np.hstack([means, np.fmax.reduceat(values, starts)], dtype=np.float32)


def feature_labels(lists: RankedLists) -> list[str]:
    """Return the features' names, with "feature" before a bare number."""
    return [f"feature {name}" if name.isdecimal() else name for name in lists.feature_names]


def comparable(observed: Array) -> Singles:
    """Return observations as finite numbers, with MISSING for NaN."""
    return np.asarray(np.nan_to_num(observed.astype(np.float32), copy=False, nan=MISSING))
