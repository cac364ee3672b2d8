"""The ranker that `stack` uses unless told: it learns each candidate's log odds of being liked."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import serial_blas
from rankwise.core.types import Array, Doubles, Singles, for_kernel
from rankwise.data.search.documents import Documents
from rankwise.model.base import learned
from rankwise.model.settings import Count, Positive, Share, Within
from rankwise.rankers.base import Ranker, Report
from rankwise.rankers.boosting import Examples, boost
from rankwise.rankers.trees import Trees

_FARTHEST = 8.0  # standard deviations; a line should not be trusted far beyond its data
_LEAST_GAIN = 0.001  # of log loss, as a share


@dataclass(frozen=True, eq=False)
class Line(Stored, kind="logistic-line"):
    """A logistic regression on signals in standard deviations. A missing value is the mean."""

    centre: Singles
    spread: Singles
    weights: Doubles
    intercept: float

    @staticmethod
    def fit(parts: list[Examples]) -> "Line":
        from sklearn.linear_model import LogisticRegression

        values = np.vstack([part.values for part in parts])
        known = [column[~np.isnan(column)] for column in np.ascontiguousarray(values.T)]
        centre = np.array([part.mean() if len(part) else 0 for part in known], np.float32)
        spread = np.array([part.std() if len(part) else 0 for part in known], np.float32)
        spread[spread < 1e-3 * np.abs(centre) + 1e-6] = 1  # or rounding would count as a signal
        rows = Line(centre, spread, np.zeros(len(centre)), 0.0).standard(values)
        liked = np.concatenate([part.target for part in parts])
        weight = np.concatenate([np.asarray(part.weight) for part in parts])
        with serial_blas():
            fitted = LogisticRegression(C=0.3, solver="newton-cholesky")
            fitted.fit(rows.astype(np.float64), liked, weight)
        return Line(centre, spread, fitted.coef_[0], float(fitted.intercept_[0]))

    def standard(self, values: Array) -> Singles:
        """Return [candidates, signals], laid out signal by signal."""
        columns = np.array(values.T, np.float32, order="C")
        _standardise(columns, self.centre, self.spread)
        return columns.T

    def log_odds(self, standard: Singles) -> Doubles:
        return _weighted_sums(for_kernel(standard.T, np.float32), self.weights, self.intercept)

    def verify(self) -> None:
        require_finite("the signals' weights", self.weights, np.float64, None)
        require_finite("the signals' centres", self.centre, np.float32, len(self.weights))
        require_finite("the signals' spreads", self.spread, np.float32, len(self.weights))
        require(self.spread.all() and np.isfinite(self.intercept), "the line has no scale")


class Pointwise(Ranker, kind="pointwise"):
    """Boosted trees on the log loss, which start from a logistic regression if it is `linear`.

    Trees alone waste a small data set on learning that a higher score is better. After a line,
    they stay only if they help on the validation data. The other settings are `LambdaMART`'s.
    """

    linear: bool = True
    trees: Annotated[int, Within(0)] = 300
    leaves: Count = 15
    min_leaf: Count = 500
    learning_rate: Positive = 0.15  # on anime, as good as 0.06 with a third of the trees
    feature_share: Share = 0.5
    patience: Count = 20

    line_: Line | None = learned()
    trees_: Trees | None = learned()

    def describe(self) -> str:
        line = [] if self.line_ is None else ["a logistic regression"]
        return " and ".join(line + ([] if self.trees_ is None else [f"{len(self.trees_)} trees"]))

    def _fit(self, data: Documents, valid: Documents | None, report: Report | None) -> None:
        assert valid is not None
        parts = [Examples(d.values, d.grades() > 0, weight=d.weight) for d in (data, valid)]
        self.line_ = line = Line.fit(parts) if self.linear or not self.trees else None
        self.trees_ = None
        if not self.trees:
            return
        if line is not None:
            parts = [part._replace(values=line.standard(part.values)) for part in parts]
            parts = [part._replace(start=line.log_odds(part.values)) for part in parts]
        train, held = parts
        parameters = {
            "objective": "binary",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf,
            "feature_fraction": self.feature_share,
            "lambda_l2": 50,
            "max_bin": 63,
            "bin_construct_sample_cnt": 20_000,  # the usual 200,000 take as long as 50 trees
        }
        self.trees_ = boost(
            train,
            parameters,
            rounds=self.trees,
            valid=held,
            patience=self.patience,
            seed=self.seed,
            threads=self.threads,
        ).trees
        if held.start is not None:
            after = _log_loss(held, self._score(valid.values))
            helps = after < (1 - _LEAST_GAIN) * _log_loss(held, held.start)
            self.trees_ = self.trees_ if helps else None

    def _score(self, values: Array) -> Doubles:
        odds = np.zeros(len(values))
        if self.line_ is not None:
            values = self.line_.standard(values)
            odds = self.line_.log_odds(values)
        return odds if self.trees_ is None else odds + self.trees_.predict(values, 1)

    def verify(self) -> None:
        super().verify()
        line, trees, count = self.line_, self.trees_, len(self.features_)
        fits = line is None or len(line.weights) == count
        fits &= trees is None or (trees.columns, trees.outputs) == (count, 1)
        require(fits, "the second stage does not fit the signals")


def _log_loss(examples: Examples, odds: Doubles) -> float:
    losses = np.logaddexp(0, np.where(examples.target, -odds, odds))
    return float(np.average(losses, weights=examples.weight))


@kernel
def _standardise(columns: Singles, centre: Singles, spread: Singles) -> None:
    farthest = np.float32(_FARTHEST)
    for signal in range(len(columns)):
        column, middle, unit = columns[signal], centre[signal], spread[signal]
        for at in range(len(column)):
            value = (column[at] - middle) / unit
            column[at] = np.float32(0) if np.isnan(value) else min(max(value, -farthest), farthest)


@kernel
def _weighted_sums(columns: Singles, weights: Doubles, intercept: float) -> Doubles:
    """BLAS would round a candidate by its place in the batch, and so change ties."""
    sums = np.full(columns.shape[1], intercept)
    for signal in range(len(columns)):
        column, weight = columns[signal], weights[signal]
        for at in range(len(column)):
            sums[at] += weight * column[at]
    return sums
