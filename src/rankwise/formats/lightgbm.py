"""LightGBM's text models, read and written."""

import json
import re
from typing import Any, TypeAlias

import numpy as np

from rankwise.core.ragged import offsets_of
from rankwise.core.stored import require
from rankwise.core.types import Array, Doubles, Mask, Singles
from rankwise.data.ids import as_series
from rankwise.data.search.categories import category_text
from rankwise.data.search.features import Features
from rankwise.data.tables.columns import some
from rankwise.formats import portable
from rankwise.rankers import ImportedTrees, Ranker
from rankwise.rankers.imported import positional_features
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.lightgbm_text import (
    CATEGORICAL,
    DEFAULT_LEFT,
    NAN_IS_MISSING,
    LightGBMModel,
    parse_lightgbm,
)
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.tree import Tree
from rankwise.rankers.trees import Trees, single_at_most

_FORBIDDEN = r'[\s",:\[\]{}]'  # in a feature's name
_CATEGORIES = "\npandas_categorical:"
_INFINITE = 1e300  # as LightGBM writes it
_LEAST_KEPT = 0.9  # of a feature's thresholds; two may be a rounding error apart in any data

_Match: TypeAlias = tuple[tuple[int, int], ...]  # each column, with the number of its list


def read_lightgbm(text: str) -> Ranker:
    """Return the ranker in a LightGBM model's text. It gives the raw scores."""
    parsed = parse_lightgbm(text)
    require(parsed.outputs == 1, "it gives a score for each class, and a ranker has one score")
    require(parsed.trees, "it has no trees")
    trees = Trees.of(_for_singles(parsed), len(parsed.names))
    features = Features(parsed.names, categories=_categories(text, parsed))
    if parsed.names != [f"Column_{at}" for at in range(len(features))]:
        return ImportedTrees.of("LightGBM", features, trees)
    numbered = positional_features("LightGBM", len(features), parsed.spans[0] != "none")
    features = features.renamed(numbered.names, numbered.numbers)
    return ImportedTrees.of("LightGBM", features, trees, by_position=True)


def _for_singles(parsed: LightGBMModel) -> list[Tree]:
    """Return the trees with thresholds that suit features in single precision.

    LightGBM compares doubles. Where it was trained on those, a float32 stands for the shortest
    decimal that rounds to it: 0.2 goes left at a threshold of 0.2, though its float32 is larger.
    """
    feature = np.concatenate([tree.feature for tree in parsed.trees])
    exact = np.concatenate([tree.threshold for tree in parsed.trees])
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
        below = np.nextafter(nearest, np.float32(-np.inf))
    rounded = np.where(nearest.astype(str).astype(np.float64) <= exact, nearest, below)
    splits = np.bincount(feature, minlength=len(parsed.names))
    of_singles = 2 * np.bincount(feature, _is_between_singles(exact), len(splits)) > splits
    rounded = np.where(of_singles[feature], single_at_most(exact), rounded)

    def count_distinct(thresholds: Array) -> Array:
        columns = np.unique(np.column_stack([feature, thresholds]), axis=0)[:, 0]
        return np.bincount(columns.astype(np.int64), minlength=len(splits))

    distinct, kept = count_distinct(exact), count_distinct(rounded)
    blurred = [parsed.names[at] for at in np.flatnonzero(kept < _LEAST_KEPT * distinct)]
    require(
        not blurred,
        f"it parts values of {some(blurred)} that single precision cannot. Subtract a constant "
        "from such a feature, and train again",
    )
    ends = np.cumsum([len(tree.feature) for tree in parsed.trees])
    parts = zip(parsed.trees, np.split(rounded, ends[:-1]), strict=True)
    return [tree._replace(threshold=own) for tree, own in parts]


def _is_between_singles(threshold: Doubles) -> Mask:
    """The mean of two float32s has few digits, and LightGBM's threshold is the next double."""
    return np.asarray((threshold.view(np.int64) + 1) % 2**20 <= 2)


def _categories(text: str, parsed: LightGBMModel) -> dict[str, list[str]]:
    """Given a pandas frame, LightGBM lists each categorical column's values on a last line.

    It does not say which columns those are, and it splits an ordered one's codes as numbers.
    """
    listed = (json.loads(text.rpartition(_CATEGORIES)[2]) if _CATEGORIES in text else None) or []
    if not listed and not any(tree.categories for tree in parsed.trees):
        return {}
    ways = _ways_to_match(parsed.spans, listed) or _ways_to_match(parsed.spans, listed, idle=True)
    if len(ways) > 1 and all(isinstance(value, str) for values in listed for value in values):
        # A wrong match of text cannot pass unseen, since the text would not read as numbers.
        ways = _ways_to_match(parsed.spans, listed, whole=True)
    require(
        len(ways) == 1,
        "it has categorical features, and does not say which value each code stands for. Train "
        "it from a pandas frame in which exactly those columns are unordered categories",
    )
    return {
        parsed.names[column]: category_text(as_series(listed[at])).fill_null("").to_list()
        for column, at in ways[0]
    }


def _ways_to_match(
    spans: list[str], listed: list[list[Any]], *, whole: bool = False, idle: bool = False
) -> list[_Match]:
    """Return up to two ways in which the lists, in their order, fit the columns that vary.

    With `whole`, an ordered column must have shown both its first and its last category. With
    `idle`, a column that never varied may still have several categories.
    """
    ways: dict[int, list[_Match]] = {0: [()]}  # by the number of lists that they have used
    for column, span in enumerate(spans):
        is_unordered = span != "none" and not span.startswith("[")
        holds_codes = is_unordered or re.fullmatch(r"\[\d+:\d+\]", span)
        highest = max(map(int, span.strip("[]").split(":"))) if holds_codes else np.inf
        longer = {} if is_unordered else dict(ways)
        for used, matches in ways.items():
            if used == len(listed):
                continue
            last = len(listed[used]) - 1
            if highest <= last and (is_unordered or not whole or span == f"[0:{last}]"):
                matches = [(*match, (column, used)) for match in matches]
            elif span != "none" or (last > 0 and not idle):
                continue
            longer[used + 1] = list(dict.fromkeys(longer.get(used + 1, []) + matches))[:2]
        ways = longer
    return ways.get(len(listed), [])


def write_trees(model: TreeRanker, request: portable.Request) -> str:
    """Return trees as LightGBM's text, with the values of any categorical features."""
    matrix = portable.matrix_for(model.features_, "LightGBM", _FORBIDDEN)
    blocks = [_tree(model.trees_, tree, matrix) for tree in range(len(model.trees_))]
    return _text(model.features_, matrix, blocks)


def write_linear(model: LinearRanker, request: portable.Request) -> str:
    """Return a linear tree for each feature, whose one leaf gives 0 if the feature is missing."""
    linear = portable.linear_of(model, "LightGBM", request, has_missing=True)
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
        if codes := trees.categories_of(node):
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
    return "".join(f"{key}={' '.join(map(str, values))}\n" for key, values in entries.items())
