"""LambdaMART (Burges, 2010): boosted trees on gradients weighted by the change in nDCG."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from rankwise.core.progress import note
from rankwise.core.ragged import group_by_row, offsets_of, place_in_row, row_of_each
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Array, Doubles, Mask, Offsets, Positions
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import is_sparse
from rankwise.model.base import learned
from rankwise.model.settings import Count, NonNegative, Within
from rankwise.model.spaces import Range, Real, Whole
from rankwise.rankers.base import Ranker, Report, mean_ndcg
from rankwise.rankers.boosting import LONGEST_QUERY, Examples, boost
from rankwise.rankers.monotone import Monotone, monotone_signs
from rankwise.rankers.trees import Trees

Fraction = Annotated[float, Within(0.001, 1)]

_MOST_LEVELS = 1024  # LightGBM's work on each query grows with the number of distinct grades
_MOST_BINNED_ROWS = 200_000  # LightGBM's own
# From so many queries on, a stand-in takes up to three steps in one, and has coarser bins.
_QUERIES_FOR_HASTE, _MOST_HASTE, _HASTY_RATE, _HASTY_BINS = 1000, 3, 0.15, 63


class TreeRanker(Ranker):
    """A ranker whose score is a sum of trees."""

    trees_: Trees = learned()
    gain_: Doubles = learned()

    def form_for(self, system: str) -> str:
        return "trees"

    def learned_gaps(self) -> Mask:
        """Mark the columns in which the model has learned that a missing value is not 0."""
        return self.trees_.columns_of(self.trees_.missing_left != (self.trees_.threshold >= 0))

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"trees kept": len(self.trees_)}

    def verify(self) -> None:
        super().verify()
        sizes = self.trees_.columns, self.trees_.outputs
        require(sizes == (len(self.features_), 1), "the trees do not fit the features")
        require_finite("the features' gain", self.gain_, np.float64, len(self.features_))

    def _score(self, values: Array) -> Doubles:
        return self.trees_.predict(values, self.threads)

    def _importance(self) -> Doubles:
        return self.gain_


class LambdaMART(TreeRanker, kind="lambdamart"):
    """Boosted trees that raise nDCG, grown by LightGBM.

    The settings that default to None follow the size of the data.

    Attributes:
        trees: The most trees to grow: 1,000 with validation data, and otherwise 100 to 500.
        leaves: Leaves in each tree: from 7 on small data to 63 on a million rows.
        min_leaf: The fewest rows in a leaf: a twentieth of the rows, up to 50.
        learning_rate: The weight of each tree.
        feature_share: The share of the features that each split may choose from.
        row_share: The share of the rows that each tree sees.
        regularisation: The L2 penalty on leaf values.
        bins: The most ranges that a feature's values are cut into, for splits to fall between.
        gain: A grade g is worth g if `linear`, and 2^g − 1 if `exponential`.
        cutoff: The k of the nDCG@k that decides, on validation data, how many trees to keep.
        patience: How many trees may pass without a gain on validation data.
        monotone: Features in which the score may only rise, or only fall, as {"age": "down"}.
    """

    search_space: ClassVar[dict[str, Range]] = {
        "leaves": Whole(3, 255, log=True),
        "min_leaf": Whole(2, 500, log=True),
        "learning_rate": Real(0.02, 0.2, log=True),
        "feature_share": Real(0.1, 1),
        "row_share": Real(0.5, 1),
        "regularisation": Real(0.001, 30, log=True),
    }

    trees: Count | None = None
    leaves: Annotated[int, Within(2, 131_072)] | None = None
    min_leaf: Annotated[int, Within(1, 2**31 - 1)] | None = None
    learning_rate: Annotated[float, Within(1e-6, 10)] = 0.05
    feature_share: Fraction = 0.5
    row_share: Fraction = 1.0
    regularisation: NonNegative = 0.0
    bins: Annotated[int, Within(2, 65_535)] = 255
    gain: Literal["linear", "exponential"] = "linear"
    cutoff: Annotated[int, Within(1, LONGEST_QUERY)] = 10
    patience: Count = 50
    monotone: Monotone = None

    def lightgbm_parameters(self, rows: int) -> dict[str, Any]:
        """Return what LightGBM is told for this many training rows, apart from the gains."""
        min_leaf = self.min_leaf or int(np.clip(rows // 20, 1, 50))
        return {
            "objective": "lambdarank",
            "metric": "ndcg",
            "eval_at": [self.cutoff],
            "lambdarank_truncation_level": max(30, self.cutoff + 3),
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves or int(np.clip(np.sqrt(rows) / 16, 7, 63)),
            "min_data_in_leaf": min_leaf,
            "min_data_in_bin": min(min_leaf, 3),
            "max_bin": self.bins,
            "bin_construct_sample_cnt": min(4 * max(self.bins, 32) ** 2, _MOST_BINNED_ROWS),
            "feature_fraction_bynode": self.feature_share,
            "bagging_fraction": max(self.row_share, min(2 / rows, 1)),
            "bagging_freq": int(self.row_share < 1),
            "lambda_l2": self.regularisation,
        }

    def stand_in(self, data: Documents, *, validates: bool) -> Self:
        haste = min(round(_HASTY_RATE / self.learning_rate), _MOST_HASTE)
        if len(data) < _QUERIES_FOR_HASTE or haste <= 1:
            return self.clone()
        # Rare values would fall out of the smaller sample that fewer bins are drawn from.
        has_rare_values = is_sparse(data.stored) or data.features.categories
        return self.clone(
            trees=math.ceil(self._most_trees(data, validates) / haste),
            patience=math.ceil(self.patience / haste),
            learning_rate=self.learning_rate * haste,
            bins=self.bins if has_rare_values else min(self.bins, _HASTY_BINS),
        )

    def most_steps(self) -> int:
        return self.trees or 1000

    def chosen_settings(self, losses: Sequence[float]) -> dict[str, Any]:
        return {"trees": len(self.trees_)} if self.trees is None else {}

    def _fit(self, data: Documents, valid: Documents | None, report: Report | None) -> None:
        grades = [part.targets() for part in (data, valid) if part is not None]
        levels = _levels(np.concatenate(grades))
        parameters = self.lightgbm_parameters(len(data.item))
        parameters["label_gain"] = self._gains(levels).tolist()
        if data.weight is not None:
            # Evening out the queries' gradients would give a noisy query the say of a sure one.
            parameters["lambdarank_norm"] = False
        if self.monotone:
            signs = monotone_signs(self.monotone, data.features)
            parameters["monotone_constraints"] = signs.tolist()
        if data.features.categories:
            # LightGBM's own least group of 100 rows would leave a small file's categories unused.
            parameters["min_data_per_group"] = min(2 * parameters["min_data_in_leaf"], 100)
        self.trees_, self.gain_ = boost(
            _examples(data, levels, *_dealt(data, self.seed)),
            parameters,
            rounds=self._most_trees(data, valid is not None),
            valid=None if valid is None else _examples(valid, levels, *self._for_validation(valid)),
            valid_loss=None if valid is None else self._click_loss(valid),
            patience=self.patience,
            seed=self.seed,
            threads=self.threads,
            report=report,
        )
        if valid is not None:
            note(f"Kept {len(self.trees_):,} trees, the best on the validation data.")

    def _most_trees(self, data: Documents, validates: bool) -> int:
        unwatched = int(np.clip(np.sqrt(len(data.item)) / 2, 100, 500))
        return self.most_steps() if validates else self.trees or unwatched

    def _for_validation(self, valid: Documents) -> tuple[Offsets, Positions]:
        """LightGBM leaves ties in row order. In a file sorted by grade, one tree would win."""
        offsets, order = _dealt(valid, self.seed)
        place = np.argsort(valid.order_by(np.zeros(len(order))))
        return offsets, order[np.lexsort((place[order], row_of_each(offsets)))]

    def _click_loss(self, valid: Documents) -> Callable[[Doubles], float] | None:
        """LightGBM's nDCG divides query by query, which on clicks favours the ranker in use."""
        if valid.clicks is None:
            return None
        order = np.argsort(self._for_validation(valid)[1])
        return lambda scores: -mean_ndcg(valid, scores[order], self.cutoff)

    def _gains(self, levels: Doubles) -> Doubles:
        # nDCG is a ratio, so dividing by the top gain changes nothing but keeps it finite.
        top = levels[-1] or 1.0
        if self.gain == "linear":
            return np.asarray(levels / top)
        return np.asarray(np.exp2(levels - top) - np.exp2(-top))


