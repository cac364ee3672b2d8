"""The routes that write to the store."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

from fastapi import HTTPException
from starlette.types import Scope

from rankwise.core.errors import InputError, RankwiseError, warn
from rankwise.data.ids import as_series
from rankwise.data.log.reading import MAX_WEIGHT, Reading, spelt
from rankwise.data.tables.columns import some
from rankwise.formats.forgetting import REMAINS, forget_in_file
from rankwise.serve.answers import Answer
from rankwise.serve.endpoint import Endpoint, Served, Site, new_router
from rankwise.serve.guards import refuse_other_origin
from rankwise.serve.limits import WRITE_SECONDS
from rankwise.serve.live import schemas
from rankwise.serve.live.times import StoreTimes
from rankwise.serve.schemas import Body
from rankwise.serve.search import DocumentsRequest
from rankwise.serve.service import Service
from rankwise.store.records import GUEST, NewEvent


class WritingEndpoint(Endpoint):
    """A route that takes its turn with the other writes, so that no list waits for the disk."""

    async def _answer(
        self, scope: Scope, site: Site, service: Service, parse: Callable[[], Body], size: int
    ) -> bytes:
        if not site.has_token:  # which no other site's page has
            refuse_other_origin(scope)

        def write() -> bytes:
            asked = parse()
            assert isinstance(asked, schemas.Writing) and site.keeper is not None
            site.keeper.flush(asked.sessions())
            return self._work(site, service, asked)

        if self.endpoint is forget:  # it may take minutes, for most of which events can be stored
            return await asyncio.to_thread(write)
        try:
            return await asyncio.wait_for(site.writes.run(write), WRITE_SECONDS)
        except TimeoutError:
            detail = "The store did not answer in time, and may yet take this. Send it again."
            raise HTTPException(503, detail, {"Retry-After": "1"}) from None


_users, _queries, _any = (new_router(WritingEndpoint, "writes") for _ in range(3))

ROUTERS = {
    "users": [_any, _users],
    "documents": [_any],
    "runs": [_any],
    "queries": [_any, _queries],
}


@_any.post("/events", response_model=schemas.EventsStored)
def add_events(service: Served, asked: schemas.EventsRequest) -> Answer:
    """Store all of these events or none. Status 200 means that they are on disk."""
    assert service.store is not None
    follower, now = service.follower, time.time()
    times = StoreTimes(None) if follower is None else follower.times
    reading = Reading() if follower is None else follower.trained.pipeline.stage.reading

    @cache
    def newest() -> float:
        if follower is not None:
            follower.catch_up()
        return times.newest

    events = []
    for at, posted in enumerate(asked.events):
        try:
            events.append(_as_stored(posted, reading, times.to_store(posted.time, now, newest)))
        except RankwiseError as error:
            raise InputError(f"body.events.{at}: {error} No event was stored.") from None
    reading.warn_of_unused(Counter(spelt(each.event) for each in events if each.event))
    return Answer(other=service.store.add_events(events)._asdict(), has_warnings=True)


@_users.post("/items", response_model=schemas.ItemsStored)
def change_items(service: Served, asked: schemas.ItemsRequest) -> Answer:
    """Add, change or retire items. A field that is left out stays, and a null clears it."""
    follower = service.follower
    assert follower is not None
    own = follower.users.items
    widths = {len(each.vector) for each in asked.items if each.vector}
    if widths:
        follower.catch_up()
        widths |= {len(each["vector"]) for each in follower.items.values() if each.get("vector")}
        widths |= set() if own is None or own.vectors is None else {own.vectors.shape[1]}
    if len(widths) > 1:
        raise InputError(f"All items' vectors must have one length, not {sorted(widths)}.")
    changes = [each.change() for each in asked.items]
    follower.store.change_items(changes)
    follower.catch_up()
    stage, ids = follower.users.pipeline.stage, [each.item for each in asked.items]
    lacking = [item for item, at in zip(ids, stage.catalogue.find(ids), strict=True) if at < 0]
    if lacking:
        needs = "tags, text or a vector" if stage.new_items else "a model trained with --new-items"
        warn(f"These items are stored, but to be listed they need {needs}: {some(lacking)}.")
    return Answer(other={"stored": len(changes)}, has_warnings=True)


@_queries.post("/items", response_model=schemas.ItemsStored)
def change_documents(service: Served, asked: DocumentsRequest) -> Answer:
    """Add, change or retire documents. A field that is left out stays as it was."""
    assert service.store is not None
    changes = [each.change() for each in asked.items]
    if any(value is None for _, fields in changes for value in fields.values()):
        raise InputError("A document's field cannot be cleared. Leave it out, or give it a value.")
    numbers = as_series(range(len(changes)))  # for ids, since a request may change an item twice
    service.searcher.corpus_of(numbers, [fields for _, fields in changes])  # to refuse a bad one
    service.store.change_items(changes)
    service.catch_up()
    return Answer(other={"stored": len(changes)}, has_warnings=True)


@_any.post("/forget", response_model=schemas.Forgotten)
def forget(service: Served, asked: schemas.ForgetRequest) -> Answer:
    """Erase a person from the store, from memory and from the model's file."""
    store = service.store
    assert store is not None
    people = [] if asked.user is None else [asked.user]
    erased = store.erase(people if asked.session is None else [*people, GUEST + asked.session])
    service.catch_up()
    histories = sum(_forget_in_model(each, erased.people) for each in service.with_arms)
    if histories:
        service.release.ask_for_reload()
    store.scrub()
    counts = {"events": erased.events, "lists": erased.lists, "histories": histories}
    return Answer(other=counts | {"remains": REMAINS}, has_warnings=True)


def _forget_in_model(service: Service, people: Collection[str]) -> int:
    """Return how many histories were erased from a model's file."""
    if service.release.file is not None:
        try:
            return forget_in_file(service.release.file, people)
        except RankwiseError as error:
            warn(f"The model's file still holds their history, though no list uses it. {error}")
    elif service.follower is not None:
        warn("The model in memory still holds their history, though no list uses it.")
    return 0


def _as_stored(posted: schemas.PostedEvent, reading: Reading, when: float) -> NewEvent:
    """Give `value` the meaning that the training rows' number had."""
    rating, weight, value = posted.rating, posted.weight, posted.value
    if reading.columns.get("rating"):
        rating = value if rating is None else rating
    elif reading.weight not in (None, "count") and weight is None and value is not None:
        if not 0 <= value <= MAX_WEIGHT:
            raise InputError("This value is no weight. Send a return as an event of that type.")
        weight = value
    return NewEvent(
        posted.user,
        posted.item,
        when,
        posted.event,
        rating,
        weight,
        value,
        posted.id,
        posted.session,
    )
