"""The two-stage recommender, which combines sources."""

from rankwise.sources import SOURCES
from rankwise.stack.model import Stack

RECOMMENDERS = SOURCES | {Stack.kind: Stack}

__all__ = ["RECOMMENDERS", "Stack"]
