"""Rankers that another system trained. They score, save and export, and cannot be refitted."""

from typing import Self

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.types import Doubles, Frame
from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.rankers.base import Ranker
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.scaling import Scaling
from rankwise.rankers.trees import Trees


class Imported(Ranker):
    source: str = ""

    def fit(self, data: Documents | Frame, *, valid: Documents | Frame | None = None) -> Self:
        raise SettingError(
            f"A model from {self.source} cannot be trained here. Use it as it is, or train "
            "lambdamart or ranksvm."
        )


class ImportedTrees(Imported, TreeRanker, kind="imported-trees"):
    """Trees from RankLib or LightGBM. A feature's importance is its share of the splits."""

    @classmethod
    def of(cls, source: str, features: Features, trees: Trees) -> Self:
        model = cls(source=source)._adopt(features)
        model.trees_, model.gain_ = trees, trees.split_counts()
        model.verify()
        return model


class ImportedLinear(Imported, LinearRanker, kind="imported-linear"):
    """A weighted sum of the raw features, in which a missing value counts as 0."""

    @classmethod
    def of(cls, source: str, features: Features, weights: Doubles) -> Self:
        model, zeros = cls(source=source)._adopt(features), np.zeros(len(weights))
        model.scaling_, model.weights_ = Scaling(zeros, zeros, zeros, zeros + 1, zeros > 0), weights
        model.verify()
        return model
