"""The recommender that goes by what items are, and so lists those that nobody has liked."""

from dataclasses import replace
from typing import Annotated, ClassVar

from rankwise.core.errors import InputError
from rankwise.core.progress import note
from rankwise.core.types import Doubles
from rankwise.model.settings import Positive, Within
from rankwise.model.spaces import Range, Real
from rankwise.sources.content_scorer import USUAL_RIDGE, ContentScorer, content_of
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.validation import Validation
from rankwise.tasks.random import HiddenItems
from rankwise.tasks.search import STEPS, Settings, best_settings
from rankwise.tasks.training import TrainingSet

_MOST_USERS = 2000


class Content(ScorerModel, kind="content"):
    """Learns what each user likes in items' tags, text or vectors. It needs `items`.

    For each user it fits a ridge regression from the features of the liked items to that user's
    likes. See `ContentScorer`. With neither setting given, both come from a short search: on items
    that are hidden from it, or with a horizon on the latest events.

    Attributes:
        regularisation: The ridge's λ.
        length_power: Above 0 it favours items with many tags and words, and below 0 those with few.
        new_items: Whether the catalogue is all of `items`, as it is unless you say otherwise.

    >>> log = {"user": [1, 2], "item": ["red mug", "blue pot"]}
    >>> items = {"item": ["red mug", "blue pot", "red jug"], "tags": ["red", "blue", "red"]}
    >>> Content().fit(log, items=items).rank()[1]
    ['red jug', 'blue pot']
    """

    regularisation: Positive | None = None
    length_power: Annotated[float, Within(-1, 1)] | None = None
    new_items: bool = True

    search_space: ClassVar[dict[str, Range]] = {
        "regularisation": Real(0.3, 1000, log=True),
        "length_power": Real(-0.3, 0.3),
    }

    def train_scorer(self, training: TrainingSet) -> ContentScorer:
        if training.items is None or not training.items.described.any():
            raise InputError("content needs the items' tags, text or vectors: add --items.")
        usual = content_of(training)
        if self.regularisation is not None or self.length_power is not None:
            ridge, power = self.regularisation or USUAL_RIDGE, self.length_power or 0.0
            return replace(usual, regularisation=ridge, length_power=power)
        task = training.task if training.task.is_timed else HiddenItems()
        validation = Validation.of(replace(training, task=task), _MOST_USERS)
        if not validation:
            return usual

        def scores(steps: Settings) -> Doubles:
            return validation.scores(lambda known: _stepped(content_of(known), steps))

        best = _stepped(usual, best_settings({"ridge": STEPS, "power": STEPS}, scores))
        found = ", ".join(f"{name}={value:.4g}" for name, value in best.chosen.items())
        note(f"content chose {found} on an inner hold-out.")
        return best


def _stepped(scorer: ContentScorer, steps: Settings) -> ContentScorer:
    ridge = USUAL_RIDGE * 2.5 ** steps["ridge"]
    return replace(scorer, regularisation=ridge, length_power=0.07 * steps["power"])
