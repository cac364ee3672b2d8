"""A recommender that is one scorer: its task, its training set, and its fit."""

import copy
from dataclasses import replace
from typing import Self

from rankwise.core.errors import InputError, SettingError
from rankwise.core.progress import note
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import with_more
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Horizon
from rankwise.data.log.histories import Histories, liked_items
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.data.log.timeline import Timeline
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.base import Recommender
from rankwise.sources.trends import latest_tenth, with_trend
from rankwise.tasks.previous import Previous
from rankwise.tasks.training import TrainingSet

# A chain of retrainings learns from nothing again once this share of the likes has changed, so
# that nothing in a model is much older than its log.
_MOST_DRIFT = 0.25


class ScorerModel(Recommender):
    """A recommender that is one scorer. A subclass declares its settings, and gives `train_scorer`.

    Attributes:
        horizon: What the lists are for: the "28d" or "12h" after the log ends, a number in the
            time column's own unit, or each user's "next" event. Every inner choice is judged on
            that. With None, it is judged on likes held out at random.
        repeats: Whether lists may hold what the user already has.
        new_items: Whether the catalogue is all of `items`, with those that nobody has liked. More
            can then be added after training.
    """

    horizon: str | float | None = None
    repeats: bool = False
    new_items: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon is not None:
            Horizon.parse(self.horizon)

    @property
    def uses_time(self) -> bool:
        """Whether it needs the events' times even with no horizon."""
        return False

    def train_scorer(self, training: TrainingSet) -> FittedScorer:
        """Return a new scorer, and change nothing."""
        raise NotImplementedError

    def histories_of(self, data: Interactions, items: Items | None) -> Histories:
        """Return the users and the catalogue to train on."""
        catalogue = self.catalogue_with(liked_items(data), items)
        return Histories.of(data, catalogue, timed=self.uses_time or self.horizon is not None)

    def catalogue_with(self, known: Ids, items: Items | None) -> Ids:
        """Return the items that it learns from, and then with `new_items` the rest of `items`."""
        if not self.new_items:
            return known
        if items is None or not items.described.any():
            raise InputError(
                "To list items that nobody has liked, a model needs their tags, text or vectors: "
                "add --items, with --text for titles or descriptions."
            )
        if not (items.described & (known.find(items.ids) >= 0)).any():
            raise InputError("--items describes no item that was liked. Check that the ids match.")
        return with_more(known, items.ids)

    def training_set(self, data: Interactions, items: Items | None) -> TrainingSet:
        data.events.review_types()
        return self.task_on(self.histories_of(data, items), data.reading).with_items(items)

    def task_on(self, histories: Histories, reading: Reading) -> TrainingSet:
        """Return this model's task on some histories."""
        repeats = self.lists_everything(reading)
        if reading.is_weighted:
            histories = histories.limited()
        if histories.limits is not None and histories.limits.outliers:
            names = histories.limits.outliers
            note(
                "So that no one user moves everyone's lists, these users' weights are limited: "
                f"{', '.join(names[:5])}{', …' if names[5:] else '.'}"
            )
        horizon = None if self.horizon is None else Horizon.parse(self.horizon)
        if horizon is None and histories.timeline is not None:
            horizon = self.usual_horizon(histories.timeline)
        given = TrainingSet(histories, None, reading, horizon, repeats, self.new_items)
        return replace(given, seed=self.seed, threads=self.threads)

    def lists_everything(self, reading: Reading) -> bool:
        """Return whether lists may hold all that a user has liked, in a log that is read so."""
        if self.repeats and reading.hide is not None:
            raise SettingError("--repeats lists everything again, and --hide does not. Give one.")
        return self.repeats

    def usual_horizon(self, timeline: Timeline) -> Horizon:
        """Return what a model that goes by time is judged on, where it was not told."""
        return latest_tenth(timeline)

    def fit_on(self, training: TrainingSet) -> Self:
        model, previous = self, training.previous
        if previous is not None:
            model, previous = self._resuming(previous, training)
        training = replace(training, seed=self.seed, threads=self.threads, previous=previous)
        training = with_trend(training)
        pipeline = Pipeline.of(training, model.train_scorer(training))
        return self.holding(replace(pipeline, drift=previous.drift if previous else 0.0))

    def _resuming(self, previous: Previous, training: TrainingSet) -> tuple[Self, Previous | None]:
        """Return this model with the settings that it keeps, and what else it may take over."""
        before, own = previous.settings, self.get_params()
        task = [name for name in ScorerModel.setting_names() if name not in Model.setting_names()]
        same_task = all(before[name] == own[name] for name in task)
        if not same_task or not previous.reads_as(training.reading):
            note("The previous model had another task or other likes, so none of it is kept.")
            return self, None
        open_names = [name for name in own if own[name] is None and name != "threads"]
        model = copy.copy(self).set_params(**{name: before[name] for name in open_names})
        drift = previous.drift + previous.change_to(training.histories)
        settings = model.get_params() | {"threads": before["threads"]}
        # A setting may be a model, and two of those are alike only in how they print.
        if previous.scorer is None or repr(settings) != repr(before) or drift > _MOST_DRIFT:
            note(f"{self.kind} keeps the previous model's settings, and learns the rest afresh.")
            return model, replace(previous, scorer=None, drift=0.0)
        note(f"{self.kind} keeps the previous model's settings, and starts from what it learned.")
        return model, replace(previous, drift=drift)

    def holding(self, pipeline: Pipeline) -> Self:
        """Take this pipeline as the fitted state."""
        self.pipeline_ = pipeline
        return self

    def settled(self) -> Self:
        chosen = self.pipeline_.scorer.chosen
        return self.clone(**{name: chosen[name] for name in self.setting_names() if name in chosen})
