"""Rankers that another system trained. They score, save and export, and cannot be refitted."""

from dataclasses import replace
from typing import Self

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.limits import MAX_FEATURES
from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.core.types import Array, Doubles, Frame, Mask
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.tables.columns import some
from rankwise.model.base import learned
from rankwise.rankers.base import Ranker
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.scaling import Scaling
from rankwise.rankers.trees import Trees


class Imported(Ranker):
    """A ranker read from another system's file.

    Attributes:
        source: The system's name.
        by_position: The model knows its columns only by their order, as LightGBM's Column_0 does.
    """

    source: str = ""
    by_position: bool = False

    def fit(self, data: Documents | Frame, *, valid: Documents | Frame | None = None) -> Self:
        raise SettingError(
            f"A model from {self.source} cannot be trained here. Use it as it is, or train "
            "lambdamart or ranksvm."
        )

    def _arranged(self, documents: Documents) -> Documents:
        have = self._as_named_here(documents.features)
        return super()._arranged(replace(documents, values=documents.stored, features=have))

    def _as_named_here(self, have: Features) -> Features:
        if self.by_position:
            return _by_position(have, self.features_)
        if set(self.features_.names) <= set(have.names):
            return have
        # LightGBM writes a space as an underscore.
        return have.renamed([name.replace(" ", "_") for name in have.names], have.numbers)


class ImportedTrees(Imported, TreeRanker, kind="imported-trees"):
    """Trees from RankLib, LightGBM or XGBoost. A feature's importance is its share of splits.

    Attributes:
        left_out_is_missing: What a LETOR row leaves out is missing, as in XGBoost, and not 0.
        missing: A value that stands for a missing one, as XGBoost's `missing=0` makes 0.
        missing_is_unknown: Training had gaps, and the model's file does not say what marked them.
    """

    left_out_is_missing: bool = False
    missing: float | None = None
    missing_is_unknown: bool = False

    @classmethod
    def of(cls, source: str, features: Features, trees: Trees, by_position: bool = False) -> Self:
        """Return a fitted model, whose trees split on the columns of `features`."""
        model = cls(source=source, by_position=by_position)._adopt(features)
        model.trees_, model.gain_ = trees, trees.split_counts()
        model.verify()
        return model

    def form_for(self, system: str) -> str:
        if self.missing is not None:
            raise SettingError(f"This model takes {self.missing:g} for missing, as no export can.")
        return super().form_for(system)

    def learned_gaps(self) -> Mask:
        # XGBoost gives missing values a way though it saw none.
        return super().learned_gaps() & (self.source != "XGBoost" or self.left_out_is_missing)

    def _arranged(self, documents: Documents) -> Documents:
        arranged = self._with_left_out(documents)
        if self.missing is not None:
            is_missing = arranged.values == np.float32(self.missing)
            return replace(arranged, values=np.where(is_missing, np.nan, arranged.values))
        if self.missing_is_unknown:
            self._doubt_zeros(arranged)
        return arranged

    def _doubt_zeros(self, documents: Documents) -> None:
        """Zeros, and no gap anywhere, are what the data of a model with `missing=0` looks like."""
        trees, values = self.trees_, documents.values
        if np.isnan(values).any():
            return
        # Where a column had no gaps, all its splits send them the same way.
        left, right = (trees.columns_of(trees.missing_left == way) for way in (True, False))
        doubtful = np.flatnonzero(left & right & self.learned_gaps() & ~values.all(axis=0))
        if not len(doubtful):
            return
        problem = (
            f"This model was trained with missing values, and the data has none, but zeros in "
            f"{some([self.features_.names[at] for at in doubtful])}. {self.source}'s file does not "
            "say whether 0 marked them. Call booster.set_attr(missing='0') or (missing='nan') "
            "before save_model."
        )
        if len(documents) > 1:
            raise InputError(problem)
        warn(problem)  # one query may have no gap by chance

    def _with_left_out(self, documents: Documents) -> Documents:
        given = self._as_named_here(documents.features).numbers
        if not self.left_out_is_missing or given is None:
            return super()._arranged(documents)
        arranged = super()._arranged(documents.with_left_out_as_missing())
        if self.features_.numbers is None:
            return arranged
        in_no_row = ~np.isin(self.features_.numbers, given)
        return replace(arranged, values=np.where(in_no_row, np.nan, arranged.values))


class ImportedLinear(Imported, LinearRanker, kind="imported-linear"):
    """A constant plus a weighted sum of the raw features, in which a missing value counts as 0."""

    constant_: float = learned()

    @classmethod
    def of(
        cls,
        source: str,
        features: Features,
        weights: Doubles,
        constant: float,
        by_position: bool = False,
    ) -> Self:
        """Return a fitted model, with a weight for each of `features`."""
        model = cls(source=source, by_position=by_position)._adopt(features)
        model.scaling_, model.weights_ = Scaling.none(len(weights)), weights
        model.constant_ = constant
        model.verify()
        return model

    def verify(self) -> None:
        super().verify()
        require(abs(self.constant_) < float("inf"), "the constant is NaN or infinity")

    def _score(self, values: Array) -> Doubles:
        return super()._score(values) + self.constant_


def positional_features(system: str, columns: int, first_is_used: bool) -> Features:
    """Number the columns as a LETOR file's features, and say which number the first one gets.

    Given such a file itself, a tool keeps an empty column for the absent feature 0.

    >>> positional_features("XGBoost", 2, first_is_used=True).numbers
    [1, 2]
    """
    require(0 < columns <= MAX_FEATURES, f"it has no features, or more than {MAX_FEATURES:,}")
    first = int(first_is_used)
    note(
        f"The {system} model has no feature names. Its first column is taken for feature {first}, "
        f"unless the data's own numbers show otherwise. In a table, name it f{first}, and so on."
    )
    return Features.numbered(list(range(first, first + columns)))


def _by_position(have: Features, own: Features) -> Features:
    """Number a LETOR file's features, or a table's f1, f2, …, as the model does."""
    numbers, given = own.numbers or [0], have.numbers or have.numbers_in_names()
    if not given:
        return have
    # A feature 0, or one past the model's last, shows that its first number was misjudged.
    shift = 1 if min(given) < numbers[0] else 0
    if numbers[0] == 0 < min(given) and max(given) == numbers[-1] + 1:
        shift = -1
    shifted = [number + shift for number in given]
    return have.renamed([str(number) for number in shifted], shifted if have.numbers else None)
