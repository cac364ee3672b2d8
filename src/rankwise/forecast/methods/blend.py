"""The default forecaster: a kernel ridge, trees, the expected measure and a line, averaged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from rankwise.core.progress import track
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import even_spans, map_spans, serial_blas, thread_count
from rankwise.core.types import Array, Doubles, Positions, Singles
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport, held_out_folds
from rankwise.forecast.methods.expectation import Expectation
from rankwise.forecast.methods.kernel_ridge import KernelRidge, kernel_of
from rankwise.forecast.methods.pooling import Pooling
from rankwise.forecast.methods.simple_line import SimpleLine
from rankwise.forecast.signals.scale import Scale
from rankwise.forecast.skill import error_reduction
from rankwise.model.base import learned
from rankwise.model.settings import Count, NonNegative, Within
from rankwise.model.spaces import Real, Whole
from rankwise.rankers import boosting
from rankwise.rankers.trees import Trees

_BLOCK = 256
_LANDMARKS = 256, 1024  # a few columns of signals need fewer than many of pools
_SCALE_CELLS = 2**22
_MOST_TREE_COLUMNS = 384  # LETOR's 46 features pool to fewer, so they all stay

MEMBERS = ["ridge", "trees", "expectation", "simple line"]

_USUAL = np.array([0.6, 0.15, 0.25, 0.0])
_SIMPLE_ALONE = np.array([0.0, 0.0, 0.0, 1.0, 0.0])
_SPREAD = 0.2  # how far the data is expected to move a share
# Fitted shares flatter themselves, so they count for half when this many standard errors ahead.
_HANDICAP = 1.5


@dataclass(frozen=True, eq=False)
class Members(Stored, kind="forecast-members"):
    """The four models, fitted on the same lists. Trees have one forest for each measure."""

    ridge: KernelRidge
    forests: list[Trees]
    expectation: Expectation
    line: SimpleLine


class Blend(ForecastMethod, kind="forecast-blend"):
    """Four views of a list, weighted by how well each forecasts queries that it never saw.

    Lists are pooled a block at a time, so the rows of all of them are never held at once.

    Attributes:
        curvature: The weight of the ridge's Gaussian kernel beside its linear one.
        trees: The number of randomised trees for each measure.
        draws: How many sets of grades are drawn for the expected measure.
    """

    curvature: NonNegative = 4.0
    trees: Count = 150
    draws: Annotated[int, Within(1, 4096)] = 64

    pooling_: Pooling = learned()
    scale_: Scale = learned()
    members_: Members = learned()
    shares_: Doubles = learned()  # [MEMBERS and an intercept, measures]

    def settings_to_search(self, queries: int) -> dict[str, Any]:
        return {"curvature": Real(0.1, 30, log=True), "trees": Whole(50, 600, log=True)}

    def fit_checked(self, examples: JudgedLists) -> Doubles:
        """The folds that weigh the members also measure the skill, so they are fitted once."""
        vars(self).pop("_column_weights", None)
        with serial_blas():
            self._fit_scales(examples.lists)
            views = np.full((*examples.target.shape, len(MEMBERS)), np.nan)
            folds, refits = held_out_folds(examples, self.seed)
            for held in track(folds, "Fitting the forecaster"):
                self.members_ = self._fit_members(examples.take(~held))
                views[held] = examples.take(held).lists.in_blocks(self._views)
            if refits:
                self.members_ = self._fit_members(examples)

        target, group = examples.target, examples.group
        checked, fold = np.any(folds, axis=0), examples.folds(self.seed + 1)
        self.shares_ = fit_shares(views[checked], target[checked], group[checked])
        if refits and not checked.all():  # the intercept made up for the luck of one copy's sample
            self.shares_[-1] += (target - self.predict(examples.lists)).mean(axis=0)
        forecast = np.full(target.shape, np.nan)
        for number in np.unique(fold[checked]):
            held, rest = checked & (fold == number), checked & (fold != number)
            forecast[held] = mix(views[held], fit_shares(views[rest], target[rest], group[rest]))
        return np.asarray(np.clip(forecast, 0, 1))

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.fit_checked(examples)

    def _predict(self, lists: RankedLists) -> Doubles:
        return mix(self._views(lists), self.shares_)

    def _fit_scales(self, lists: RankedLists) -> None:
        self.pooling_ = Pooling.of(lists)
        width = lists.signals.shape[1] + self.pooling_.width
        sample = sample_rows(np.arange(len(lists)), max(_SCALE_CELLS // width, 1000), self.seed)
        self.scale_ = Scale.of(self.pooling_.apply(lists.take(sample)))

    def _fit_members(self, examples: JudgedLists) -> Members:
        expectation = Expectation.fit(
            examples, self._context, self.pooling_.scale, self.draws, self.seed
        )
        ridge, columns, tree_inputs = self._fit_ridge(examples)
        forests = [self._fit_forest(tree_inputs, columns, target) for target in examples.target.T]
        return Members(ridge, forests, expectation, SimpleLine.fit(examples))

    def _fit_ridge(self, examples: JudgedLists) -> tuple[KernelRidge, Positions, Singles]:
        """Also return the columns that the trees read, and their values, from the same pass."""
        count = int(np.clip(8 * len(self.scale_), *_LANDMARKS))
        sample = examples.take(sample_rows(np.arange(len(examples)), count, self.seed))
        landmarks = sample.lists.in_blocks(self._rows)
        columns = _strongest_columns(landmarks[:, : self._pools_width], sample.target)
        landmarks *= self._column_weights
        tree_inputs = np.empty((len(examples), len(columns)), np.float32)

        def kernel(start: int, stop: int) -> Doubles:
            rows = self._rows(examples.lists.span(start, stop))
            tree_inputs[start:stop] = rows[:, columns]
            rows *= self._column_weights
            return kernel_of(rows, landmarks, self.curvature)

        def blocks() -> Iterator[Doubles]:
            spans = even_spans(len(examples), _BLOCK)
            for first, last in even_spans(len(spans), thread_count(self.threads)):
                yield from map_spans(kernel, spans[first:last], self.threads)

        ridge = KernelRidge.fit(landmarks, self.curvature, blocks(), examples.target)
        return ridge, columns, tree_inputs

    def _fit_forest(self, inputs: Singles, columns: Positions, target: Doubles) -> Trees:
        count = len(inputs)
        parameters = {
            "objective": "regression",
            "extra_trees": True,
            "learning_rate": float(np.clip(np.sqrt(count) / 1000, 0.02, 0.07)),
            "num_leaves": int(np.clip(np.sqrt(count) / 4, 4, 24)),
            "min_data_in_leaf": int(np.clip(count // 40, 2, 40)),
            "feature_fraction": 0.5,
            "max_bin": 31,
            "force_row_wise": False,  # which would copy the chosen columns for every tree
            "force_col_wise": True,
            "bin_construct_sample_cnt": 2000,
        }
        trees = boosting.boost(
            boosting.Examples(inputs, target),
            parameters,
            rounds=self.trees,
            seed=self.seed,
            threads=self.threads,
        ).trees
        feature = columns[trees.feature].astype(np.int32)
        return replace(trees, columns=self._pools_width, feature=feature)

    def _views(self, lists: RankedLists) -> Doubles:
        """Return each member's forecasts, [lists, measures, MEMBERS]."""
        members, rows = self.members_, self._rows(lists)
        views = np.empty((len(lists), len(members.forests), len(MEMBERS)))
        views[..., 0] = members.ridge.predict(rows * self._column_weights)
        for measure, trees in enumerate(members.forests):
            views[:, measure, 1] = trees.predict(rows[:, : self._pools_width], 1)
        views[..., 2] = members.expectation.predict(lists, rows[:, : self._context_width])
        views[..., 3] = members.line.predict(lists)
        return views

    def _rows(self, lists: RankedLists) -> Singles:
        return self.scale_.apply(self.pooling_.apply(lists))

    def _context(self, lists: RankedLists) -> Singles:
        return lists.in_blocks(lambda some: self._rows(some)[:, : self._context_width].copy())

    @cached_property
    def _column_weights(self) -> Singles:
        """The ridge reads every column."""
        return self.pooling_.column_weights(len(self.scale_) - self.pooling_.width)

    @property
    def _pools_width(self) -> int:
        """The trees read no pairs."""
        return len(self.scale_) - self.pooling_.pairs

    @property
    def _context_width(self) -> int:
        """The grade model reads the signals and the features' means."""
        return len(self.scale_) - self.pooling_.width + len(self.pooling_.scale)

    @property
    def outputs(self) -> int:
        return int(self.shares_.shape[1])

    def verify(self) -> None:
        require_finite("the blend's shares", self.shares_, np.float64, len(MEMBERS) + 1, None)
        members = self.members_
        fits = (
            members.ridge.landmarks.shape[1] == len(self.scale_) >= self.pooling_.width
            and len(members.ridge.intercept) == len(members.forests) == self.outputs
            and members.line.weights.shape[1] == self.outputs
            and all(t.outputs == 1 and t.columns == self._pools_width for t in members.forests)
            and members.expectation.context_width == self._context_width
        )
        require(fits, "the blend's members do not fit its inputs")


