"""The one re-ranker that a search engine has too: OpenSearch's maximal marginal relevance.

It picks the highest (1 − d)·score − d·(1 + cosine with the nearest pick)/2, and `mmr-max` the
highest (1 − λ)·score/scale + λ·(1 − that cosine). They agree where d/(1 − d) = 2·λ·scale/(1 − λ).
"""

import json

from rankwise.core.errors import SettingError
from rankwise.diversity.ranker import DiversifiedRanker
from rankwise.formats.portable import Request

_FIRST_VERSION = 3, 3
_WITHOUT = {
    "elasticsearch": "Elasticsearch's MMR goes by a query vector, and never reads a model's score",
    "solr": "Solr has no re-ranker that compares documents",
}


def search_advice(model: DiversifiedRanker, request: Request) -> str:
    """Say what a search must hold to give this model's lists, or refuse if none can."""
    strength, scale, items = model.strength_, model.scale_, model.items_
    if request.to != "opensearch":
        why = _WITHOUT.get(request.to, f"A model in {request.to} scores each document alone")
        raise SettingError(
            f"{why}, so these lists would not be diverse there. Train without --diversity, export "
            "to opensearch, or use rankwise serve."
        )
    by_vectors = items.vectors is not None and items.matrix is None and items.words is None
    if model.method != "mmr-max" or scale is None or not by_vectors:
        raise SettingError(
            "OpenSearch's only re-ranker is MMR on vectors, with one scale for all scores. Train "
            "with --diversity mmr-max --scale 1 and vectors in --items, or use rankwise serve."
        )
    if request.version is not None and request.version < _FIRST_VERSION:
        raise SettingError("OpenSearch has MMR from version 3.3. Train without --diversity.")
    depth, pull = model.reranker_.candidates, 2 * strength * scale
    ranked = {"sltr": {"model": request.name, "params": {}}}
    search = {
        "size": model.n,
        "rescore": {"window_size": depth, "query": {"query_weight": 0, "rescore_query": ranked}},
        "ext": {"mmr": {"diversity": pull / (pull + 1 - strength), "candidates": depth}},
    }
    return (
        "The file holds the ranker alone. For diverse lists, in OpenSearch 3.3 or later, add this "
        f"to a knn or neural search on a cosinesimil field of these vectors: {json.dumps(search)}"
    )
