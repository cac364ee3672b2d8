"""All that one fit is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.sharing import shared_while_used
from rankwise.core.stored import Stored
from rankwise.core.types import Codes, Mask, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.log.activity import latest_likes, like_times
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.data.log.rhythm import is_large_enough
from rankwise.data.log.timeline import Timeline
from rankwise.data.splits import sample_rows
from rankwise.tasks.folds import UserFold
from rankwise.tasks.previous import Previous
from rankwise.tasks.random import RandomShare
from rankwise.tasks.task import MOST_USERS, Task

_FEWEST_IDLE_WINDOWS = 4
_FEWEST_TRIED, _MOST_TRIED = 1_000_000, 3_000_000  # events


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The data to train on, and what the lists are for.

    Attributes:
        histories: Every user's, with a timeline if the model or the task needs one.
        items: What is known of each item in the catalogue, in its order.
        task: What the lists are for.
        new_items: Whether the catalogue may hold items that nobody has liked.
        trend: Each item's score for a user with no history, where that is not its popularity.
        open_sides: Where factor models find the likes, if a cluster holds them.
        is_inner: Whether some of the caller's data is held out of this.
        previous: The earlier fit to start from.
        trend_half_life: That of `trend`, in ticks.
    """

    histories: Histories
    items: Items | None = None
    reading: Reading = field(default_factory=Reading)
    task: Task = field(default_factory=RandomShare)
    new_items: bool = False
    seed: int = 0
    threads: int | None = None
    trend: Singles | None = None
    open_sides: Callable[..., Any] | None = None
    is_inner: bool = False
    previous: Previous | None = None
    trend_half_life: float | None = None

    @property
    def prior(self) -> Singles:
        """Each item's score for a user with no history."""
        return self.histories.popularity if self.trend is None else self.trend

    @property
    def timeline(self) -> Timeline:
        return self.histories.events

    @property
    def size(self) -> int:
        """The number of events."""
        return len((self.histories.timeline or self.histories).item)

    @property
    def adds(self) -> bool:
        return self.reading.adds

    def folds(self, most: int = MOST_USERS, count: int | None = None) -> Iterator["TrainingFold"]:
        """Yield the task's folds of this log. See `Task.folds`."""
        return self.task.folds(self, most, count)

    def sample(self, events: int) -> "TrainingSet":
        """Return this task on a random share of the users, who have about so many events."""
        whole = self.histories
        if self.size <= events:
            return self

        def some() -> Histories:
            users = len(whole) * events // self.size + 1
            rows = sample_rows(np.arange(len(whole)), users, self.seed)
            fewer = replace(whole.take(rows), trained=None)
            return replace(self, histories=fewer).with_crowd().histories

        return self.less(shared_while_used((whole, events, self.seed), some))

    def for_trials(self) -> "TrainingSet":
        """Return the users on whom settings are tried and copies judged: all, or a third or fewer.

        On three logs, 40% of the users led iALS to the same settings as all. 15% cost up to 1.3%.
        """
        return self.sample(min(max(self.size // 3, _FEWEST_TRIED), _MOST_TRIED))

    @property
    def previous_scorer(self) -> Stored | None:
        """What the earlier fit learned, if this one may start from it."""
        return None if self.previous is None else self.previous.scorer

    def starting_from(self, scorer: Stored | None) -> "TrainingSet":
        """Return this for a fit that starts from one part of the earlier fit, or from nothing."""
        if self.previous is None:
            return self
        return replace(self, previous=self.previous.with_scorer(scorer))

    def with_items(self, items: Items | None) -> "TrainingSet":
        """Return this with what is known of the catalogue's items."""
        catalogue = self.histories.items
        if items is not None and (items.ids.find(catalogue) < 0).all():
            warn("--items has none of the items that were liked. Check that the ids match.")
        return replace(self, items=None if items is None else items.aligned(catalogue))

    def less(self, histories: Histories) -> "TrainingSet":
        """Return the same task on some of the histories, and nothing that was learned from all."""
        items = None if self.items is None else self.items.aligned(histories.items)
        unlearned = replace(self, trend=None, trend_half_life=None, open_sides=None, previous=None)
        return replace(unlearned, histories=histories, items=items, is_inner=True)

    def before(self, events: Mask, also: Codes | None = None) -> "TrainingSet":
        """Return the task as it stood when only the marked events of the timeline had happened.

        Users, catalogue, limits and "now" all follow from those events alone. With `new_items`
        the catalogue also has the items that were described. One that is known only from a later
        event stays out, since its being there would tell of that event, unless it is `also` named.
        """
        named = None if also is None else also.tobytes()
        cut = self.histories, np.packbits(events).tobytes(), named
        return self.less(shared_while_used(cut, lambda: self._histories_before(events, also)))

    def _histories_before(self, events: Mask, also: Codes | None) -> Histories:
        whole, rows = self.histories, self.timeline.rows().take(events)
        known = rows.item[rows.weight > 0]
        known = known if also is None else np.append(known, also)
        if self.new_items and self.items is not None:
            known = np.append(known, np.flatnonzero(self.items.described))
        items = whole.items.in_use(known)[0]
        rows = rows._replace(item=items.find(whole.items)[rows.item])
        rows = rows.take(np.flatnonzero(rows.item >= 0))
        users, user = whole.users.in_use(rows.user)
        clock, adds = self.timeline.clock, self.reading.adds
        earlier = Histories.of_events(users, items, rows._replace(user=user), clock, adds=adds)
        if self.reading.is_weighted:
            earlier = earlier.within(earlier.suggested_limits())
        return replace(self, histories=earlier).with_crowd().histories

    def with_crowd(self) -> "TrainingSet":
        """Return this with everyone's latest likes, if the task is live."""
        if not self.task.is_live:
            return self
        return replace(self, histories=self.histories.timed(crowd=latest_likes(self.histories)))

    def dormant_items(self) -> Mask | None:
        """Mark the items that have gone unliked for so long that hardly any such is liked again.

        That needs one cut in time for all: with one each, a user's next step may be in the past.
        """
        timeline = self.histories.timeline
        if timeline is None or not is_large_enough(len(self.histories), len(timeline.item)):
            return None
        if not (window := self.task.window_on(timeline.clock)):
            return None
        limits = self.histories.limits  # a crawler wakes nothing
        crawlers = self.histories.users.find([] if limits is None else limits.outliers)
        idle = timeline.end - like_times(self.histories, crawlers)[1]
        dormant = idle > _FEWEST_IDLE_WINDOWS * window
        if dormant.any():
            dormant &= idle > timeline.rhythm_without(crawlers).longest_lull()
        return dormant if dormant.any() else None


TrainingFold: TypeAlias = UserFold[TrainingSet]


def given_fold(training: TrainingSet, later: Interactions, most: int) -> TrainingFold:
    """Return a fold whose truth the caller held out."""
    whole, likes = training.histories, later.likes()
    user = whole.users.find(likes.users)[likes.user]
    item = whole.items.find(likes.items)[likes.item]
    known = (user >= 0) & (item >= 0)
    held = user[known], item[known]
    return UserFold.judging(training, training, held, most, repeats=training.task.repeats)
