"""A shop's rules for any list: filters, boosts, pins, caps and a least distance."""

from rankwise.rules.lists import ruled_lists
from rankwise.rules.rules import Rules
from rankwise.rules.sources import Bans, CandidateSource, ListedSource

__all__ = ["Bans", "CandidateSource", "ListedSource", "Rules", "ruled_lists"]
