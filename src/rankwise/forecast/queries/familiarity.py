"""Telling input like training's from input about which a forecaster knows nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.jit import summing_kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import serial_blas
from rankwise.core.types import Array, Doubles, Mask, Singles, for_kernel
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.signals.scale import Scale
from rankwise.forecast.signals.scores import SCORE_SIGNALS

UNFAMILIAR = (
    "The input is unlike training's, so the interval is as wide as can be. Check that the features "
    "or scores are made as they were, or train again."
)

_DOCUMENTS = 5
_MOST_LISTS = 2000
_MOST_AXES = 64
_LEAST_VARIANCE = 0.05  # so that columns which were nearly equal may differ a little
_NEVER_MISSING = 6.0  # the standard score of a missing value, where training had none
# The limit is so many times the distance that one list in a hundred passes. On MQ2008, OHSUMED and
# generated queries, new lists seldom passed these, and random or rescaled features did.
_FEATURE_MARGIN, _SCORE_MARGIN = 2.0, 5.0
# NQC and SMV divide by a mean score, which can be near 0 in any list.
_STEADY = [at for at, name in enumerate(SCORE_SIGNALS) if not name.endswith(("NQC", "SMV"))]


@dataclass(frozen=True, eq=False)
class Familiarity(Stored, kind="forecast-familiarity"):
    """The squared Mahalanobis distance from training's lists, and how far is too far.

    It reads either the statistics of a list's scores, or the features of its first documents, of
    which the middle distance counts. So one odd document marks no list.

    Attributes:
        missing: The standard score that a missing value takes, for each column.
        axes: [columns, axes], the main directions of training's standard scores.
        variances: Along each axis, and last in any other direction.
    """

    reads_features: bool
    scale: Scale
    missing: Singles
    axes: Singles
    variances: Singles
    limit: float

    @staticmethod
    def of_each_view(lists: RankedLists, seed: int) -> list["Familiarity"]:
        """Learn what is usual for the lists' scores, and for any features."""
        order = np.random.default_rng(seed).permutation(len(lists))[:_MOST_LISTS]
        views = [False, True] if lists.feature_names else [False]
        with serial_blas():
            return [Familiarity._fit(lists.take(order), view) for view in views]

    @staticmethod
    def _fit(lists: RankedLists, reads_features: bool) -> "Familiarity":
        """Half of the lists give the axes. All give the limit, so it holds for lists unseen."""
        everything = _rows(lists, reads_features)
        missing = np.where(np.isnan(everything).any(axis=(0, 1)), 0, _NEVER_MISSING)
        rows = everything[::2].reshape(-1, everything.shape[2])
        scale = Scale.of(rows)
        standard = scale.apply(rows)
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        kept = min(len(variances), _MOST_AXES)
        rest = variances[:-kept].mean() if len(variances) > kept else 1.0
        spreads = np.r_[variances[-kept:], rest] + _LEAST_VARIANCE
        axes = np.ascontiguousarray(axes[:, -kept:], np.float32)
        missing, spreads = missing.astype(np.float32), spreads.astype(np.float32)
        bare = Familiarity(reads_features, scale, missing, axes, spreads, 0.0)
        usual = np.quantile(lists.in_blocks(bare.distances), 0.99, method="higher")
        margin = _FEATURE_MARGIN if reads_features else _SCORE_MARGIN
        return replace(bare, limit=margin * max(float(usual), len(variances)))

    def distances(self, lists: RankedLists) -> Doubles:
        """Return each list's squared distance."""
        rows = for_kernel(_rows(lists, self.reads_features), np.float64)
        scale = self.scale.center, self.scale.factor
        return _middle_distances(rows, *scale, self.missing, self._axes_by_row, self.variances)

    @cached_property
    def _axes_by_row(self) -> Doubles:
        return np.ascontiguousarray(self.axes.T, np.float64)

    def verify(self) -> None:
        require(self.limit > 0, "the usual input is missing")
        require_finite("the missing values", self.missing, np.float32, len(self.scale))
        require_finite("the usual input's axes", self.axes, np.float32, len(self.scale), None)
        require_finite("their variances", self.variances, np.float32, self.axes.shape[1] + 1)


def with_unfamiliar(
    found: Forecasts, views: Sequence[Familiarity], usual: Predictor, below: float | None
) -> Forecasts:
    """Mark the lists whose input is unlike training's, and claim no skill for them.

    Such a list may score anything. It is forecast no better than training's mean list, and no
    floor lets it through.
    """
    lists = found.lists
    marks: Mask = np.zeros(len(lists), np.bool_)
    for view in views:
        if lists.feature_names or not view.reads_features:
            marks |= lists.in_blocks(view.distances) > view.limit
    if not marks.any():
        return found
    truths = [usual.stated(calibration.truths) for calibration in usual.calibrations]
    ends = usual.stated(np.array([0.0, 1.0]))
    unskilled = replace(
        found,
        forecast=np.minimum(found.forecast, [own.mean() for own in truths]),
        low=np.full_like(found.low, ends[0]),
        high=np.full_like(found.high, ends[1]),
    )
    if below is not None and found.chance_below is not None:
        rates = [(own < below).mean() for own in truths]
        unskilled = replace(unskilled, chance_below=np.maximum(found.chance_below, rates))
    if found.held_back is not None:
        unskilled = replace(unskilled, held_back=np.ones_like(found.held_back))
    marked = found.mixed_with(unskilled, marks[:, None]).remarking(marks.tolist(), UNFAMILIAR)
    return replace(marked, unfamiliar=marks)


def _rows(lists: RankedLists, reads_features: bool) -> Array:
    """Return [lists, rows, columns]. A short list repeats its documents."""
    if not reads_features:
        return lists.signals[:, None, _STEADY]
    place = np.arange(_DOCUMENTS) % lists.lengths[:, None]
    return lists.features_of(lists.offsets[:-1, None] + place)


@summing_kernel
def _middle_distances(
    rows: Doubles,
    center: Doubles,
    factor: Doubles,
    missing: Singles,
    axes: Doubles,
    variances: Singles,
) -> Doubles:
    """With z in standard scores, d² = ‖z‖²/v + Σₖ (z·axisₖ)²·(1/vₖ − 1/v), where v is the rest."""
    middle, ordered = np.empty(len(rows)), np.empty(rows.shape[1])
    standard, rest = np.empty(rows.shape[2]), variances[-1]
    for own in range(len(rows)):
        for count, row in enumerate(rows[own]):
            distance = 0.0
            for column in range(len(row)):
                score = (row[column] - center[column]) * factor[column]
                standard[column] = min(max(score, -1e6), 1e6) if score == score else missing[column]
                distance += standard[column] ** 2 / rest
            for axis in range(len(axes)):
                along = 0.0
                for column in range(len(row)):
                    along += standard[column] * axes[axis, column]
                distance += along * along * (1 / variances[axis] - 1 / rest)
            at = count
            while at > 0 and ordered[at - 1] > distance:
                ordered[at], at = ordered[at - 1], at - 1
            ordered[at] = distance
        middle[own] = ordered[len(ordered) // 2]
    return middle
