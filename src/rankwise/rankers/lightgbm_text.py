"""LightGBM's text form of a model, read without LightGBM, whose parser trusts its input."""

from typing import NamedTuple

import numpy as np

from rankwise.core.stored import require
from rankwise.core.types import Array
from rankwise.rankers.trees import Tree, Trees

_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of decision_type; the next two say what is missing
_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2
_ZERO = np.float32(1e-35)  # LightGBM reads anything no larger than this as 0


class LightGBMModel(NamedTuple):
    """Trees that give the raw scores, their columns' names, and which varied in training."""

    trees: Trees
    names: list[str]
    varied: list[bool]


def parse_lightgbm(text: str) -> LightGBMModel:
    body, ending, _ = text.partition("\nend of trees")
    require(ending, "it is cut off before its last tree ends")
    header, *blocks = map(_entries, body.split("\nTree="))
    names, outputs = header["feature_names"].split(" "), int(header["num_tree_per_iteration"])
    require(len(names) == int(header["max_feature_idx"]) + 1, "a feature has no name")
    weight = outputs / max(len(blocks), 1) if "average_output" in header else 1.0
    trees = Trees.of([_tree(block, weight) for block in blocks], len(names), outputs)
    return LightGBMModel(trees, names, [span != "none" for span in header["feature_infos"].split()])


def _entries(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _tree(entries: dict[str, str], weight: float) -> Tree:
    def numbers(key: str, dtype: type = np.int32) -> Array:
        return np.array(entries[key].split(), dtype)

    decision, threshold = numbers("decision_type"), numbers("threshold", np.float64)
    missing = decision >> 2 & 3
    for found, setting in [
        ((decision & _CATEGORICAL).any(), "categorical_feature"),
        ((missing == _ZERO_IS_MISSING).any(), "zero_as_missing"),
        (entries.get("is_linear", "0") != "0", "linear_tree"),
    ]:
        require(not found, f"it was trained with {setting}, and only plain splits can be read")
    # Where training saw no NaN, LightGBM reads one as 0.
    missing_left = np.where(missing == _NAN_IS_MISSING, decision & _DEFAULT_LEFT, threshold >= 0)
    threshold[threshold == -_ZERO] = np.nextafter(-_ZERO, np.float32(-1))
    children = numbers("left_child"), numbers("right_child")
    leaves = weight * numbers("leaf_value", np.float64)
    return Tree(numbers("split_feature"), threshold, missing_left, *children, leaves)
