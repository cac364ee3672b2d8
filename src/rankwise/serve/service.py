"""A model made ready to answer, and the slot in which one replaces another."""

import json
import math
import time
from dataclasses import dataclass, field
from typing import Any

from rankwise.core.errors import SettingError
from rankwise.core.progress import muted
from rankwise.data.catalogue.items import Items
from rankwise.data.log.reading import Reading
from rankwise.diversity.adjusting import adjustable
from rankwise.formats.loading import describe
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.serve.answers import Fields, answering
from rankwise.serve.limits import MAX_EXPLAINED_LISTS, require_at_most
from rankwise.serve.live.times import StoreTimes
from rankwise.serve.options import Options
from rankwise.serve.releases import Release, Reloads
from rankwise.serve.schemas import BatchRequest
from rankwise.store.store import Store

# A list that takes no longer than this is made on the event loop. `/health` then stays within
# 100 ms behind ten of them.
_QUICK_SECONDS = 0.01


class Service:
    """One model with all that its answers need, warmed up. Each kind of model has a subclass.

    Args:
        model: A fitted model.
        items: Titles, tags and groups, and new items for a model that can list them.
        release: What to call the model.
        options: How to serve it.
        store: Where the events and items since training are, if anywhere.

    Attributes:
        reading, times: What a posted event's values and time mean to it.
        position: How far it has read the store. A kind that reads nothing there is never behind.
        arms: In an experiment, the service of each other arm that has a model of its own.
        experiment: That experiment's setup, as JSON.
    """

    def __init__(
        self,
        model: Model,
        items: Items | None,
        release: Release,
        options: Options,
        store: Store | None = None,
    ) -> None:
        self.model, self.card, self.release = model, model.card_, release
        self.options, self.limits, self.store = options, options.limits, store
        self.summary = json.loads(json.dumps(describe(model), default=lambda t: t.to_dicts()))
        self.reading, self.times, self.position = Reading(), StoreTimes(None), math.inf
        self.arms: dict[str, Service] = {}
        self.experiment: str | None = None
        self.pipeline = adjustable(pipeline_of(model))
        self.serves = self.pipeline.stage.serves
        if options.explore and self.serves != "users":
            raise SettingError("--explore is for a recommender. Leave it out.")
        with answering():
            self.pipeline = self.pipeline.with_items(items)
            self._prepare()
            self._answer_usual()
            start = time.thread_time()
            self._answer_usual()
            self.is_quick = time.thread_time() - start <= _QUICK_SECONDS
        if store is not None:
            with muted():
                self._follow(store)

    def _prepare(self) -> None:
        """Build, compile and cache whatever the rarer requests would wait for."""

    def _answer_usual(self) -> None:
        """Answer the usual requests, so that they are warm and can be timed."""

    def examples(self) -> dict[str, Fields | str]:
        """Return the fields of a request that works for each path, or the reason why none does."""
        raise NotImplementedError

    def _follow(self, store: Store) -> None:
        """Start to read the store."""

    def catch_up(self) -> None:
        """Take in what is new in the store. One thread at a time does so, while any may read."""

    @property
    def items(self) -> Items | None:
        """What is known of the items."""
        items: Items | None = self.pipeline.stage.items
        return items

    def items_for(self, asked: Any) -> Items | None:
        """Return the items as one request for a list knows them."""
        return self.items

    def require_strength(self, strength: float) -> None:
        """Refuse, before it serves anyone, a strength that no request could be answered at."""

    def require_within_limits(self, asked: BatchRequest) -> None:
        """Refuse a batch that is too large."""
        limits, users, n = self.limits, len(asked.users), asked.n or self.pipeline.n or 0
        require_at_most("n", asked.n, limits.n)
        require_at_most("The number of users", users, limits.lists)
        require_at_most("The number of users times n", users * n, limits.rows)
        if asked.explain:
            require_at_most("The number of users to explain", users, MAX_EXPLAINED_LISTS)

    @property
    def all_arms(self) -> list["Service"]:
        """This service, and those of the other models in its experiment."""
        return [self, *self.arms.values()]

    def behind(self, position: int) -> list["Service"]:
        """Return those of them that have more to read in a store that has come this far."""
        return [each for each in self.all_arms if each.position < position]


@dataclass
class Slot:
    """Holds the service in use. A swap is one assignment, and each request reads it once.

    Attributes:
        reloads: How the swaps so far went.
        draining: Whether the server is about to stop.
    """

    service: Service
    reloads: Reloads = field(default_factory=Reloads)
    draining: bool = False
