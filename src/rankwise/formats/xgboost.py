"""XGBoost's JSON models, read and written.

A tree goes left when float32(x) < threshold, and a missing value takes the split's default way.
"""

import json
import math
import re
from typing import Any

import numpy as np

from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.data.search.features import Features
from rankwise.formats import portable
from rankwise.formats.portable import single
from rankwise.rankers import ImportedLinear, ImportedTrees, Ranker
from rankwise.rankers.imported import positional_features
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.tree import Tree, TreeSplit, walk_tree
from rankwise.rankers.trees import Trees

_FORBIDDEN = r"[\[\]<]"  # in a feature's name
_NO_PARENT = 2**31 - 1
_ODDS = ["binary:logistic", "reg:logistic"]  # objectives whose base score is a probability
_LOGS = ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"]
_NO_CATEGORIES = "it was trained with enable_categorical, and only plain splits can be read"


def read_xgboost(text: str) -> Ranker:
    """Return the ranker in the JSON of `save_model` or `dump_model`. It gives the raw scores."""
    model = json.loads(text)
    return _read_dump(model) if isinstance(model, list) else _read_saved(model["learner"])


def _read_saved(learner: dict[str, Any]) -> Ranker:
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    outputs = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)))
    require(outputs <= 1, "it gives a score for each class, and a ranker has one score")
    require("c" not in learner.get("feature_types", []), _NO_CATEGORIES)
    names = learner.get("feature_names")
    columns, start = int(sizes["num_feature"]), _start(learner)
    if booster["name"] == "gblinear":
        *weights, bias = booster["model"]["weights"]
        features = _features(names, columns, weights[0] != 0)
        slopes = np.array(weights, np.float32).astype(np.float64)
        return ImportedLinear.of("XGBoost", features, slopes, start + bias, by_position=not names)
    model = booster.get("gbtree", booster)["model"]
    kept = model["trees"][: _trees_kept(learner, model)]
    # DART's weights lie beside the model up to XGBoost 3.2, and inside it in 3.4.
    weights = model.get("weight_drop") or booster.get("weight_drop") or [1.0] * len(kept)
    trees = [_saved_tree(tree, weight) for tree, weight in zip(kept, weights, strict=False)]
    return _ranker(trees, names, columns, start, learner.get("attributes", {}).get("missing"))


def _start(learner: dict[str, Any]) -> float:
    """Return the raw score that the trees add to."""
    base = float(learner["learner_model_param"]["base_score"].strip("[]"))
    objective = learner["objective"]["name"]
    if objective in _ODDS:
        return math.log(base / (1 - base))
    return math.log(base) if objective in _LOGS else base


def _trees_kept(learner: dict[str, Any], model: dict[str, Any]) -> int | None:
    """After early stopping, XGBRanker scores with the best round, and a plain Booster with all."""
    attributes = learner.get("attributes", {})
    if "best_iteration" not in attributes or "scikit_learn" not in attributes:
        return None
    each_round = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    return (int(attributes["best_iteration"]) + 1) * each_round


def _saved_tree(tree: dict[str, Any], weight: float) -> Tree:
    require(not any(tree.get("split_type", [])), _NO_CATEGORIES)
    left, right, visited = tree["left_children"], tree["right_children"], set()

    def describe(node: int) -> TreeSplit | float:
        require(node >= 0 and node not in visited, "a tree's nodes do not join up")
        visited.add(node)
        condition = tree["split_conditions"][node]
        if left[node] == -1:
            return weight * float(np.float32(condition))
        rule = tree["split_indices"][node], _below(condition), bool(tree["default_left"][node])
        return TreeSplit(*rule, left[node], right[node])

    return walk_tree(0, describe)


def _read_dump(roots: list[Any]) -> Ranker:
    """A dump is the form that search engines take. It has no base score."""
    column: dict[str, int] = {}

    def describe(node: dict[str, Any]) -> TreeSplit | float:
        if "leaf" in node:
            return float(node["leaf"])
        require(isinstance(node.get("split_condition"), int | float), _NO_CATEGORIES)
        child = {child["nodeid"]: child for child in node["children"]}
        feature = column.setdefault(str(node["split"]), len(column))
        rule = feature, _below(node["split_condition"]), node.get("missing") == node["yes"]
        return TreeSplit(*rule, child[node["yes"]], child[node["no"]])

    roots = [json.loads(root) if isinstance(root, str) else root for root in roots]
    trees = [walk_tree(root, describe) for root in roots]
    note("An XGBoost dump has no base score, so its scores differ from XGBoost's by a constant.")
    if not all(re.fullmatch(r"f[0-9]{1,9}", name) for name in column):
        return _ranker(trees, list(column), len(column), 0.0)
    number = np.array([int(name[1:]) for name in column], np.int32)
    trees = [tree._replace(feature=number[tree.feature]) for tree in trees]
    return _ranker(trees, None, int(number.max(initial=0)) + 1, 0.0)


