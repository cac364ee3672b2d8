"""Train a ranker, make its lists diverse, and know how good each list is before you serve it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from rankwise.core.version import __version__

if TYPE_CHECKING:
    from rankwise.cluster import Cluster
    from rankwise.core.errors import RankwiseError, RankwiseWarning
    from rankwise.data.documents import Documents
    from rankwise.data.interactions import Interactions
    from rankwise.data.items import Items
    from rankwise.data.judgments import Judgments
    from rankwise.data.run import Run
    from rankwise.diversity import Diversified, diversify, diversify_list
    from rankwise.forecast import Forecaster
    from rankwise.formats.exporting import export
    from rankwise.formats.loading import load
    from rankwise.io.datasets import fetch_dataset
    from rankwise.io.readers import (
        read_documents,
        read_interactions,
        read_items,
        read_judgments,
        read_letor,
        read_run,
    )
    from rankwise.io.writers import write
    from rankwise.measures.evaluation import evaluate
    from rankwise.rankers import ColumnRanker, LambdaMART, RankNet, RankSVM
    from rankwise.recommenders import EASE, IALS, Popular, RankALS, Stack
    from rankwise.serve import create_app
    from rankwise.studies.diversity import study_diversity
    from rankwise.studies.forecast import study_forecast
    from rankwise.tuning import tune

__all__ = [
    "EASE", "IALS", "Cluster", "ColumnRanker", "Diversified", "Documents", "Forecaster",
    "Interactions", "Items", "Judgments", "LambdaMART", "Popular", "RankALS", "RankNet", "RankSVM",
    "RankwiseError", "RankwiseWarning", "Run", "Stack", "__version__", "create_app", "diversify",
    "diversify_list", "evaluate", "export", "fetch_dataset", "load", "read_documents",
    "read_interactions", "read_items", "read_judgments", "read_letor", "read_run",
    "study_diversity", "study_forecast", "tune", "write",
]  # fmt: skip

# Each name is imported when first used, so that the command starts quickly.
_HOMES = {
    "cluster": "Cluster",
    "core.errors": "RankwiseError RankwiseWarning",
    "data.documents": "Documents",
    "data.interactions": "Interactions",
    "data.items": "Items",
    "data.judgments": "Judgments",
    "data.run": "Run",
    "diversity": "Diversified diversify diversify_list",
    "forecast": "Forecaster",
    "formats.exporting": "export",
    "formats.loading": "load",
    "io.datasets": "fetch_dataset",
    "io.readers": "read_documents read_interactions read_items read_judgments read_letor read_run",
    "io.writers": "write",
    "measures.evaluation": "evaluate",
    "rankers": "ColumnRanker LambdaMART RankNet RankSVM",
    "recommenders": "EASE IALS Popular RankALS Stack",
    "serve": "create_app",
    "studies.diversity": "study_diversity",
    "studies.forecast": "study_forecast",
    "tuning": "tune",
}

# OpenMP's threads spin for milliseconds as they wait for each other, which makes LightGBM tens of
# times slower when another program wants a core. The library reads this once, as it is loaded.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"rankwise.{home}"), name)
        raise AttributeError(f"module 'rankwise' has no attribute {name!r}")
