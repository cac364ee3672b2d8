"""Ranking SVM (Joachims, 2002): a linear score, trained on every pair without listing them."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from rankwise.core.progress import note
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Array, Doubles
from rankwise.data.documents import Documents
from rankwise.model.base import learned
from rankwise.model.settings import Within
from rankwise.rankers.base import Ranker, Report, mean_ndcg
from rankwise.rankers.hinge import PairwiseHinge
from rankwise.rankers.layers import forward
from rankwise.rankers.scaling import Scaling

_STRENGTHS = [0.1, 1.0, 10.0, 100.0, 1000.0]
_USUAL_STRENGTH = 10.0
_WORTH_COMPRESSING = 0.01  # in nDCG@10; a model that stays linear can be exported


class LinearRanker(Ranker):
    """A ranker whose score is a weighted sum of the scaled features."""

    scaling_: Scaling = learned()
    weights_: Doubles = learned()

    def verify(self) -> None:
        super().verify()
        fits = isinstance(self.scaling_, Scaling) and len(self.scaling_) == len(self.features_)
        require(fits, "the scaling does not fit the features")
        require_finite("the weights", self.weights_, np.float64, len(self.features_))

    def _score(self, values: Array) -> Doubles:
        return forward(values, self.scaling_, [], self.weights_, self.threads)

    def _importance(self) -> Doubles:
        return np.abs(self.weights_)


class _Solution(NamedTuple):
    ndcg: float
    c: float
    scaling: Scaling
    weights: Doubles


class RankSVM(LinearRanker, kind="ranksvm"):
    """Minimises ½‖w‖² + C·L, where L is the mean over queries of their pairs' squared hinge.

    Attributes:
        c: The weight of the loss. By default the best of five on validation data, or else 10.
        scaling: `linear` standardises each feature, and `log` first compresses heavy tails.
            `auto` takes `log` only where it adds 0.01 to nDCG@10, since it rules out export.
    """

    c: Annotated[float, Within(1e-9, 1e9)] | None = None
    scaling: Literal["auto", "linear", "log"] = "auto"

    c_: float = learned()

    def summary(self) -> dict[str, Any]:
        compressed = np.array(self.features_.names)[self.scaling_.compressed].tolist()
        return super().summary() | {"c used": self.c_, "on a log scale": ", ".join(compressed)}

    def _fit(self, data: Documents, valid: Documents | None, report: Report | None) -> None:
        best = self._solve(data, valid, Scaling.of(data.values, compress=self.scaling == "log"))
        if self.scaling == "auto":
            logs = Scaling.of(data.values, compress=True)
            rival = self._solve(data, valid, logs) if logs.compressed.any() else best
            if rival.ndcg > best.ndcg + _WORTH_COMPRESSING:
                best = rival
                note(f"Heavy-tailed features put on a log scale: {logs.compressed.sum():,}.")
        if self.c is None and valid is not None:
            note(f"Chose c = {best.c:g} on the validation data.")
        self.c_, self.scaling_, self.weights_ = best.c, best.scaling, best.weights

    def _solve(self, data: Documents, valid: Documents | None, scaling: Scaling) -> _Solution:
        choose = self.c is None and valid is not None
        strengths = _STRENGTHS if choose else [float(self.c or _USUAL_STRENGTH)]
        hinge = PairwiseHinge(data, scaling.apply(data.values), self.threads)
        judge = data if valid is None else valid
        solutions = [
            _Solution(
                mean_ndcg(judge, forward(judge.values, scaling, [], w, self.threads)), c, scaling, w
            )
            for c, w in zip(strengths, hinge.minimize(strengths), strict=True)
        ]
        return max(solutions, key=lambda solution: solution.ndcg)