def _below(condition: float) -> float:
    """Return the threshold at which ≤ gives the same answers as < does at this one."""
    with np.errstate(over="ignore"):
        return float(np.nextafter(np.float32(condition), np.float32(-np.inf)))


def _ranker(
    trees: list[Tree],
    names: list[str] | None,
    columns: int,
    start: float,
    missing: str | None = None,
) -> Ranker:
    require(trees, "it has no trees")
    features = _features(names, columns, any(0 in tree.feature for tree in trees))
    trees[0] = trees[0]._replace(leaves=trees[0].leaves + start)
    model = ImportedTrees.of("XGBoost", features, Trees.of(trees, columns), by_position=not names)
    # With no gaps in training, every default is right, or for exact trees left. What a row leaves
    # out was then given as 0.
    had_gaps = len(np.unique(np.concatenate([tree.missing_left for tree in trees]))) > 1
    marker = None if missing is None or math.isnan(float(missing)) else float(missing)
    return model.set_params(
        left_out_is_missing=had_gaps,
        missing=marker,
        missing_is_unknown=had_gaps and missing is None,
    )


def _features(names: list[str] | None, columns: int, first_is_used: bool) -> Features:
    if not names:
        return positional_features("XGBoost", columns, first_is_used)
    require(len(set(names)) == len(names) == columns, "a feature has no name of its own")
    return Features([str(name) for name in names])


def write_trees(model: TreeRanker, request: portable.Request) -> str:
    """Return trees as a gbtree booster."""
    trees, matrix = model.trees_, portable.matrix_for(model.features_, "XGBoost", _FORBIDDEN)
    condition = np.where(trees.is_split, portable.strict_bounds(trees), trees.value)
    inner = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(len(trees) + 1)),
        "tree_info": [0] * len(trees),
        "trees": [_tree(trees, tree, condition, matrix) for tree in range(len(trees))],
    }
    return _text({"name": "gbtree", "model": inner}, matrix)


def write_linear(model: LinearRanker, request: portable.Request) -> str:
    """Return weights on the raw features, and a constant, as a gblinear booster."""
    linear = portable.linear_of(model, "XGBoost", request)
    matrix = portable.matrix_for(model.features_, "XGBoost", _FORBIDDEN)
    slopes, weights = linear.weight / linear.deviation, np.zeros(matrix.width + 1)
    weights[matrix.column[linear.column]] = slopes
    weights[-1] = model.score_at_zero()
    inner = {"boosted_rounds": 1, "weights": [single(weight) for weight in weights]}
    return _text({"name": "gblinear", "model": inner}, matrix)


def _tree(trees: Trees, tree: int, condition: Any, matrix: portable.Matrix) -> dict[str, Any]:
    root, end = trees.offsets[tree : tree + 2].tolist()
    size, left = end - root, trees.left[root:end] - root
    is_split = left != np.arange(size)
    parent = np.full(size, _NO_PARENT)
    parent[left[is_split]] = parent[left[is_split] + 1] = np.flatnonzero(is_split)
    # XGBoost's explanations weigh branches by their rows, which are not kept: each leaf counts 1.
    cover = np.ones(size)
    for node in np.flatnonzero(is_split)[::-1]:
        cover[node] = cover[left[node]] + cover[left[node] + 1]
    no_categories = ["categories", "categories_nodes", "categories_segments", "categories_sizes"]
    return {key: [] for key in no_categories} | {
        "id": tree,
        "left_children": np.where(is_split, left, -1).tolist(),
        "right_children": np.where(is_split, left + 1, -1).tolist(),
        "parents": parent.tolist(),
        "split_indices": (matrix.column[trees.feature[root:end]] * is_split).tolist(),
        "split_conditions": [single(number) for number in condition[root:end]],
        "split_type": [0] * size,
        "default_left": (trees.missing_left[root:end] & is_split).astype(int).tolist(),
        "base_weights": [single(number) for number in trees.value[root:end]],
        "loss_changes": [0.0] * size,
        "sum_hessian": cover.tolist(),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(matrix.width),
            "num_nodes": str(size),
            "size_leaf_vector": "1",
        },
    }


def _text(booster: dict[str, Any], matrix: portable.Matrix) -> str:
    sizes = {"num_class": "0", "num_feature": str(matrix.width), "num_target": "1"}
    learner = {
        "attributes": {"missing": "nan"},
        "feature_names": matrix.names or [],
        "feature_types": [],
        "gradient_booster": booster,
        "learner_model_param": {"base_score": "0E0", "boost_from_average": "0"} | sizes,
        "objective": {"name": "rank:ndcg", "lambdarank_param": {}},
    }
    # XGBoost's parser leaves \u escapes as they are.
    return json.dumps({"learner": learner, "version": [2, 0, 0]}, ensure_ascii=False) + "\n"
