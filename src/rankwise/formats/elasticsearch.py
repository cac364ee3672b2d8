"""The body of `_createmodel` for Learning to Rank in Elasticsearch and OpenSearch.

Features are found by name. Lucene allows no negative score, so both kinds of model are raised
by a constant, which changes no order.
"""

import json
from typing import Any

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.ragged import row_of_each
from rankwise.formats import portable
from rankwise.formats.portable import single
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker


def write_elasticsearch(model: TreeRanker | LinearRanker, name: str) -> str:
    inner = _trees(model) if isinstance(model, TreeRanker) else _linear(model)
    return json.dumps({"model": {"name": name, "model": inner}}, indent=2) + "\n"


def _trees(model: TreeRanker) -> dict[str, Any]:
    trees, names = model.trees_, model.features_.names
    tree = row_of_each(trees.offsets)
    lowest = np.minimum.reduceat(np.where(trees.is_split, np.inf, trees.value), trees.offsets[:-1])
    value, number = trees.value - lowest[tree], np.arange(len(tree)) - trees.offsets[tree]
    # The plugin goes left on a strict <, so the next float32 up gives the same answers as ≤.
    with np.errstate(over="ignore"):
        bound = portable.finite(np.nextafter(trees.threshold, np.float32(np.inf)))

    def leaf(node: int) -> dict[str, Any]:
        return {"nodeid": int(number[node]), "leaf": single(value[node])}

    def split(node: int, depth: int, left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any]:
        return {
            "nodeid": int(number[node]),
            "depth": depth,
            "split": names[trees.feature[node]],
            "split_condition": single(bound[node]),
            "yes": left["nodeid"],
            "no": right["nodeid"],
            "missing": (left if trees.missing_left[node] else right)["nodeid"],
            "children": [left, right],
        }

    definition = json.dumps(portable.fold_trees(trees, leaf, split), separators=(",", ":"))
    return {"type": "model/xgboost+json", "definition": definition}


def _linear(model: LinearRanker) -> dict[str, Any]:
    linear = portable.linear_of(model, "Elasticsearch")
    low, high = model.scaling_.low[linear.column], model.scaling_.high[linear.column]
    if ((linear.weight < 0) & (low == high)).any():
        warn("This model can give negative scores, which Lucene does not allow.")
    # The format has no constant. Measured from its worst end, each feature adds at least 0.
    worst = np.where(linear.weight < 0, high, low)
    normalizers = {
        name: {"standard": {"mean": single(origin), "standard_deviation": single(deviation)}}
        for name, origin, deviation in zip(linear.names, worst, linear.deviation, strict=True)
    }
    weights = dict(zip(linear.names, map(single, linear.weight), strict=True))
    return {
        "type": "model/linear",
        "feature_normalizers": normalizers,
        "definition": json.dumps(weights),
    }
