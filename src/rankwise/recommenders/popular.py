"""The baseline: what most people like."""

from rankwise.recommenders.scorer_model import ScorerModel
from rankwise.recommenders.training import TrainingSet
from rankwise.recommenders.vectors import SharedScorer


class Popular(ScorerModel, kind="popular"):
    """Lists the items with the most likes, or the most weight.

    Its `similar` is the cosine between two items' sets of users.

    >>> Popular().fit({"user": [1, 2, 3, 3], "item": ["a", "b", "b", "c"]}).rank()[1]
    ['b', 'c']
    """

    def train_scorer(self, training: TrainingSet) -> SharedScorer:
        return SharedScorer(training.histories.items, training.histories.popularity)
