"""LightGBM's text models, read and written."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from rankwise.core.ragged import offsets_of
from rankwise.core.stored import require
from rankwise.core.types import Doubles, Singles
from rankwise.data.ids import as_series
from rankwise.data.search.categories import category_text
from rankwise.data.search.features import Features
from rankwise.formats import portable
from rankwise.formats.nameless import positional_features
from rankwise.rankers import ImportedTrees, Ranker
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.lightgbm_text import (
    CATEGORICAL,
    DEFAULT_LEFT,
    NAN_IS_MISSING,
    LightGBMModel,
    parse_lightgbm,
)
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.trees import Trees

_FORBIDDEN = r'[\s",:\[\]{}]'  # in a feature's name
_CATEGORIES = "\npandas_categorical:"
_INFINITE = 1e300  # as LightGBM writes it


def read_lightgbm(text: str) -> Ranker:
    """Return the ranker in a LightGBM model's text. It gives the raw scores."""
    parsed = parse_lightgbm(text)
    require(parsed.outputs == 1, "it gives a score for each class, and a ranker has one score")
    trees = Trees.from_parsed(parsed)
    features = Features(parsed.names, categories=_categories(text, parsed))
    if parsed.names != [f"Column_{at}" for at in range(len(features))]:
        return ImportedTrees.of("LightGBM", features, trees)
    numbered = positional_features("LightGBM", len(features), parsed.spans[0] != "none")
    features = features.renamed(numbered.names, numbered.numbers)
    return ImportedTrees.of("LightGBM", features, trees, by_position=True)


def _categories(text: str, parsed: LightGBMModel) -> dict[str, list[str]]:
    """Given a pandas frame, LightGBM lists each categorical column's values on a last line."""
    spans = zip(parsed.names, parsed.spans, strict=True)
    names = [name for name, span in spans if span != "none" and not span.startswith("[")]
    listed = json.loads(text.rpartition(_CATEGORIES)[2]) if _CATEGORIES in text else None
    if len(listed or []) != len(names):  # a column of one category has the span none
        listed = [values for values in listed or [] if len(values) > 1]
    if len(listed or []) != len(names):
        require(
            not any(tree.categories for tree in parsed.trees),
            "it has categorical features, and does not say which value each code stands for. Train "
            "it from a pandas frame in which exactly those columns have the type category",
        )
        return {}
    spelt = [category_text(as_series(values)).fill_null("").to_list() for values in listed or []]
    return dict(zip(names, spelt, strict=True))


def write_trees(model: TreeRanker, request: portable.Request) -> str:
    """Return trees as LightGBM's text, with the values of any categorical features."""
    matrix = portable.matrix_for(model.features_, "LightGBM", _FORBIDDEN)
    blocks = [_tree(model.trees_, tree, matrix) for tree in range(len(model.trees_))]
    return _text(model.features_, matrix, blocks)


def write_linear(model: LinearRanker, request: portable.Request) -> str:
    """Return a linear tree for each feature, whose one leaf gives 0 if the feature is missing."""
    linear = portable.linear_of(model, "LightGBM", missing_as_zero=False)
    matrix = portable.matrix_for(model.features_, "LightGBM", _FORBIDDEN)
    slopes = linear.weight / linear.deviation
    no_splits = ["split_feature", "threshold", "decision_type", "left_child", "right_child"]
    blocks: list[dict[str, Any]] = [
        {"num_leaves": [1], "num_cat": [0], "leaf_value": [0], "is_linear": [1]}
        | {key: [] for key in no_splits}
        | {"leaf_const": [-slope * mean], "num_features": [1]}
        | {"leaf_features": [matrix.column[column]], "leaf_coeff": [slope]}
        for column, slope, mean in zip(linear.column, slopes, linear.mean, strict=True)
    ]
    return _text(model.features_, matrix, blocks)


def _tree(trees: Trees, tree: int, matrix: portable.Matrix) -> dict[str, Any]:
    root, end = trees.offsets[tree : tree + 2]
    nodes = np.arange(root, end)
    is_split = trees.left[nodes] != nodes
    label = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split))
    splits = nodes[is_split]
    threshold = _for_doubles(trees.threshold[splits])
    decision = NAN_IS_MISSING << 2 | DEFAULT_LEFT * trees.missing_left[splits]
    bit_sets: list[list[int]] = []
    for at, node in enumerate(splits):
        codes = trees.categories_of(node)
        if codes:
            threshold[at], decision[at] = len(bit_sets), decision[at] | CATEGORICAL
            bit_sets.append(_bit_set(codes))
    entries = {
        "num_leaves": [len(splits) + 1],
        "num_cat": [len(bit_sets)],
        "split_feature": matrix.column[trees.feature[splits]],
        "threshold": threshold,
        "decision_type": decision,
        "left_child": label[trees.left[splits] - root],
        "right_child": label[trees.left[splits] + 1 - root],
        "leaf_value": trees.value[nodes[~is_split]],
    }
    if bit_sets:
        entries["cat_boundaries"] = offsets_of(np.array([len(words) for words in bit_sets]))
        entries["cat_threshold"] = [word for words in bit_sets for word in words]
    return entries


def _for_doubles(threshold: Singles) -> Doubles:
    """Return the largest double that rounds to at most each threshold.

    LightGBM compares a table's values in double precision, and the trees here round them first.
    """
    with np.errstate(over="ignore"):
        above = np.nextafter(threshold, np.float32(np.inf))
    halfway = np.clip((threshold.astype(np.float64) + above) / 2, -_INFINITE, _INFINITE)
    with np.errstate(over="ignore"):
        rounds_up = halfway.astype(np.float32) > threshold
    return np.where(rounds_up, np.nextafter(halfway, -np.inf), halfway)


def _bit_set(codes: list[int]) -> list[int]:
    words = [0] * (max(codes) // 32 + 1)
    for code in codes:
        words[code // 32] |= 1 << code % 32
    return words


def _text(features: Features, matrix: portable.Matrix, blocks: list[dict[str, Any]]) -> str:
    spans = ["[-inf:inf]"] * matrix.width
    categories = [features.categories[name] for name in features.categorical]
    for column, values in zip(features.categorical_columns, categories, strict=True):
        spans[matrix.column[column]] = ":".join(str(code) for code in range(-1, len(values)))
    header = {
        "version": ["v4"],
        "num_class": [1],
        "num_tree_per_iteration": [1],
        "label_index": [0],
        "max_feature_idx": [matrix.width - 1],
        "objective": ["lambdarank"],
        "feature_names": matrix.names or [f"Column_{at}" for at in range(matrix.width)],
        "feature_infos": spans,
    }
    trees = [_lines({"Tree": [at]} | block | {"shrinkage": [1]}) for at, block in enumerate(blocks)]
    body = "\n\n".join(["tree\n" + _lines(header), *trees, "end of trees\n"])
    return f"{body}{_CATEGORIES}{json.dumps(categories or None)}\n"


def _lines(entries: dict[str, Any]) -> str:
    def spelt(values: Iterable[Any]) -> str:
        return " ".join(str(value) for value in values)

    return "".join(f"{key}={spelt(values)}\n" for key, values in entries.items())
