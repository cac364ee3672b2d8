"""Re-rankers, regularisers, tilt, and the search for a strength."""

from rankwise.diversity.diversified import Diversified
from rankwise.diversity.lists import diversify
from rankwise.diversity.methods import METHODS, REGULARISERS, RERANKERS
from rankwise.diversity.one_list import diversify_list

__all__ = ["METHODS", "REGULARISERS", "RERANKERS", "Diversified", "diversify", "diversify_list"]
