"""What each source of judged lists is told, and what it gives back."""

from dataclasses import dataclass

from rankwise.core.types import Codes
from rankwise.data.search.features import Features
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.reference import Reference
from rankwise.forecast.user_predictors import UserPredictors


@dataclass(frozen=True)
class Sampling:
    """How the training lists are made. The fields are `Forecaster`'s settings of those names.

    Attributes:
        most: `max_queries`.
    """

    prefit: bool
    folds: int | None
    holdout: float
    holdout_by: str
    most: int
    seed: int


@dataclass(frozen=True, eq=False)
class TrainingLists:
    """The lists to learn from, and what goes with them.

    Attributes:
        examples: The judged lists.
        stands_for: What a forecast will mean, in words.
        references: Samples of the lists that count as usual.
        features: The documents' features, where the lists have them.
        window: Each list's window, rising from 0 for the latest, where there are several.
        users: For a recommender, what else its forecaster holds.
        checked_on: Says how skill is measured, with {} for the number of queries.
    """

    examples: JudgedLists
    stands_for: str
    references: list[Reference]
    features: Features | None = None
    window: Codes | None = None
    users: UserPredictors | None = None
    checked_on: str = "cross-validated on {:,} queries"
