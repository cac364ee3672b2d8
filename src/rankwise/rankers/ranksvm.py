"""Ranking SVM (Joachims, 2002): a linear score, trained on every pair without listing them."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np

from rankwise.core.progress import note
from rankwise.core.types import Doubles
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import Matrix, is_sparse
from rankwise.model.base import learned
from rankwise.model.settings import Within
from rankwise.model.spaces import Range, Real
from rankwise.rankers.base import Report, mean_ndcg
from rankwise.rankers.hinge import PairwiseHinge
from rankwise.rankers.layers import (
    LayeredRanker,
    forward,
    scaling_of,
    source_columns,
    with_indicators,
)
from rankwise.rankers.monotone import Monotone, monotone_signs
from rankwise.rankers.scaling import Scaling

_STRENGTHS = [0.1, 1.0, 10.0, 100.0, 1000.0]
_USUAL_STRENGTH = 10.0
_WORTH_COMPRESSING = 0.01  # in nDCG@10; a model that stays linear can be exported


class LinearRanker(LayeredRanker):
    """A ranker whose score is a weighted sum of the scaled features."""

    def form_for(self, system: str) -> str:
        return "linear"

    def score_at_zero(self) -> float:
        """Return the score of a row of zeros: the constant that goes with weights on raw values."""
        return float(self._score(np.zeros((1, len(self.features_)), np.float32))[0])

    def _score_sparse(self, values: Matrix) -> Doubles:
        if self.scaling_.compressed.any():
            return super()._score_sparse(values)
        return np.asarray(values @ (self.scaling_.scale * self.weights_) + self.score_at_zero())


class _Solution(NamedTuple):
    ndcg: float
    c: float
    scaling: Scaling
    weights: Doubles


class RankSVM(LinearRanker, kind="ranksvm"):
    """A weighted sum of the features, learned from pairs.

    It minimises ½‖w‖² + C·L, where L is the mean over queries of their pairs' squared hinge.

    Attributes:
        c: The weight of the loss. By default the best of five on validation data, or else 10.
        scaling: `linear` standardises each feature, and `log` first compresses heavy tails.
            `auto` takes `log` only where it adds 0.01 to nDCG@10, since it rules out export.
            On a wide and sparse file it stays linear.
        monotone: Features whose weight may only be positive, or only negative, as {"age": "down"}.
    """

    search_space: ClassVar[dict[str, Range]] = {"c": Real(0.01, 10_000, log=True)}

    c: Annotated[float, Within(1e-9, 1e9)] | None = None
    scaling: Literal["auto", "linear", "log"] = "auto"
    monotone: Monotone = None

    c_: float = learned()

    def chosen_settings(self, losses: Sequence[float]) -> dict[str, Any]:
        return {"c": self.c_} if self.c is None else {}

    def summary(self) -> dict[str, Any]:
        columns = source_columns(self.features_)[self.scaling_.compressed]
        compressed = [self.features_.names[column] for column in columns]
        return super().summary() | {"c used": self.c_, "on a log scale": ", ".join(compressed)}

    def _fit(self, data: Documents, valid: Documents | None, report: Report | None) -> None:
        if is_sparse(data.stored) and self.scaling != "log":
            values, first = data.stored, Scaling.of_sparse(data.stored)
        else:
            values = with_indicators(data.values, data.features)
            first = scaling_of(values, data.features, compress=self.scaling == "log")
        best = self._solve(data, valid, values, first)
        if self.scaling == "auto" and not is_sparse(values):
            logs = scaling_of(values, data.features, compress=True)
            rival = self._solve(data, valid, values, logs) if logs.compressed.any() else best
            if rival.ndcg > best.ndcg + _WORTH_COMPRESSING:
                best = rival
                note(f"Heavy-tailed features put on a log scale: {logs.compressed.sum():,}.")
        if self.c is None and valid is not None:
            note(f"Chose c = {best.c:g} on the validation data.")
        self.c_, self.scaling_, self.weights_ = best.c, best.scaling, best.weights

    def _solve(
        self, data: Documents, valid: Documents | None, values: Matrix, scaling: Scaling
    ) -> _Solution:
        choose = self.c is None and valid is not None
        strengths = _STRENGTHS if choose else [float(self.c or _USUAL_STRENGTH)]
        signs = monotone_signs(self.monotone, data.features)[source_columns(data.features)]
        # Taking away the mean changes no pair's difference, and would fill the zeros.
        sparse = is_sparse(values)
        scaled = values.multiply(scaling.scale).tocsr() if sparse else scaling.apply(values)
        hinge = PairwiseHinge(data, scaled, self.threads)
        judge = data if valid is None else valid
        if valid is not None:
            values = valid.stored if sparse else with_indicators(valid.values, data.features)
        solutions = []
        for c, weights in zip(strengths, hinge.minimize(strengths, signs), strict=True):
            if is_sparse(values):
                scores = values @ (scaling.scale * weights)
            else:
                scores = forward(values, scaling, [], weights, self.threads)
            solutions.append(_Solution(mean_ndcg(judge, scores), c, scaling, weights))
        return max(solutions, key=lambda solution: solution.ndcg)
