"""The default forecaster: a kernel ridge, randomised trees and the expected measure, averaged."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from rankwise.core.progress import track
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Array, Doubles, Singles
from rankwise.forecast.lists import Examples, Lists
from rankwise.forecast.methods.base import Method, Report, held_out_folds
from rankwise.forecast.methods.expectation import Expectation
from rankwise.forecast.methods.kernel_ridge import KernelRidge
from rankwise.forecast.methods.pooling import Pooling
from rankwise.forecast.scale import Scale
from rankwise.model.base import learned
from rankwise.model.settings import Count, NonNegative, Within
from rankwise.rankers import boosting
from rankwise.rankers.trees import Trees

MEMBERS = ["ridge", "trees", "expectation"]

_USUAL_SHARES = np.array([0.6, 0.15, 0.25])
_SHARE_SPREAD = 0.2  # how far the data is expected to move a share
_COLUMNS_PER_TREE = 500


@dataclass(frozen=True, eq=False)
class Members(Stored, kind="forecast-members"):
    """The three models, fitted on the same lists. Trees have one forest for each measure."""

    ridge: KernelRidge
    forests: list[Trees]
    expectation: Expectation

    def verify(self) -> None:
        forests = all(isinstance(trees, Trees) and trees.outputs == 1 for trees in self.forests)
        others = isinstance(self.ridge, KernelRidge) and isinstance(self.expectation, Expectation)
        require(forests and others, "a member of the blend is missing")


class Blend(Method, kind="forecast-blend"):
    """Three views of a list, weighted by how well each forecasts queries that it never saw.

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

    def search_space(self, queries: int) -> dict[str, Any]:
        from rankwise.tuning.hyperband import Real, Whole

        return {"curvature": Real(0.1, 30, log=True), "trees": Whole(50, 600, log=True)}

    def fit_checked(self, examples: Examples) -> Doubles:
        """The folds that weigh the members also measure the skill, so they are fitted once."""
        with serial_blas():
            self.pooling_ = Pooling.of(examples.lists)
            rows = self.pooling_.apply(examples.lists)
            self.scale_ = Scale.of(rows)
            for start, stop in even_spans(len(rows), 1024):
                rows[start:stop] = self.scale_.apply(rows[start:stop])
            views = np.full((*examples.target.shape, len(MEMBERS)), np.nan)
            folds = held_out_folds(examples, self.seed)
            for held in track(folds, "Fitting the forecaster"):
                self.members_ = self._fit_members(examples.take(~held), rows[~held])
                views[held] = self._views(examples.lists.take(np.flatnonzero(held)), rows[held])
            if folds[1:]:
                self.members_ = self._fit_members(examples, rows)

        checked, fold = np.any(folds, axis=0), examples.folds(self.seed + 1)
        self.shares_ = _fit_shares(views[checked], examples.target[checked])
        forecast = np.full(examples.target.shape, np.nan)
        for number in np.unique(fold[checked]):
            held, rest = checked & (fold == number), checked & (fold != number)
            forecast[held] = _mix(views[held], _fit_shares(views[rest], examples.target[rest]))
        return np.asarray(np.clip(forecast, 0, 1))

    def _fit(self, examples: Examples, report: Report) -> None:
        self.fit_checked(examples)

    def _predict(self, lists: Lists) -> Doubles:
        rows = self.scale_.apply(self.pooling_.apply(lists))
        return _mix(self._views(lists, rows), self.shares_)

    def _fit_members(self, examples: Examples, rows: Singles) -> Members:
        weighted, pools, context = self._inputs(examples.lists, rows)
        ridge = KernelRidge.fit(weighted, examples.target, self.curvature, self.seed)
        parameters = {
            "objective": "regression",
            "extra_trees": True,
            "learning_rate": float(np.clip(np.sqrt(len(rows)) / 1000, 0.02, 0.07)),
            "num_leaves": int(np.clip(np.sqrt(len(rows)) / 4, 4, 24)),
            "min_data_in_leaf": int(np.clip(len(rows) // 40, 2, 40)),
            "feature_fraction": min(0.5, _COLUMNS_PER_TREE / pools.shape[1]),
            "max_bin": 31,
        }
        forests = [
            boosting.boost(
                boosting.Examples(pools, target),
                parameters,
                rounds=self.trees,
                seed=self.seed,
                threads=self.threads,
            ).trees
            for target in examples.target.T
        ]
        features = self.pooling_.scale
        expectation = Expectation.fit(examples, context, features, self.draws, self.seed)
        return Members(ridge, forests, expectation)

    def _views(self, lists: Lists, rows: Singles) -> Doubles:
        """Return each member's forecasts, [lists, measures, MEMBERS]."""
        members, (weighted, pools, context) = self.members_, self._inputs(lists, rows)
        trees = np.column_stack([trees.predict(pools, self.threads) for trees in members.forests])
        expected = members.expectation.predict(lists, context)
        return np.stack([members.ridge.predict(weighted), trees, expected], axis=2)

    def _inputs(self, lists: Lists, rows: Singles) -> tuple[Singles, Singles, Singles]:
        """The ridge reads all, the trees no pairs, and the grade model signals and means."""
        signals, pooling = lists.signals.shape[1], self.pooling_
        pools = rows[:, : rows.shape[1] - pooling.pairs]
        context = rows[:, : signals + len(pooling.scale)]
        return rows * pooling.column_weights(signals), pools, context

    @property
    def outputs(self) -> int:
        return int(self.shares_.shape[1])

    def verify(self) -> None:
        parts = zip(
            (self.pooling_, self.scale_, self.members_), (Pooling, Scale, Members), strict=True
        )
        require(all(isinstance(*part) for part in parts), "a part of the blend is missing")
        require_finite("the blend's shares", self.shares_, np.float64, len(MEMBERS) + 1, None)
        members, pooling, width = self.members_, self.pooling_, len(self.scale_)
        signals, features = width - pooling.width, len(pooling.scale)
        fits = (
            members.ridge.landmarks.shape[1] == width
            and len(members.ridge.intercept) == len(members.forests) == self.outputs
            and all(trees.columns == width - pooling.pairs for trees in members.forests)
            and members.expectation.context_width == signals + features
        )
        require(fits, "the blend's members do not fit its inputs")


def _mix(views: Doubles, shares: Doubles) -> Doubles:
    return np.asarray((views * shares[:-1].T).sum(axis=2) + shares[-1])


def _fit_shares(views: Array, target: Doubles) -> Doubles:
    """Least squares with no negative share, drawn towards the usual shares when data is scarce."""
    from scipy.optimize import nnls

    shares = np.empty((len(MEMBERS) + 1, target.shape[1]))
    for measure, truth in enumerate(target.T):
        forecasts = views[:, measure]
        pull = max(np.std(truth - forecasts @ _USUAL_SHARES), 1e-6) / _SHARE_SPREAD
        design = np.vstack([forecasts - forecasts.mean(axis=0), pull * np.eye(len(MEMBERS))])
        found = nnls(design, np.r_[truth - truth.mean(), pull * _USUAL_SHARES])[0]
        shares[:, measure] = np.r_[found, truth.mean() - forecasts.mean(axis=0) @ found]
    return shares
