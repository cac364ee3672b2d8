"""LightGBM's text form of a model, read without LightGBM, whose parser trusts its input."""

from typing import NamedTuple

import numpy as np

from rankwise.core.stored import require
from rankwise.core.types import Array
from rankwise.rankers.tree import Tree

CATEGORICAL, DEFAULT_LEFT = 1, 2  # bits of decision_type; the next two say what is missing
NAN_IS_MISSING = 2
_ZERO_IS_MISSING = 1
_ZERO = np.float32(1e-35)  # LightGBM reads anything no larger than this as 0


class LightGBMModel(NamedTuple):
    """Trees that give the raw scores, and what the file says of their columns.

    `spans` has a column's range as "[low:high]", its category codes as "0:2:1", or else "none"
    if it never varied in training.
    """

    trees: list[Tree]
    outputs: int
    names: list[str]
    spans: list[str]


def parse_lightgbm(text: str) -> LightGBMModel:
    """Read the text that LightGBM's `save_model` writes."""
    body, ending, _ = text.partition("\nend of trees")
    require(ending, "it is cut off before its last tree ends")
    header, *blocks = [_entries(block) for block in body.split("\nTree=")]
    names, outputs = header["feature_names"].split(" "), int(header["num_tree_per_iteration"])
    require(len(names) == int(header["max_feature_idx"]) + 1, "a feature has no name")
    weight = outputs / max(len(blocks), 1) if "average_output" in header else 1.0
    trees = [_tree(block, weight) for block in blocks]
    return LightGBMModel(trees, outputs, names, header["feature_infos"].split())


def _entries(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _numbers(entries: dict[str, str], key: str, dtype: type = np.int32) -> Array:
    return np.array(entries[key].split(), dtype)


def _tree(entries: dict[str, str], weight: float) -> Tree:
    decision = _numbers(entries, "decision_type")
    threshold = _numbers(entries, "threshold", np.float64)
    missing = decision >> 2 & 3
    for found, setting in [
        ((missing == _ZERO_IS_MISSING).any(), "zero_as_missing"),
        (entries.get("is_linear", "0") != "0", "linear_tree"),
    ]:
        require(not found, f"it was trained with {setting}, and only plain splits can be read")
    # Where training saw no NaN, LightGBM reads one as 0.
    missing_left = np.where(missing == NAN_IS_MISSING, decision & DEFAULT_LEFT, threshold >= 0)
    threshold[threshold == -_ZERO] = np.nextafter(-_ZERO, np.float32(-1))
    return Tree(
        _numbers(entries, "split_feature"),
        threshold,
        missing_left,
        _numbers(entries, "left_child"),
        _numbers(entries, "right_child"),
        weight * _numbers(entries, "leaf_value", np.float64),
        _categories(entries, np.flatnonzero(decision & CATEGORICAL), threshold),
    )


def _categories(entries: dict[str, str], splits: Array, threshold: Array) -> dict[int, list[int]]:
    """Such a split's threshold is the number of a bit set, which has a bit for each code."""
    if not len(splits):
        return {}
    words = _numbers(entries, "cat_threshold", np.int64).astype("<u4")
    bit_sets = np.split(words, _numbers(entries, "cat_boundaries")[1:-1])
    found = {}
    for split in splits.tolist():
        bits = np.unpackbits(bit_sets[int(threshold[split])].view(np.uint8), bitorder="little")
        found[split] = np.flatnonzero(bits).tolist()
    return found