def _strongest_columns(standard: Singles, target: Doubles) -> Positions:
    """Return the columns that go most with some measure, in their order."""
    strength = np.abs(Scale.of(target).apply(target).T @ standard).max(axis=0)
    return np.sort(np.argsort(-strength, kind="stable")[:_MOST_TREE_COLUMNS])


def fit_shares(views: Doubles, target: Doubles, group: Array) -> Doubles:
    """Weigh the members by their held-out forecasts, and shrink towards the simple line.

    The shares come from least squares, with none negative, drawn towards the usual ones. They
    replace the simple line only as far as they are likely to be better than it.

    Args:
        views: [lists, measures, MEMBERS], each member's forecasts for lists that it never saw.
        target: [lists, measures].
        group: Each list's query or user.

    Returns:
        [MEMBERS and an intercept, measures]
    """
    from scipy.optimize import nnls
    from scipy.special import ndtr

    shares = np.empty((len(MEMBERS) + 1, target.shape[1]))
    for measure, truth in enumerate(target.T):
        forecasts = views[:, measure]
        center = forecasts.mean(axis=0)
        pull = max(np.std(truth - forecasts @ _USUAL), 1e-6) / _SPREAD
        design = np.vstack([forecasts - center, pull * np.eye(len(MEMBERS))])
        found = nnls(design, np.r_[truth - truth.mean(), pull * _USUAL])[0]
        fitted = np.r_[found, truth.mean() - center @ found]
        ahead = error_reduction(forecasts @ found + fitted[-1], forecasts[:, -1], truth, group)
        trust = ndtr(2 * (ahead - _HANDICAP))
        shares[:, measure] = trust * fitted + (1 - trust) * _SIMPLE_ALONE
    return shares


def mix(views: Doubles, shares: Doubles) -> Doubles:
    """Return [lists, measures] from the members' forecasts and the shares of `fit_shares`."""
    return np.asarray((views * shares[:-1].T).sum(axis=2) + shares[-1])
