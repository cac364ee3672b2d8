"""Search from text: an index gives each query its candidates and their features, for any ranker."""

from rankwise.text.model import TextSearch

__all__ = ["TextSearch"]
