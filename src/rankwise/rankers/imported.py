"""Rankers that another system trained. They score, save and export, and cannot be refitted."""

from dataclasses import replace
from typing import Self

from rankwise.core.errors import SettingError
from rankwise.core.stored import require
from rankwise.core.types import Array, Doubles, Frame
from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.model.base import learned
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
    """Trees from RankLib or LightGBM. A feature's importance is its share of the splits.

    Attributes:
        by_position: The model knows its columns only by their order, as LightGBM's Column_0 does.
    """

    by_position: bool = False

    @classmethod
    def of(cls, source: str, features: Features, trees: Trees, by_position: bool = False) -> Self:
        model = cls(source=source, by_position=by_position)._adopt(features)
        model.trees_, model.gain_ = trees, trees.split_counts()
        model.verify()
        return model

    def _arranged(self, documents: Documents) -> Documents:
        have, own = documents.features, self.features_
        if self.by_position:
            have = _by_position(have, own)
        elif not set(own.names) <= set(have.names):  # LightGBM writes a space as an underscore
            have = replace(have, names=[name.replace(" ", "_") for name in have.names])
        return super()._arranged(replace(documents, features=have))


class ImportedLinear(Imported, LinearRanker, kind="imported-linear"):
    """A constant plus a weighted sum of the raw features, in which a missing value counts as 0."""

    constant_: float = learned()

    @classmethod
    def of(cls, source: str, features: Features, weights: Doubles, constant: float) -> Self:
        model = cls(source=source)._adopt(features)
        model.scaling_, model.weights_ = Scaling.none(len(weights)), weights
        model.constant_ = constant
        model.verify()
        return model

    def verify(self) -> None:
        super().verify()
        require(abs(self.constant_) < float("inf"), "the constant is NaN or infinity")

    def _score(self, values: Array) -> Doubles:
        return super()._score(values) + self.constant_


def _by_position(have: Features, own: Features) -> Features:
    """Number a LETOR file's features as the model does."""
    numbers = own.numbers or [0]
    if not have.numbers:
        return have
    # A feature 0, or one past the model's last, shows that its first number was misjudged.
    shift = 1 if have.numbers[0] < numbers[0] else 0
    if numbers[0] == 0 < have.numbers[0] and have.numbers[-1] == numbers[-1] + 1:
        shift = -1
    return Features.numbered([number + shift for number in have.numbers])
