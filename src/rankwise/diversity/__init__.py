"""Re-rankers, regularisers, tilt, and the search for a strength."""

from rankwise.diversity.diversified import Diversified
from rankwise.diversity.lists import diversify
from rankwise.diversity.methods import METHODS
from rankwise.diversity.one_list import diversify_list
from rankwise.diversity.ranker import DiversifiedRanker
from rankwise.diversity.regularisers import REGULARISERS
from rankwise.diversity.rerankers import RERANKERS

__all__ = [
    "METHODS",
    "REGULARISERS",
    "RERANKERS",
    "Diversified",
    "DiversifiedRanker",
    "diversify",
    "diversify_list",
]
