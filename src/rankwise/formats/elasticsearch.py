"""The body of `_createmodel` for Learning to Rank in Elasticsearch and OpenSearch.

Features are found by name. Lucene allows no negative score, so both kinds of model are raised
by a constant, which changes no order. A feature whose query does not match a document is absent,
and the plugins' trees differ on what that means:

    it is 0                                   OpenSearch to 3.1, Elasticsearch's plugin to 1.5.8
    it goes right at every split              OpenSearch 3.2 to 3.7
    it goes where the split's `missing` says  any later version

Trees in which `missing` is always the right child therefore mean the same in the last two, and
in the first as well if the model treats absent as 0.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import note
from rankwise.core.ragged import place_in_row
from rankwise.formats import portable, ranklib
from rankwise.formats.absent import with_absent_going_right
from rankwise.formats.portable import Request, single
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.trees import Trees

# The versions that read absent as 0, the first that does not, and the first that obeys `missing`.
_ENGINES = {
    "opensearch": ("OpenSearch up to 3.1", (3, 2), (3, 8)),
    "elasticsearch": ("Elasticsearch's plugin up to 1.5.8", (1, 5, 9), (1, 5, 9)),
}
_MOST_NODES = 300_000  # at about 32 bytes each, what the plugin's cache of 10 MB holds
_MARGIN = 3  # standard deviations, for new values outside the training range
_MOST_RAISE = 16  # a sum of such terms in single precision still keeps about five decimals


def write_trees(model: TreeRanker, request: Request) -> str:
    """Return trees for the version asked for, or else in a form that suits every version."""
    trees, version, gaps = _raised(model.trees_), request.version, model.learned_gaps()
    old, first_with_nan, first_with_missing = _ENGINES[request.to]
    if version is not None and version < first_with_nan:
        portable.require_no_gaps(model, gaps, old, request)
    elif version is None and gaps.any() and not request.missing_as_zero:
        warn(
            f"This export does not suit {old}, which reads a feature that does not match as 0. The "
            f"model does not, for: {portable.names_of(model, gaps)}. Give --engine-version."
        )
    if version is None or first_with_nan <= version < first_with_missing:
        rewritten = with_absent_going_right(trees, _MOST_NODES)
        if rewritten is None:
            return _too_large_to_rewrite(model, trees, request)
        trees = rewritten
    return _body(request, _as_xgboost(trees, model.features_.names))


def _raised(trees: Trees) -> Trees:
    """Add a constant to the last tree's leaves, since Lucene allows no negative score.

    The engines add in single precision, so a sum that is raised early loses digits at each tree.
    """
    leaves = np.where(trees.is_split, np.inf, trees.value)
    lowest = np.minimum.reduceat(leaves, trees.offsets[:-1])
    # Rounding keeps order, so no partial sum of the engine's is below that of the lowest leaves.
    before_last = np.cumsum(np.append(0, lowest[:-1]), dtype=np.float32)[-1]
    value, last = trees.value.astype(np.float64), trees.offsets[-2]
    value[last:] = np.where(trees.is_split[last:], 0, value[last:] - lowest[-1] - before_last)
    return replace(trees, value=value)


def _too_large_to_rewrite(model: TreeRanker, trees: Trees, request: Request) -> str:
    names = model.features_.names
    if request.to == "elasticsearch":
        note("This export does not suit OpenSearch 3.2 to 3.7. For those, use --to opensearch.")
        return _body(request, _as_xgboost(trees, names))
    if request.version is None:
        raise SettingError(
            "OpenSearch's versions differ on a feature that does not match, and these trees are "
            "too large for a form that suits them all. Give yours, as in --engine-version 3.5."
        )
    portable.require_no_gaps(model, model.learned_gaps(), "In this form, OpenSearch", request)
    warn(
        "Trees this large are written as model/ranklib, which finds features by position. The "
        f"feature set must start with these, in this order: {', '.join(names)}."
    )
    definition = "## LambdaMART\n\n" + ranklib.ensemble(trees, list(range(1, len(names) + 1)))
    return _body(request, {"type": "model/ranklib", "definition": definition})


def _body(request: Request, model: dict[str, Any]) -> str:
    return json.dumps({"model": {"name": request.name, "model": model}}, indent=2) + "\n"


def _as_xgboost(trees: Trees, names: list[str]) -> dict[str, Any]:
    if len(trees.left) > _MOST_NODES:
        warn(
            f"These {len(trees.left):,} nodes may not fit the plugin's cache of 10 MB, and would "
            "then be parsed again for each query. Raise ltr.caches.max_mem."
        )
    number, bound = place_in_row(trees.offsets), portable.strict_bounds(trees)

    def leaf(node: int) -> dict[str, Any]:
        return {"nodeid": int(number[node]), "leaf": single(trees.value[node])}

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


def write_linear(model: LinearRanker, request: Request) -> str:
    """Return weights and normalisers. Every version reads an absent feature as 0 in these."""
    engine = "OpenSearch" if request.to == "opensearch" else "Elasticsearch"
    linear = portable.linear_of(model, engine, request)
    low, high = model.scaling_.low[linear.column], model.scaling_.high[linear.column]
    if ((linear.weight < 0) & (low == high)).any():
        warn("This model can give negative scores, which Lucene does not allow.")
    # The format has no constant. Measured from past its worst end, each feature adds at least 0.
    # The 0 of a feature that does not match is covered too, unless it is as far off as for a date.
    margin = _MARGIN * linear.deviation * (low < high)
    worst = np.where(linear.weight < 0, high + margin, low - margin)
    added = linear.weight * worst / linear.deviation
    worst = np.where((added > 0) & (added < _MOST_RAISE), 0, worst)
    normalizers = {
        name: {"standard": {"mean": single(origin), "standard_deviation": single(deviation)}}
        for name, origin, deviation in zip(linear.names, worst, linear.deviation, strict=True)
    }
    weights = {name: single(w) for name, w in zip(linear.names, linear.weight, strict=True)}
    inner = {"feature_normalizers": normalizers, "definition": json.dumps(weights)}
    return _body(request, {"type": "model/linear"} | inner)
