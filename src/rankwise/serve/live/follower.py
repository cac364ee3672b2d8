"""One model's view of a store: all that has happened since the model was trained."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rankwise.core.errors import warn
from rankwise.pipeline.request import Id, Visitor
from rankwise.serve.live.catalogue import with_stored_items
from rankwise.serve.live.recent import RecentEvents
from rankwise.serve.live.times import StoreTimes
from rankwise.serve.users import Users
from rankwise.store.records import StoredEvent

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
        users: The recommender with the store's items. It is replaced, and never changed.
        position: How far the store has been read.
    """

    def __init__(self, store: "Store", trained: Users) -> None:
        stage = trained.pipeline.stage
        self.store, self.trained, self.users = store, trained, trained
        self.times = StoreTimes(stage.histories.timeline)
        self.recent = RecentEvents()
        self.erased: set[bytes] = set()
        self.items: dict[str, dict[str, Any]] = {}
        self._items_position = 0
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
            if head.last_erasure > start:
                erased = self.store.erased_between(start, head.position)
                self.erased |= erased
                self.recent.drop(erased)
            if head.items_changed > self._items_position:
                self._change_items(self.store.items_after(self._items_position))
                self._items_position = head.items_changed
            for block in self.store.events_between(start, head.position):
                self._remember(block)
                # A guest's event comes again when they sign in. It is new to their user alone.
                self._observe([e for e in block if (e.first_position or e.position) > start])
                self.position = block[-1].position
            self.position = max(head.position, start)

    def visitor(self, person: Id) -> Visitor:
        """Return a person as the model is to see them."""
        digest = self.store.digest_of(str(person))
        return Visitor(None if digest in self.erased else person, self.recent.of(digest))

    def is_erased(self, person: Id) -> bool:
        """Whether the model's own history of this person is not to be used."""
        return bool(self.erased) and self.store.digest_of(str(person)) in self.erased

    def _observe(self, events: Sequence[StoredEvent]) -> None:
        """Hand new events to whatever all users share. Each comes once, in the store's order."""
        self.times.observe(each.time for each in events)

    def _remember(self, events: Sequence[StoredEvent]) -> None:
        add, digest_of, for_model = self.recent.add, self.store.digest_of, self.times.for_model
        for each in events:
            weight = each.weight if self._has_weights else None
            time = for_model(each.time)
            add(digest_of(each.person), each.item, time, each.event, each.rating, weight)

    def _change_items(self, changed: dict[str, dict[str, Any]]) -> None:
        self.users = with_stored_items(self.trained, self.users, self.items, changed)
        self.items = self.items | changed
