"""Train a ranker, make its lists diverse, and know how good each list is before you serve it."""

from importlib import import_module
from typing import Any

from rankwise.core.version import __version__

_HOMES = {
    "data.documents": ["Documents"],
    "data.interactions": ["Interactions"],
    "data.items": ["Items"],
    "data.judgments": ["Judgments"],
    "data.run": ["Run"],
    "core.errors": ["RankwiseError", "RankwiseWarning"],
    "io.readers": [
        "read_interactions",
        "read_items",
        "read_letor",
        "read_documents",
        "read_run",
        "read_judgments",
    ],
    "io.writers": ["write"],
    "io.datasets": ["fetch_dataset"],
    "measures.evaluation": ["evaluate"],
    "rankers": ["LambdaMART", "RankSVM", "RankNet", "ColumnRanker"],
    "recommenders": ["Popular", "RankALS", "IALS", "EASE", "Stack"],
    "diversity": ["Diversified", "diversify", "diversify_list"],
    "tuning": ["tune"],
    "forecast": ["Forecaster"],
    "formats.loading": ["load"],
    "formats.exporting": ["export"],
    "studies.diversity": ["study_diversity"],
    "studies.forecast": ["study_forecast"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(name)
    return getattr(import_module(f"rankwise.{_HOME_OF[name]}"), name)
