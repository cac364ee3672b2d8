"""The nine forecasters of Goh's thesis, and its test of robustness."""

from rankwise.forecast.methods import NETWORKS, THESIS
from rankwise.research.thesis import boosted, neural

__all__ = ["NETWORKS", "THESIS", "boosted", "neural"]
