"""Models on `Interactions`."""

from rankwise.recommenders.again import Again
from rankwise.recommenders.base import Recommender
from rankwise.recommenders.content import Content
from rankwise.recommenders.custom import CustomRecommender
from rankwise.recommenders.ease import EASE
from rankwise.recommenders.histories import Histories
from rankwise.recommenders.ials import IALS
from rankwise.recommenders.imported import ImportedVectors
from rankwise.recommenders.popular import Popular
from rankwise.recommenders.rankals import RankALS
from rankwise.recommenders.scorer import Scorer
from rankwise.recommenders.scorer_model import ScorerModel
from rankwise.recommenders.sequence import Sequential
from rankwise.recommenders.stack import Stack
from rankwise.recommenders.trending import Trending

RECOMMENDERS: dict[str, type[ScorerModel]] = {
    model.kind: model
    for model in (
        Popular,
        RankALS,
        IALS,
        EASE,
        Stack,
        Trending,
        Again,
        Sequential,
        Content,
        ImportedVectors,
    )
}

__all__ = [
    "EASE",
    "IALS",
    "RECOMMENDERS",
    "Again",
    "Content",
    "CustomRecommender",
    "Histories",
    "ImportedVectors",
    "Popular",
    "RankALS",
    "Recommender",
    "Scorer",
    "ScorerModel",
    "Sequential",
    "Stack",
    "Trending",
]
