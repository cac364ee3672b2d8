"""A recommender that takes in everyone's new events, with no training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.errors import SettingError, collected_warnings
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, as_series, typed_ids
from rankwise.data.log.activity import Activity, latest_likes
from rankwise.data.log.crowd import Crowd, user_keys
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.event_columns import EventColumns, clock_of
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Visitor
from rankwise.pipeline.users import UserStage

MOST_ADDED_ITEMS = 100_000


@dataclass(frozen=True, eq=False)
class Live:
    """What all users share, as of the newest event: trends, co-visits, and items first seen since.

    It follows from the set of events alone, however they were batched or ordered. Each user's own
    history comes with their request.

    Attributes:
        trained: The pipeline as it was loaded.
        grown: The same with the `added` items, in the order of their ids, after its own.

    >>> from rankwise import Trending
    >>> from rankwise.pipeline.request import Request
    >>> from rankwise.pipeline.event_columns import Event
    >>> log = {"user": [1, 2], "item": ["old", "old"], "time": [1, 2]}
    >>> live = Live.of(Trending(half_life=1).fit(log).pipeline_)
    >>> live = live.observing([Visitor(3, [Event("new", time=9)])])
    >>> live.applied_to(live.grown).answer(Request(visitors=[Visitor(None)])).run[0]
    ['new', 'old']
    """

    trained: Pipeline[UserStage]
    grown: Pipeline[UserStage]
    added: frozenset[str]
    activity: Activity
    crowd: Crowd
    has_news: bool = False

    @staticmethod
    def of(pipeline: Pipeline[UserStage]) -> "Live":
        """Start from the end of training. The model must keep times."""
        stage = pipeline.stage
        activity = Activity.of(stage.histories, stage.half_lives)
        return Live(pipeline, pipeline, frozenset(), activity, latest_likes(stage.histories))

    def observing(self, visitors: Sequence[Visitor]) -> "Live":
        """Take in some people's new events, which are read as the training rows were."""
        people = [visitor.user for visitor in visitors for _ in visitor.events]
        if not people:
            return self
        events = [event for visitor in visitors for event in visitor.events]
        return self.after(people, EventColumns.of(events, clock_of(self.trained.stage.histories)))

    def after(self, people: Sequence[object], events: EventColumns) -> "Live":
        """Do as `observing`, for events in columns and each one's person."""
        # Each event is read by itself, so that its batch makes no difference.
        each = np.arange(len(events), dtype=np.int32)
        with collected_warnings():  # each was given when the event was first taken
            live = self._with_items_of(events)
            stage = live.grown.stage
            rows = events.rows(each, stage.catalogue, stage.reading)
        rows = rows.take(rows.weight > 0)
        if not len(rows.user):
            return self
        assert rows.time is not None
        limits, keys = stage.histories.limits, user_keys(people)
        weight = np.minimum(
            rows.weight, np.inf if limits is None else limits.pair, dtype=np.float32
        )
        time = np.nan_to_num(rows.time, nan=self.activity.end)
        new = Crowd(keys[rows.user], rows.item.astype(np.int32), time, weight, live.crowd.born)
        activity = live.activity.observing(new, live.crowd)
        return replace(live, activity=activity, crowd=live.crowd.joined(new), has_news=True)

    def without(self, people: Iterable[object]) -> "Live":
        """Forget these people's latest likes."""
        return replace(self, crowd=self.crowd.without(user_keys(people)), has_news=True)

    def applied_to(self, pipeline: Pipeline[UserStage]) -> Pipeline[UserStage]:
        """Return `grown`, or a pipeline with more items than that, as of the newest event."""
        if not self.has_news:
            return pipeline
        count, own = len(pipeline.stage.catalogue), len(self.grown.stage.catalogue)
        activity = (
            self.activity
            if count == own
            else self.activity.moved(np.arange(own, dtype=np.int32), count)
        )
        return replace(pipeline, stage=pipeline.stage.as_of(activity, self.crowd.for_items(count)))

    def _with_items_of(self, events: EventColumns) -> "Live":
        """Add the items that someone likes and the catalogue lacks."""
        stage = self.grown.stage
        named = list(map(str, set(events.products(stage.reading))))
        unknown = {n for n, at in zip(named, stage.catalogue.find(named), strict=True) if at < 0}
        if not unknown or len(self.added) + len(unknown) > MOST_ADDED_ITEMS:
            return self
        own = Ids(as_series(sorted(unknown)))
        rows = events.rows(np.arange(len(events), dtype=np.int32), own, stage.reading)
        added = self.added | set(own.text.gather(rows.item[rows.weight > 0]))
        if added == self.added:
            return self
        items = Items(Ids(typed_ids(as_series(sorted(added)))))
        try:
            grown = self.trained.extended(AddedItems.to(self.trained.stage.catalogue, items))
        except SettingError:  # a user's own scorer knows only the items that it was fitted with
            return self
        count = len(grown.stage.catalogue)
        codes = grown.stage.catalogue.find(stage.catalogue)
        born = np.full(count, np.inf)
        born[codes] = self.crowd.born
        crowd = replace(self.crowd, item=codes[self.crowd.item], born=born).in_order()
        activity = self.activity.moved(codes, count)
        return replace(self, grown=grown, added=added, activity=activity, crowd=crowd)
