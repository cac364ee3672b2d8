"""A recommender as it is served, with all that has happened since it was trained."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Doubles
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import Said
from rankwise.pipeline.event_columns import Event, EventColumns, Id
from rankwise.pipeline.live import Live
from rankwise.pipeline.request import Visitor
from rankwise.rules.sources import NO_CHANCES
from rankwise.serve.answers import Fields, answering
from rankwise.serve.live.times import StoreTimes
from rankwise.serve.responses import Slider
from rankwise.serve.schemas import Boost, ListOptions, Pin, SimilarRequest, Visiting
from rankwise.serve.service import Service
from rankwise.serve.users.catalogue import Users, with_stored_items
from rankwise.serve.users.exploring import STORED_LISTS, Explorer
from rankwise.serve.users.lists import Recommender
from rankwise.serve.users.recent import RecentEvents
from rankwise.store.records import StoredEvents
from rankwise.store.store import Store


class UserService(Service):
    """It reads a store from where its training stopped, so that a swap counts nothing twice.

    Attributes:
        recommender: With the store's items, as of its newest event. It is replaced, never changed.
        said: What the store holds of each item.
    """

    def _prepare(self) -> None:
        stage, share = self.pipeline.stage, self.options.explore
        self.recommender = Recommender.of(self.pipeline)
        self.user_ids: list[Id] = stage.histories.users.to_list()
        self.reading, self.times = stage.reading, StoreTimes(stage.histories.timeline)
        self.said: dict[str, Fields] = {}
        self._recent, self._erased = RecentEvents(), set[bytes]()
        earlier = self.store.latest_entries(STORED_LISTS) if share and self.store else []
        self.explorer = Explorer(share, earlier) if share else None

        user, item = str(self.user_ids[0]), str(self.recommender.labels.ids[0])
        recommend = self.recommender.recommend
        recommend([Visitor(user), Visitor(f"{user}'")], ListOptions(explain=True))
        ruled = ListOptions(boost=[Boost(item=item, amount=1)], pin=[Pin(item=item, position=1)])
        for asked in (ruled, ListOptions()):
            recommend([Visitor(None, [Event(item)])], asked)
        if self.recommender.space is not None:
            recommend([Visitor(user)], ListOptions(min_distance=0.1))
        if (slider := self.slider) is not None:
            recommend([Visitor(user)], ListOptions(strength=slider.most))

    def _answer_usual(self) -> None:
        self.recommender.recommend([Visitor(str(self.user_ids[0]))], ListOptions())
        self.recommender.similar(SimilarRequest(item=str(self.recommender.labels.ids[0])))

    def examples(self) -> dict[str, Fields | str]:
        # Ids go as text, since JavaScript would round a long number.
        pipeline, labels, _ = self.recommender
        retired = None if self.items is None else self.items.retired
        code = 0 if retired is None else int(retired.argmin())
        user, item = next(self.users_starting_with(""), "newcomer"), str(labels.ids[code])
        has_chances = pipeline.stage.scorer.gives_chances
        return {
            "/recommend": {"user": user, "n": 5},
            "/recommend/batch": {"users": [user], "n": 5},
            "/similar": {"item": item, "n": 5},
            "/audience": {"item": item, "n": 5} if has_chances else NO_CHANCES,
            "/history": {"user": user, "limit": 5},
            "/items": {"search": labels.names[code][:20], "limit": 5},
        }

    @property
    def items(self) -> Items | None:
        return self.recommender.pipeline.stage.items

    def items_for(self, asked: ListOptions | SimilarRequest) -> Items | None:
        return self.recommender.with_new_items(asked.new_items).pipeline.stage.items

    def require_strength(self, strength: float) -> None:
        with answering():
            self.recommender.recommend([Visitor(self.user_ids[0])], ListOptions(strength=strength))

    @property
    def slider(self) -> Slider | None:
        """The diversity method that a request's `strength` applies to, and its useful range."""
        diversity = self.recommender.pipeline.diversity
        if diversity is None or (self.recommender.space is None and not diversity.strength):
            return None
        return Slider(method=diversity.method, strength=diversity.strength, most=diversity.most)

    def users_starting_with(self, prefix: str) -> Iterator[str]:
        """Yield the ids, as text, of such users from training as have not been erased."""
        texts = map(str, self.user_ids)
        return (text for text in texts if text.startswith(prefix) and not self.is_erased(text))

    def is_erased(self, person: Id) -> bool:
        """Whether the model's own history of this person is not to be used."""
        return bool(self._erased) and self._store.digest_of(str(person)) in self._erased

    def visitor(self, person: Id | None) -> Visitor:
        """Return a user, a guest or someone anonymous, with their events since training."""
        if person is None or self.store is None:
            return Visitor(person)
        stored = self._recent.of(str(person))
        return Visitor(None if self.is_erased(person) else person, stored=stored)

    def asker(self, asked: Visiting) -> Visitor:
        """Return who asks. A user who is just signing in brings their events as a guest."""
        visitor = self.visitor(asked.person)
        if asked.user is None or asked.guest is None:
            return visitor
        both = [each.stored for each in (visitor, self.visitor(asked.guest)) if each.stored]
        # A copy, since the guest's own hold the history that was merged for the guest.
        return visitor._replace(stored=replace(EventColumns.joined(both)) if both else None)

    def name(self, served: Fields, user: Id, visitor: Visitor) -> None:
        """Say whose list this is. `visitor` has the events that a store holds of them."""
        row = self.pipeline.stage.histories.users.find([user]).item()
        # Guests' ids make all of a model's ids text, which a client that sends numbers is spared.
        served["query"] = self.user_ids[row] if row >= 0 and isinstance(user, str) else user
        if (row < 0 or visitor.user is None) and visitor.stored is None:
            served["unknown_user"] = True

    def _follow(self, store: Store) -> None:
        self._store, self._catching_up = store, threading.Lock()
        has_times = self.pipeline.stage.histories.timeline is not None
        self._live = Live.of(self.pipeline) if has_times else None
        # The pipeline with the items first liked since, and then with the store's own.
        self._grown, self._described = self.pipeline, self.recommender
        self._items_position = 0
        self._taken = 0  # ahead of `position` only while catching up, or if that failed
        trained_to, newest = self.reading.store_positions.get(store.name, 0), store.head().position
        if trained_to > newest:
            warn(f"The model was trained on more of {store.location} than it now holds.")
        self.position = min(trained_to, newest)
        self.catch_up()

    def catch_up(self) -> None:
        """Its cost is in proportion to what has been stored since the last call."""
        with self._catching_up:
            store, start = self._store, int(self.position)
            head = store.head()
            if head.position <= start and head.items_changed <= self._items_position:
                return
            if head.last_erasure > start:
                self._erase(store.erased_between(start, head.position))
            if head.items_changed > self._items_position:
                changed = store.items_after(self._items_position)
                self._describe(self._described.pipeline, self.said, changed)
                self.said, self._items_position = self.said | changed, head.items_changed
            for block in store.events_between(max(start, self._taken), head.position):
                self._take_in(block, start)
            self._publish()
            self.position = max(head.position, start)

    def _take_in(self, stored: StoredEvents, start: int) -> None:
        """Add events to their people's histories, and to what all users share."""
        people, time = stored.person, self.times.observe(np.array(stored.time))
        rating, weight = _numbers(stored.rating), _numbers(stored.weight)
        if self.reading.weight in (None, "count"):
            weight[:] = np.nan
        events = EventColumns(stored.item, time, stored.event, rating, weight)
        self._recent.add(people, events)
        if self._live is not None:
            # A guest's event comes again when they sign in. It is new to their user alone.
            is_new = ~(_numbers(stored.first_position) <= start)
            if not is_new.all():
                people, events = list(compress(people, is_new)), events.keep(is_new)
            self._live = self._live.after(people, events) if people else self._live
        self._taken = stored.position[-1]

    def _erase(self, digests: set[bytes]) -> None:
        self._erased |= digests
        # One who was erased earlier may have begun a new history since.
        people = [each for each in self._recent.people if self._store.digest_of(each) in digests]
        self._recent.drop(people)
        if self._live is not None:
            self._live = self._live.without([*people, *filter(self.is_erased, self.user_ids)])

    def _describe(self, current: Users, earlier: Said, changed: Said) -> None:
        pipeline = with_stored_items(self._grown, current, earlier, changed)
        if pipeline is not self._described.pipeline:
            self._described = Recommender.of(pipeline)

    def _publish(self) -> None:
        live = self._live
        if live is not None and live.grown is not self._grown:
            self._grown = live.grown
            self._describe(live.grown, {}, self.said)
        pipeline, labels, space = self._described
        pipeline = pipeline if live is None else live.applied_to(pipeline)
        self.recommender = Recommender(pipeline, labels, space)


def _numbers(cells: Sequence[float | None]) -> Doubles:
    """None becomes NaN. Most stores have columns with nothing else, and those cost least."""
    is_blank = cells[0] is None and cells.count(None) == len(cells)
    return np.full(len(cells), np.nan) if is_blank else np.array(cells, np.float64)