def _levels(grade: Doubles) -> Doubles:
    """Return the distinct grades, thinned evenly if they are many. LightGBM gets their places."""
    distinct = np.unique(grade)
    kept = np.linspace(0, len(distinct) - 1, min(len(distinct), _MOST_LEVELS))
    return distinct[kept.round().astype(np.int64)]


def _examples(data: Documents, levels: Doubles, offsets: Offsets, order: Positions) -> Examples:
    label = np.searchsorted(levels, data.targets())
    categorical = data.features.categorical_columns
    if (np.diff(order) == 1).all():
        return Examples(data.stored, label, offsets, data.weight, categorical=categorical)
    weight = None if data.weight is None else data.weight[order]
    return Examples(data.stored[order], label[order], offsets, weight, categorical=categorical)


def _dealt(data: Documents, seed: int) -> tuple[Offsets, Positions]:
    """Deal a query that is too long for LightGBM into equal random parts, as offsets and rows."""
    parts = -(-np.diff(data.offsets) // LONGEST_QUERY)
    if parts.max() == 1:
        return data.offsets, np.arange(len(data.item))
    query, first_part = row_of_each(data.offsets), offsets_of(parts)
    shuffled = data.order_by(np.random.default_rng(seed).random(len(query)))
    part = np.empty(len(query), np.int64)
    part[shuffled] = first_part[query] + place_in_row(data.offsets) % parts[query]
    return group_by_row(part, int(first_part[-1]))
