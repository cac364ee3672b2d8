"""A model for the model store of Solr's Learning to Rank.

Numbers in trees and normalisers must be strings, and a linear model's weights must not be.
"""

import json
from typing import Any

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.core.types import Singles
from rankwise.formats import portable
from rankwise.formats.portable import single
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker

_SLACK = np.float32(1e-6)  # Solr adds this to each threshold, in single precision
_ZERO = 1e-30  # LightGBM splits zero from the rest at ±1e-35, where no real value lies
_ROUGHEST = 0.01  # the share of a threshold by which Solr may miss it
_MOST_BYTES = 400_000  # which indenting brings to about ZooKeeper's limit


def write_trees(model: TreeRanker, request: portable.Request) -> str:
    """Return trees as a MultipleAdditiveTreesModel."""
    trees, names = model.trees_, model.features_.names
    wanted = portable.finite(trees.threshold)
    threshold = _less_slack(wanted)
    error = np.where(np.abs(wanted) > _ZERO, np.abs(threshold + _SLACK - wanted), 0)
    moved, lost = trees.columns_of(error > 0), trees.columns_of(error > _ROUGHEST * np.abs(wanted))
    if lost.any():
        raise SettingError(
            "Solr adds 0.000001 to each threshold, which swamps the tiny values of "
            f"{portable.names_of(model, lost)}. Scale them up, and train again."
        )
    if moved.any():
        warn(
            "Solr adds 0.000001 to each threshold, so it cannot hold some thresholds of these "
            f"features to the last digit: {portable.names_of(model, moved)}."
        )
    needs_missing = model.learned_gaps().any()
    if needs_missing:
        warn(
            "This model tells a missing value from 0. That needs Solr 9.2 or later, and features "
            'whose defaultValue is "NaN".'
        )

    def leaf(node: int) -> dict[str, Any]:
        return {"value": str(single(trees.value[node]))}

    def split(node: int, depth: int, left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any]:
        rule = {"feature": names[trees.feature[node]], "threshold": str(single(threshold[node]))}
        if needs_missing:
            rule["missing"] = "left" if trees.missing_left[node] else "right"
        return rule | {"left": left, "right": right}

    roots = portable.fold_trees(trees, leaf, split)
    used = np.flatnonzero(trees.split_counts()).tolist() or [0]  # Solr wants at least one
    params: dict[str, Any] = {"isNullSameAsZero": False} if needs_missing else {}
    params["trees"] = [{"weight": "1", "root": root} for root in roots]
    text = _text(
        request, "MultipleAdditiveTreesModel", [{"name": names[at]} for at in used], params
    )
    if len(text) > _MOST_BYTES:
        warn(
            f"This model takes {len(text) / 1e6:.1f} MB, and SolrCloud keeps all its models in one "
            "ZooKeeper node of 1 MB, indented in some versions. Load it with DefaultWrapperModel, "
            "or raise jute.maxbuffer."
        )
    return text


def _less_slack(wanted: Singles) -> Singles:
    """Return what Solr's addition turns into `wanted`.

    Where nothing does, round up, so that a value on the threshold still goes left. Beside 0
    round down instead, so that 0 keeps its side.
    """
    guess = wanted - _SLACK
    with np.errstate(over="ignore"):
        below, above = (np.nextafter(guess, np.float32(way)) for way in (-np.inf, np.inf))
    at_least = np.where(guess + _SLACK >= wanted, guess, above)
    at_most = np.where(guess + _SLACK <= wanted, guess, below)
    return np.where(np.abs(wanted) > np.spacing(_SLACK), at_least, at_most)


def write_linear(model: LinearRanker, request: portable.Request) -> str:
    """Return weights and their features' normalisers as a LinearModel."""
    linear = portable.linear_of(model, "Solr", request)
    features = [
        {
            "name": name,
            "norm": {
                "class": "org.apache.solr.ltr.norm.StandardNormalizer",
                "params": {"avg": str(single(mean)), "std": str(single(deviation))},
            },
        }
        for name, mean, deviation in zip(linear.names, linear.mean, linear.deviation, strict=True)
    ]
    weights = dict(zip(linear.names, map(single, linear.weight), strict=True))
    return _text(request, "LinearModel", features, {"weights": weights})


def _text(request: portable.Request, kind: str, features: list[Any], params: dict[str, Any]) -> str:
    header = {"name": request.name, "class": f"org.apache.solr.ltr.model.{kind}"}
    return json.dumps(header | {"features": features, "params": params}) + "\n"
