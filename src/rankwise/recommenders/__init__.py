"""Models on `Interactions`."""

from rankwise.recommenders.base import Recommender
from rankwise.recommenders.ease import EASE
from rankwise.recommenders.ials import IALS
from rankwise.recommenders.popular import Popular
from rankwise.recommenders.rankals import RankALS
from rankwise.recommenders.stack import Stack

RECOMMENDERS: dict[str, type[Recommender]] = {
    model.kind: model for model in (Popular, RankALS, IALS, EASE, Stack)
}

__all__ = ["EASE", "IALS", "RECOMMENDERS", "Popular", "RankALS", "Recommender", "Stack"]
