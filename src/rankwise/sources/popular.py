"""The baseline: what most people like."""

from rankwise.pipeline.vectors import SharedScorer
from rankwise.sources.scorer_model import ScorerModel
from rankwise.tasks.training import TrainingSet


class Popular(ScorerModel, kind="popular"):
    """Lists the items with the most likes, or the most weight.

    Its `similar` is the cosine between two items' sets of users.

    >>> Popular().fit({"user": [1, 2, 3, 3], "item": ["a", "b", "b", "c"]}).rank()[1]
    ['b', 'c']
    """

    def train_scorer(self, training: TrainingSet) -> SharedScorer:
        return SharedScorer(training.histories.items, training.histories.popularity)
