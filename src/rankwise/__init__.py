"""Train a ranker, make its lists diverse, and know how good each list is before you serve it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from rankwise.core.version import __version__

if TYPE_CHECKING:
    from rankwise.backtesting import backtest
    from rankwise.cluster import Cluster
    from rankwise.core.errors import RankwiseError, RankwiseWarning
    from rankwise.data.catalogue.items import Items
    from rankwise.data.judgments import Judgments
    from rankwise.data.log.events import Events
    from rankwise.data.log.interactions import Interactions
    from rankwise.data.run import Run
    from rankwise.data.search.clicks import ClickLog
    from rankwise.data.search.documents import Documents
    from rankwise.diversity import Diversified, DiversifiedRanker, diversify, diversify_list
    from rankwise.experiments import experiment
    from rankwise.forecast import Forecaster
    from rankwise.formats.exporting import export
    from rankwise.formats.loading import load
    from rankwise.fusion import fuse, learn_fusion
    from rankwise.io.clicks import read_clicks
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
    from rankwise.measures.custom import define_measure
    from rankwise.measures.evaluation import evaluate
    from rankwise.monitoring import monitor, read_served_log
    from rankwise.rankers import ColumnRanker, LambdaMART, RankNet, RankSVM
    from rankwise.research.diversity_study import study_diversity
    from rankwise.research.forecast_study import study_forecast
    from rankwise.serve import create_app
    from rankwise.sources import (
        EASE,
        IALS,
        Again,
        Content,
        CustomRecommender,
        Histories,
        ImportedVectors,
        Popular,
        RankALS,
        Scorer,
        Sequential,
        Trending,
    )
    from rankwise.stack import Stack
    from rankwise.tuning import tune

__all__ = [
    "EASE",
    "IALS",
    "Again",
    "ClickLog",
    "Cluster",
    "ColumnRanker",
    "Content",
    "CustomRecommender",
    "Diversified",
    "DiversifiedRanker",
    "Documents",
    "Events",
    "Forecaster",
    "Histories",
    "ImportedVectors",
    "Interactions",
    "Items",
    "Judgments",
    "LambdaMART",
    "Popular",
    "RankALS",
    "RankNet",
    "RankSVM",
    "RankwiseError",
    "RankwiseWarning",
    "Run",
    "Scorer",
    "Sequential",
    "Stack",
    "Trending",
    "__version__",
    "backtest",
    "create_app",
    "define_measure",
    "diversify",
    "diversify_list",
    "evaluate",
    "experiment",
    "export",
    "fetch_dataset",
    "fuse",
    "learn_fusion",
    "load",
    "monitor",
    "read_clicks",
    "read_documents",
    "read_interactions",
    "read_items",
    "read_judgments",
    "read_letor",
    "read_run",
    "read_served_log",
    "study_diversity",
    "study_forecast",
    "tune",
    "write",
]

# Each name is imported when first used, so that the command starts quickly.
_HOMES = {
    "cluster": "Cluster",
    "core.errors": "RankwiseError RankwiseWarning",
    "data.search.clicks": "ClickLog",
    "data.search.documents": "Documents",
    "data.log.events": "Events",
    "data.log.interactions": "Interactions",
    "data.catalogue.items": "Items",
    "data.judgments": "Judgments",
    "data.run": "Run",
    "diversity": "Diversified DiversifiedRanker diversify diversify_list",
    "forecast": "Forecaster",
    "formats.exporting": "export",
    "formats.loading": "load",
    "fusion": "fuse learn_fusion",
    "io.clicks": "read_clicks",
    "io.datasets": "fetch_dataset",
    "io.readers": "read_documents read_interactions read_items read_judgments read_letor read_run",
    "io.writers": "write",
    "measures.custom": "define_measure",
    "measures.evaluation": "evaluate",
    "rankers": "ColumnRanker LambdaMART RankNet RankSVM",
    "stack": "Stack",
    "sources": "EASE IALS Popular RankALS Trending Again Sequential ImportedVectors",
    "sources.content": "Content",
    "sources.custom": "CustomRecommender",
    "data.log.histories": "Histories",
    "pipeline.source": "Scorer",
    "serve": "create_app",
    "backtesting": "backtest",
    "research.diversity_study": "study_diversity",
    "research.forecast_study": "study_forecast",
    "monitoring": "monitor read_served_log",
    "tuning": "tune",
    "experiments": "experiment",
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
