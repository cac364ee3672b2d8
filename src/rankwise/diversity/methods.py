"""The ways to make lists diverse, by name."""

from rankwise.core.errors import SettingError, require_choice
from rankwise.diversity.method import DiversityMethod
from rankwise.diversity.regularisers import REGULARISERS
from rankwise.diversity.rerankers import RERANKERS
from rankwise.diversity.reranking import GreedyReranker
from rankwise.diversity.tilt import Tilt

__all__ = ["METHODS", "RERANKERS", "method_named", "reranker_named"]

METHODS: dict[str, DiversityMethod] = {**RERANKERS, "tilt": Tilt(), **REGULARISERS}


def method_named(name: str) -> DiversityMethod:
    """Return the method that --diversity names.

    >>> method_named("tilt").works_in
    'vectors'
    """
    require_choice("diversity method", name, METHODS)
    return METHODS[name]


def reranker_named(name: str) -> GreedyReranker:
    """Return a method that works on any lists, and refuse one that works inside a recommender.

    >>> reranker_named("mmr").is_bounded
    True
    """
    if name in METHODS and name not in RERANKERS:
        raise SettingError(
            f"{name} works inside a model, not on a run. Use train --diversity {name} with a "
            f"recommender, or Diversified in Python. The re-rankers are: {', '.join(RERANKERS)}."
        )
    require_choice("re-ranker", name, RERANKERS)
    return RERANKERS[name]
