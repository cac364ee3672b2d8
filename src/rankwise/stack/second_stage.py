"""The second stage: the chance that a user likes a candidate."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import serial_blas
from rankwise.core.types import Array, Doubles, Mask, Singles, for_kernel
from rankwise.rankers.boosting import Examples, boost
from rankwise.rankers.trees import Trees

_FARTHEST = 8.0  # standard deviations; a line should not be trusted far beyond its data
_TREES = {
    "objective": "binary",
    "learning_rate": 0.15,  # on anime, as good as 0.06 with a third of the trees to evaluate
    "num_leaves": 15,
    "min_data_in_leaf": 500,
    "feature_fraction": 0.5,
    "lambda_l2": 50,
    "max_bin": 63,
}
_LEAST_GAIN = 0.001  # of log loss, as a share


@dataclass(frozen=True, eq=False)
class SecondStage(Stored, kind="stack-scorer"):
    """A logistic regression, and trees on what it leaves unexplained.

    Trees alone waste a small data set on learning that a higher score is better.
    """

    names: list[str]
    centre: Singles
    spread: Singles
    weights: Doubles
    intercept: float
    trees: Trees | None = None

    @staticmethod
    def fit(
        signals: dict[str, Array],
        liked: Mask,
        aside: Mask,
        *,
        rounds: int,
        seed: int,
        threads: int | None,
    ) -> "SecondStage":
        """The trees stop, or are left out, by their loss on the rows that are set `aside`."""
        from sklearn.linear_model import LogisticRegression

        known = [column[~np.isnan(column)] for column in signals.values()]
        centre = np.array([part.mean() if len(part) else 0 for part in known], np.float32)
        spread = np.array([part.std() if len(part) else 0 for part in known], np.float32)
        spread[spread < 1e-3 * np.abs(centre) + 1e-6] = 1  # or rounding would count as a signal
        stage = SecondStage(list(signals), centre, spread, np.zeros(len(signals)), 0.0)
        columns = stage._standard(signals)
        rows = columns.T
        with serial_blas():
            line = LogisticRegression(C=0.3, solver="newton-cholesky")
            line.fit(rows.astype(np.float64), liked)
        stage = replace(stage, weights=line.coef_[0], intercept=float(line.intercept_[0]))
        if not rounds or not (liked[aside].any() and liked[~aside].any()):
            return stage

        odds = stage._log_odds(columns)
        train, valid = (Examples(rows[m], liked[m], start=odds[m]) for m in (~aside, aside))
        grown = boost(
            train, _TREES, rounds=rounds, valid=valid, patience=20, seed=seed, threads=threads
        )
        with_trees, sign = replace(stage, trees=grown.trees), np.where(liked[aside], -1, 1)
        before, after = (
            np.logaddexp(0, sign * model._log_odds(columns[:, aside])).mean()
            for model in (stage, with_trees)
        )
        return with_trees if after < (1 - _LEAST_GAIN) * before else stage

    def chances(self, signals: dict[str, Array]) -> Doubles:
        require(list(signals) == self.names, "The stack's second stage does not fit its first.")
        return np.asarray(1 / (1 + np.exp(-self._log_odds(self._standard(signals)).clip(-700))))

    def describe(self) -> str:
        trees = "" if self.trees is None else f" and {len(self.trees)} trees"
        return f"a logistic regression{trees}"

    def _standard(self, signals: dict[str, Array]) -> Singles:
        """Return [signals, candidates], in standard deviations. A missing value is 0."""
        columns = np.array(list(signals.values()), np.float32)
        _standardise(columns, self.centre, self.spread)
        return columns

    def _log_odds(self, columns: Singles) -> Doubles:
        odds = _weighted_sums(for_kernel(columns, np.float32), self.weights, self.intercept)
        return odds if self.trees is None else odds + self.trees.predict(columns.T, 1)

    def verify(self) -> None:
        count = len(self.names)
        require_finite("the signals' centres", self.centre, np.float32, count)
        require_finite("the signals' spreads", self.spread, np.float32, count)
        require_finite("the signals' weights", self.weights, np.float64, count)
        require(self.spread.all() and np.isfinite(self.intercept), "the stage has no scale")
        fits = self.trees is None or (self.trees.columns, self.trees.outputs) == (count, 1)
        require(fits, "the trees do not fit the signals")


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
