"""Where a recommender's candidates and scores come from. Each is also a model by itself."""

from rankwise.data.log.histories import Histories
from rankwise.pipeline.source import Scorer
from rankwise.sources.again import Again
from rankwise.sources.base import Recommender
from rankwise.sources.content import Content
from rankwise.sources.custom import CustomRecommender
from rankwise.sources.ease import EASE
from rankwise.sources.ials import IALS
from rankwise.sources.imported import ImportedVectors
from rankwise.sources.item_knn import ItemKNN
from rankwise.sources.popular import Popular
from rankwise.sources.rankals import RankALS
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.sequence import Sequential
from rankwise.sources.trending import Trending

SOURCES: dict[str, type[ScorerModel]] = {
    model.kind: model
    for model in (
        Popular,
        RankALS,
        IALS,
        EASE,
        ItemKNN,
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
    "SOURCES",
    "Again",
    "Content",
    "CustomRecommender",
    "Histories",
    "ImportedVectors",
    "ItemKNN",
    "Popular",
    "RankALS",
    "Recommender",
    "Scorer",
    "ScorerModel",
    "Sequential",
    "Trending",
]
