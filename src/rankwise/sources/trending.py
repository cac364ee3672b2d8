"""What is popular now."""

from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.trends import TrendScorer, best_trend_half_life, spelt_trend, trend_scorer
from rankwise.tasks.training import TrainingSet


class Trending(ScorerModel, kind="trending"):
    """Lists the items that the most people have liked lately.

    Attributes:
        half_life: The time over which a like loses half its weight, such as "7d". By default it
            is chosen on an inner hold-out.

    >>> log = {"user": [1, 2, 3, 4], "item": ["old", "old", "new", "any"], "time": [1, 2, 9, 3]}
    >>> Trending(half_life=2).fit(log).rank()[4]
    ['new', 'old']
    """

    half_life: str | float | None = None

    uses_time = True

    def train_scorer(self, training: TrainingSet) -> TrendScorer:
        if self.half_life is not None:
            return spelt_trend(training.histories, self.half_life)
        return trend_scorer(training, training.trend_half_life or best_trend_half_life(training))
