"""A recommender that is one scorer: its task, its training set, and its fit."""

import copy
from dataclasses import replace
from typing import Self

from rankwise.core.errors import InputError, SettingError
from rankwise.core.progress import note
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import with_more
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories, liked_items
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.data.log.rhythm import FEWEST_USERS, is_large_enough
from rankwise.data.log.timeline import Timeline
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.source import FittedScorer
from rankwise.pipeline.users import USUAL_LENGTH, UserStage
from rankwise.sources.base import Recommender
from rankwise.sources.trends import latest_tenth, with_trend
from rankwise.sources.validation import Validation
from rankwise.tasks.inference import is_none, task_for
from rankwise.tasks.previous import Previous
from rankwise.tasks.training import TrainingSet

# A chain of retrainings learns from nothing again once this share of the likes has changed, so
# that nothing in a model is much older than its log.
_MOST_DRIFT = 0.25
_EVENTS_TO_TELL = 1_000_000


class ScorerModel(Recommender):
    """A recommender that is one scorer. A subclass declares its settings, and gives `train_scorer`.

    Attributes:
        horizon: What the lists are for: the "28d" or "12h" after the log ends, a number in the
            time column's own unit, each user's "next" step, or with "none" likes held out at
            random. Every inner choice is judged on that. By default the log's times say which.
        repeats: Whether lists may hold what the user already has. By default the log says, unless
            a horizon is given.
        new_items: Whether the catalogue is all of `items`, with those that nobody has liked. More
            can then be added after training.
    """

    horizon: str | float | None = None
    repeats: bool | None = None
    new_items: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        is_none(self.horizon)

    @property
    def uses_time(self) -> bool:
        """Whether it needs the events' times even with no horizon."""
        return False

    @property
    def states_time(self) -> bool | None:
        """Whether the horizon that was given is one in time, or None where the log is to say."""
        return None if self.horizon is None else not is_none(self.horizon)

    @classmethod
    def for_stack(cls, training: TrainingSet) -> "ScorerModel | None":
        """Return this model as `stack` should take it for a source here, unasked, if it should."""
        return None

    def train_scorer(self, training: TrainingSet) -> FittedScorer:
        """Return a new scorer, and change nothing."""
        raise NotImplementedError

    def sample_for_copies(self, training: TrainingSet) -> TrainingSet:
        """Return the users on whom a copy is judged, so that it adds little to a training."""
        return training.for_trials()

    def histories_of(self, data: Interactions, items: Items | None) -> Histories:
        """Return the users and the catalogue to train on."""
        catalogue = self.catalogue_with(liked_items(data), items)
        return Histories.of(data, catalogue, timed=self.needs_times(data))

    def needs_times(self, data: Interactions) -> bool:
        """Whether to keep the events' times: for itself, for its task, or to infer that."""
        if self.uses_time or self.states_time is not None:
            return self.uses_time or bool(self.states_time)
        large = is_large_enough(len(data.users), len(data.events))
        return large and data.events.has_usable_times and not data.is_random_part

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

    def training_set(
        self, data: Interactions, items: Items | None, previous: Previous | None = None
    ) -> TrainingSet:
        data.events.review_types()
        kept = {} if previous is None else previous.task_for(self.get_params(), data)
        model = copy.copy(self).set_params(**kept)
        training = model.task_on(model.histories_of(data, items), data.reading).with_items(items)
        if previous is None:
            return training
        still = [name for name in previous.inferred if name in kept]
        task = replace(training.task, inferred=(*still, *training.task.inferred))
        return replace(training, task=task, previous=previous)

    def task_on(self, histories: Histories, reading: Reading) -> TrainingSet:
        """Return this model's task on some histories."""
        if reading.is_weighted and histories.limits is None:
            histories = histories.within(histories.suggested_limits())
        if histories.limits is not None and histories.limits.outliers:
            names = histories.limits.outliers
            note(
                "So that no one user moves everyone's lists, these users' weights are limited: "
                f"{', '.join(names[:5])}{', …' if names[5:] else '.'}"
            )
        timeline = histories.timeline
        task = task_for(timeline, self.horizon, self.repeats_in(reading))
        if timeline is not None and not task.is_timed:
            if self.uses_time:
                task = task_for(timeline, self.usual_horizon(timeline), task.repeats)
            else:
                histories = replace(histories, timeline=None)
        given = TrainingSet(histories, None, reading, task, self.new_items, self.seed, self.threads)
        return given.with_crowd()

    def repeats_in(self, reading: Reading) -> bool | None:
        """Return whether lists may hold all that a user has liked, or None to infer that."""
        if reading.hide is None:
            return self.repeats
        if self.repeats:
            raise SettingError("--repeats lists everything again, and --hide does not. Give one.")
        return False

    def usual_horizon(self, timeline: Timeline) -> str:
        """Return what a model that goes by time is judged on, where the log does not say."""
        return latest_tenth(timeline)

    def fit_on(self, training: TrainingSet) -> Self:
        model, previous = self, training.previous
        if previous is not None:
            model, previous = self._resuming(previous, training)
        training = replace(training, seed=self.seed, threads=self.threads, previous=previous)
        training = with_trend(training)
        stage = UserStage.of(training, model.train_scorer(training))
        if previous is None:
            return self.holding(replace(stage, searched_on=self._searched_on(training)))
        return self.holding(replace(stage, drift=previous.drift, searched_on=previous.searched_on))

    def _searched_on(self, training: TrainingSet) -> int | None:
        """Return 0 where too few users can be held out, so that open settings are a fallback."""
        own = self.get_params()
        is_open = any(own[name] is None for name in own.keys() - ScorerModel.setting_names())
        if training.is_inner or not (is_open or training.task.is_timed):
            return None
        samples = map(training.sample, (_EVENTS_TO_TELL // 20, _EVENTS_TO_TELL))  # quickest first
        return None if any(Validation.of(some, FEWEST_USERS) for some in samples) else 0

    def _resuming(self, previous: Previous, training: TrainingSet) -> tuple[Self, Previous | None]:
        """Return this model with the settings that it keeps, and what else it may take over."""
        before, task = previous.settings, training.task
        # What was stated becomes this model's own, so that the next training finds it stated too.
        stated = previous.stated_for(self.get_params())
        if stated.get("repeats") != task.repeats:  # --hide has taken its place
            stated.pop("repeats", None)
        self.set_params(**{name: stated[name] for name in stated.keys() & {"horizon", "repeats"}})
        own = self.get_params() | {"horizon": task.horizon, "repeats": task.repeats}
        same_task = all(before[name] == own[name] for name in ("horizon", "repeats", "new_items"))
        if not same_task or not previous.reads_as(training.reading):
            note("The previous model had another task or other likes, so none of it is kept.")
            return self, None
        self.set_params(**stated)
        if previous.is_outgrown_by(training.histories.like_count):
            grew = previous.searched_on > 0
            why = "the log has more than doubled" if grew else "they were a fallback"
            note(f"The settings that the previous model chose are searched for again, since {why}.")
            return self, None
        open_names = [name for name in own.keys() - {"threads", *stated} if own[name] is None]
        model = copy.copy(self).set_params(**{name: before[name] for name in open_names})
        drift = previous.drift + previous.change_to(training.histories)
        settings = model.get_params() | {k: before[k] for k in ("threads", "horizon", "repeats")}
        # A setting may be a model, and two of those are alike only in how they print.
        if previous.scorer is None or repr(settings) != repr(before) or drift > _MOST_DRIFT:
            note(f"{self.kind} keeps the previous model's settings, and learns the rest afresh.")
            return model, replace(previous, scorer=None, drift=0.0)
        note(f"{self.kind} keeps the previous model's settings, and starts from what it learned.")
        return model, replace(previous, drift=drift)

    def holding(self, stage: UserStage) -> Self:
        """Take this stage as the fitted state."""
        self.pipeline_ = Pipeline(stage, USUAL_LENGTH)
        return self

    def with_chosen_settings(self) -> Self:
        task = {"horizon": self.task_.horizon, "repeats": self.task_.repeats}
        chosen = self.pipeline_.stage.scorer.chosen | task
        return self.clone(**{name: chosen[name] for name in self.kept_settings() if name in chosen})

    def kept_settings(self) -> list[str]:
        """Return the settings that a copy takes from what this fit found."""
        return self.setting_names()
