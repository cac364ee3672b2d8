"""One model's view of a store: all that has happened since the model was trained."""

import threading
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Doubles
from rankwise.pipeline.event_columns import EventColumns, Id
from rankwise.pipeline.live import Live
from rankwise.pipeline.request import Visitor
from rankwise.serve.live.catalogue import with_stored_items
from rankwise.serve.live.recent import RecentEvents
from rankwise.serve.live.times import StoreTimes
from rankwise.serve.users import Users
from rankwise.store.records import StoredEvents

if TYPE_CHECKING:
    from rankwise.store.store import Store


class Follower:
    """Reads a store from where a model's training stopped, and keeps up with it.

    Each worker has one for each model. A restart or a swap makes a new one, so nothing is counted
    twice. One thread at a time catches up, while any may read.

    Args:
        store: The store.
        trained: The recommender, as it was loaded.

    Attributes:
        users: The recommender with the store's items, as of its newest event. It is replaced, and
            never changed.
        position: How far the store has been read.
    """

    def __init__(self, store: "Store", trained: Users) -> None:
        stage = trained.pipeline.stage
        self.store, self.trained, self.users = store, trained, trained
        self.times = StoreTimes(stage.histories.timeline)
        self.recent = RecentEvents()
        self._live = None if stage.histories.timeline is None else Live.of(trained.pipeline)
        self._grown = self._described = trained  # with items first liked since, and then with items
        self.erased: set[bytes] = set()
        self.items: dict[str, dict[str, Any]] = {}
        self._items_position = 0
        self._taken = 0  # ahead of `position` only while catching up, or if that failed
        self._has_weights = stage.reading.weight not in (None, "count")
        self._catching_up = threading.Lock()
        self.position, newest = stage.reading.store_positions.get(store.name, 0), store.head()
        if self.position > newest.position:
            warn(f"The model was trained on more of {store.location} than it now holds.")
            self.position = newest.position
        self.catch_up()

    def catch_up(self) -> None:
        """Take in what has been stored since the last call, at a cost in proportion to that."""
        with self._catching_up:
            head, start = self.store.head(), self.position
            if head.position <= start and head.items_changed <= self._items_position:
                return
            if head.last_erasure > start:
                self._erase(self.store.erased_between(start, head.position))
            if head.items_changed > self._items_position:
                self._change_items(self.store.items_after(self._items_position))
                self._items_position = head.items_changed
            for block in self.store.events_between(max(start, self._taken), head.position):
                self._take_in(block, start)
            self._publish()
            self.position = max(head.position, start)

    def visitor(self, person: Id) -> Visitor:
        """Return a person as the model is to see them."""
        stored = self.recent.of(str(person))
        return Visitor(None if self.is_erased(person) else person, stored=stored)

    def is_erased(self, person: Id) -> bool:
        """Whether the model's own history of this person is not to be used."""
        return bool(self.erased) and self.store.digest_of(str(person)) in self.erased

    def _take_in(self, stored: StoredEvents, start: int) -> None:
        """Add events to their people's histories, and to what all users share."""
        people, time = stored.person, self.times.observe(np.array(stored.time))
        rating, weight = _numbers(stored.rating), _numbers(stored.weight)
        if not self._has_weights:
            weight[:] = np.nan
        events = EventColumns(stored.item, time, stored.event, rating, weight)
        self.recent.add(people, events)
        if self._live is not None:
            # A guest's event comes again when they sign in. It is new to their user alone.
            is_new = ~(_numbers(stored.first_position) <= start)
            if not is_new.all():
                people, events = list(compress(people, is_new)), events.keep(is_new)
            self._live = self._live.after(people, events) if people else self._live
        self._taken = stored.position[-1]

    def _erase(self, digests: set[bytes]) -> None:
        self.erased |= digests
        # One who was erased earlier may have begun a new history since.
        people = [each for each in self.recent.people if self.store.digest_of(each) in digests]
        self.recent.drop(people)
        if self._live is not None:
            trained = filter(self.is_erased, self.trained.user_ids)
            self._live = self._live.without([*people, *trained])

    def _change_items(self, changed: dict[str, dict[str, Any]]) -> None:
        self._described = with_stored_items(self._grown, self._described, self.items, changed)
        self.items = self.items | changed

    def _publish(self) -> None:
        live = self._live
        if live is not None and live.grown is not self._grown.pipeline:
            self._grown = self.trained.holding(live.grown)
            self._described = with_stored_items(self._grown, self._grown, {}, self.items)
        users = self._described
        self.users = users if live is None else users.as_of(live)


def _numbers(cells: Sequence[float | None]) -> Doubles:
    """None becomes NaN. Most stores have columns with nothing else, and those cost least."""
    is_blank = cells[0] is None and cells.count(None) == len(cells)
    return np.full(len(cells), np.nan) if is_blank else np.array(cells, np.float64)
