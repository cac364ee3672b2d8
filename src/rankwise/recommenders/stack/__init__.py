"""The two-stage recommender."""

from rankwise.recommenders.stack.model import Stack

__all__ = ["Stack"]
