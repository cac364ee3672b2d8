"""A model made ready to answer, and the slot in which one replaces another."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from rankwise.core.errors import SettingError
from rankwise.core.progress import muted
from rankwise.data.catalogue.items import Items
from rankwise.diversity.adjusting import adjustable
from rankwise.formats.loading import describe
from rankwise.model.base import Model
from rankwise.pipeline.event_columns import Id
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.pipeline.request import Visitor
from rankwise.serve import lists
from rankwise.serve.answers import Answer, answering
from rankwise.serve.documents import Queries
from rankwise.serve.limits import Limits
from rankwise.serve.live.exploring import STORED_LISTS, Explorer
from rankwise.serve.live.follower import Follower
from rankwise.serve.releases import Release, Reloads
from rankwise.serve.search import DocumentFollower, Searcher
from rankwise.serve.trial import Trial
from rankwise.serve.users import Users

if TYPE_CHECKING:
    from rankwise.store.store import Store

# A list that takes no longer than this is made on the event loop. `/health` then stays within
# 100 ms behind ten of them.
_QUICK_SECONDS = 0.01


class Experiment(Protocol):
    """Answers for all the arms of a trial. `others` has the models beside the first."""

    trial: Trial
    others: list["Service"]

    def answer(self, route: Callable[["Service", Any], Answer], asked: Any) -> Answer:
        """Return what the route gives in the asker's arm."""


class Service:
    """One model with all that its answers need, warmed up. Only a store changes them.

    Args:
        model: A fitted model.
        items: Titles, tags and groups, and new items for a model that can list them.
        release: What to call the model.
        limits: What a request may ask of it.
        store: Where the events and items since training are, if anywhere.
        explore: The share of a recommender's places that go to items with little exposure.
    """

    _users: Users
    _searcher: Searcher
    queries: Queries

    def __init__(
        self,
        model: Model,
        items: Items | None,
        release: Release,
        limits: Limits,
        store: "Store | None" = None,
        explore: float = 0.0,
    ) -> None:
        model.require_fitted()
        self.release, self.limits, self._items = release, limits, items
        self.summary = json.loads(json.dumps(describe(model), default=lambda t: t.to_dicts()))
        self.pipeline = adjustable(pipeline_of(model))
        self.serves, self.is_quick = self.pipeline.stage.serves, True
        self.store, self.card = store, model.card_
        self.arms: Experiment | None = None
        self.follower: Follower | None = None
        self._documents: DocumentFollower | None = None
        with answering():
            if self.serves == "users":
                self._users = Users(self.pipeline.with_items(items))
                self._warm_up(self._users)
            elif self.serves == "documents":
                self.queries = Queries(self.pipeline.with_items(items), limits)
                self._warm_up(self.queries)
            elif self.serves == "queries":
                self._searcher = Searcher(self.pipeline.with_items(items))
                self._warm_up(self._searcher)
            lists.warm_up(self.pipeline)
        if explore:
            if self.serves != "users":
                raise SettingError("--explore is for a recommender. Leave it out.")
            earlier = [] if store is None else store.latest_entries(STORED_LISTS)
            self._users.explorer = Explorer(explore, earlier)
        if store is not None and self.serves == "users":
            with muted():
                self.follower = Follower(store, self._users)
        if store is not None and self.serves == "queries":
            with muted():
                self._documents = DocumentFollower(store, self._searcher)

    def _warm_up(self, answerer: Users | Queries | Searcher) -> None:
        answerer.warm_up()
        start = time.thread_time()
        answerer.answer_usual()
        self.is_quick = time.thread_time() - start <= _QUICK_SECONDS

    @property
    def searcher(self) -> Searcher:
        """The model of search from text, with the store's documents."""
        return self._searcher if self._documents is None else self._documents.searcher

    @property
    def users(self) -> Users:
        """The recommender, with the store's items."""
        return self._users if self.follower is None else self.follower.users

    @property
    def items(self) -> Items | None:
        """What is known of the items."""
        if self.serves == "queries":
            return self.searcher.pipeline.stage.items
        return self.users.items if self.serves == "users" else self._items

    @property
    def with_arms(self) -> list["Service"]:
        """This service, and those of the other models in its experiment."""
        return [self] if self.arms is None else [self, *self.arms.others]

    def visitor(self, person: Id | None) -> Visitor:
        """Return a user, a guest or someone anonymous, with their events since training."""
        if person is None or self.follower is None:
            return Visitor(person)
        return self.follower.visitor(person)

    def is_behind(self, position: int) -> bool:
        """Whether there is more to read in a store that has come to this position."""
        return any(each.position < position for each in self._followers)

    def catch_up(self) -> None:
        """Take in what is new in the store."""
        for each in self._followers:
            each.catch_up()

    @property
    def _followers(self) -> list[Follower | DocumentFollower]:
        return [own for each in self.with_arms if (own := each.follower or each._documents)]


@dataclass
class Slot:
    """Holds the service in use. A swap is one assignment, and each request reads it once.

    Attributes:
        service: The model that answers.
        reloads: How the swaps so far went.
        draining: Whether the server is about to stop.
    """

    service: Service
    reloads: Reloads = field(default_factory=Reloads)
    draining: bool = False

    def require_same_routes(self, successor: Service) -> None:
        """Refuse a model that could not answer the requests that clients now send."""
        if successor.serves != self.service.serves:
            raise SettingError(
                f"The new model is for {successor.serves}, and this server's routes are for "
                f"{self.service.serves}. Start another server for it."
            )
