"""The thesis's LightGBM regressor, on the top documents' features laid end to end."""

from typing import Annotated, Any

import numpy as np

from rankwise.core.stored import require
from rankwise.core.types import Doubles, Singles
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.model.base import learned
from rankwise.model.settings import Count, NonNegative, Within
from rankwise.model.spaces import Choice, Whole
from rankwise.rankers import boosting
from rankwise.rankers.trees import Trees
from rankwise.research.thesis.inputs import inputs_of

_COLUMNS_PER_TREE = 2_000
_MOST_CELLS = 2**28  # 1 GiB of training matrix


class BoostedTrees(ForecastMethod, kind="forecast-lightgbm"):
    """One sum of trees for each measure, stopped early on a fifth of the queries.

    Attributes:
        documents: How many of each list's first documents are read. Padding is a missing value.
        trees: The most trees to grow.
        min_leaf: The fewest queries in a leaf: a twentieth of them, up to 100.
        min_weight, max_depth, l1, l2: LightGBM's min_child_weight, max_depth, reg_alpha and
            reg_lambda.
    """

    documents: Annotated[int, Within(1, 1000)] = 30
    trees: Count = 500
    learning_rate: Annotated[float, Within(1e-6, 1)] = 0.04
    leaves: Annotated[int, Within(2, 4096)] = 10
    min_leaf: Annotated[int, Within(1, 2**31 - 1)] | None = None
    min_weight: NonNegative = 1e-3
    max_depth: Annotated[int, Within(1, 4096)] = 10
    l1: NonNegative = 0.0
    l2: NonNegative = 0.0
    patience: Count = 30

    forests_: list[Trees] = learned()

    @property
    def steps(self) -> int:
        return self.trees

    def settings_to_search(self, queries: int) -> dict[str, Any]:
        # The thesis's 100 to 500 queries a leaf would leave a small set with no split at all.
        unit = int(np.clip(queries // 200, 1, 20))
        penalties = [0.0, 1e-5, 1e-3, 1e-2, 1e-1, 1.0]
        return {
            "leaves": Whole(6, 50, step=4),
            "min_leaf": Whole(5 * unit, 25 * unit, step=unit),
            "min_weight": Choice(penalties[1:]),
            "max_depth": Whole(10, 100, step=10),
            "l1": Choice(penalties),
            "l2": Choice(penalties),
        }

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        width = self.documents * inputs_of(examples.lists, np.arange(1)).shape[1]
        order = np.random.default_rng(self.seed).permutation(len(examples))
        sample = examples.take(np.sort(order[: max(_MOST_CELLS // width, 1000)]))
        train, valid = sample.split(self.seed)
        train_values, valid_values = (part.lists.in_blocks(self._flat) for part in (train, valid))
        parameters = {
            "objective": "regression",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf or int(np.clip(len(train) // 20, 1, 100)),
            "min_sum_hessian_in_leaf": self.min_weight,
            "max_depth": self.max_depth,
            "lambda_l1": self.l1,
            "lambda_l2": self.l2,
            "max_bin": 31,
            "feature_fraction": min(0.3, _COLUMNS_PER_TREE / width),
        }
        self.forests_ = [
            boosting.boost(
                boosting.Examples(train_values, train.target[:, measure]),
                parameters,
                rounds=self.trees,
                valid=boosting.Examples(valid_values, valid.target[:, measure]),
                patience=self.patience,
                seed=self.seed,
                threads=self.threads,
                report=None if measure else report,
            ).trees
            for measure in range(examples.target.shape[1])
        ]

    def _predict(self, lists: RankedLists) -> Doubles:
        values = self._flat(lists)
        return np.column_stack([trees.predict(values, self.threads) for trees in self.forests_])

    def _flat(self, lists: RankedLists) -> Singles:
        entries, listed = lists.top(np.arange(len(lists)), self.documents)
        values = np.where(listed[..., None], inputs_of(lists, entries), np.nan)
        return values.reshape(len(lists), -1)

    @property
    def outputs(self) -> int:
        return len(self.forests_)

    def verify(self) -> None:
        sound = all(trees.outputs == 1 for trees in self.forests_)
        require(self.forests_ and sound, "the forecaster's trees are missing")
