"""The routes that any model has beside a store: its events, erasure, and the experiment."""

import time
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache
from typing import Annotated

from fastapi import Query

from rankwise.core.errors import InputError, RankwiseError, warn
from rankwise.data.log.reading import MAX_WEIGHT, Reading, spelt
from rankwise.experiments.analysis import experiment
from rankwise.formats.forgetting import REMAINS, forget_in_file
from rankwise.serve.answers import Fields
from rankwise.serve.endpoint import InUse, new_router
from rankwise.serve.live import schemas
from rankwise.serve.schemas import Body, Search
from rankwise.serve.service import Service
from rankwise.store.records import GUEST, NewEvent

router, writes = new_router(), new_router(writes=True)


@writes.post("/events", response_model=schemas.EventsStored)
def add_events(service: InUse[Service], asked: schemas.EventsRequest) -> Fields:
    """Store all of these events or none. Status 200 means that they are on disk."""
    assert service.store is not None
    reading, times, now = service.reading, service.times, time.time()

    @cache
    def newest() -> float:
        service.catch_up()
        return times.newest

    events = []
    for at, posted in enumerate(asked.events):
        try:
            events.append(_as_stored(posted, reading, times.to_store(posted.time, now, newest)))
        except RankwiseError as error:
            raise InputError(f"body.events.{at}: {error} No event was stored.") from None
    reading.warn_of_unused(Counter(spelt(each.event) for each in events if each.event))
    return service.store.add_events(events)._asdict()


def _as_stored(posted: schemas.PostedEvent, reading: Reading, when: float) -> NewEvent:
    """Give `value` the meaning that the training rows' number had."""
    rating, weight, value = posted.rating, posted.weight, posted.value
    if reading.columns.get("rating"):
        rating = value if rating is None else rating
    elif reading.weight not in (None, "count") and weight is None and value is not None:
        if not 0 <= value <= MAX_WEIGHT:
            raise InputError("This value is no weight. Send a return as an event of that type.")
        weight = value
    user, item, session = posted.user, posted.item, posted.session
    return NewEvent(user, item, when, posted.event, rating, weight, value, posted.id, session)


@writes.post("/forget", response_model=schemas.Forgotten)
def forget(service: InUse[Service], asked: schemas.ForgetRequest) -> Fields:
    """Erase a person from the store, from memory and from the model's file."""
    store = service.store
    assert store is not None
    people = [] if asked.user is None else [asked.user]
    erased = store.erase(people if asked.session is None else [*people, GUEST + asked.session])
    for each in service.all_arms:
        each.catch_up()
    histories = sum(_forget_in_model(each, erased.people) for each in service.all_arms)
    if histories:
        service.release.ask_for_reload()
    store.scrub()
    counts = {"events": erased.events, "lists": erased.lists, "histories": histories}
    return counts | {"remains": REMAINS}


def _forget_in_model(service: Service, people: Collection[str]) -> int:
    """Return how many histories were erased from a model's file."""
    if service.release.file is not None:
        try:
            return forget_in_file(service.release.file, people)
        except RankwiseError as error:
            warn(f"The model's file still holds their history, though no list uses it. {error}")
    elif service.serves == "users":
        warn("The model in memory still holds their history, though no list uses it.")
    return 0


@router.get("/events", response_model=list[schemas.Arrival])
def latest_events(service: InUse[Service], asked: Annotated[Search, Query()]) -> list[Fields]:
    """The events that were stored last, newest first."""
    assert service.store is not None
    events, items = service.store.latest_events(asked.limit), service.items
    for event in events:
        received = datetime.fromtimestamp(event["received"], UTC)
        event["received"] = received.isoformat(timespec="seconds")
    if events and items is not None and items.titles is not None:
        codes = items.ids.find([event["item"] for event in events]).tolist()
        for event, code in zip(events, codes, strict=True):
            event["title"] = None if code < 0 else items.titles[code]
    return events


@router.get("/experiment", response_model=schemas.ExperimentState)
def experiment_state(service: InUse[Service], asked: Annotated[Body, Query()]) -> Fields:
    """The verdict on the running experiment's clicks so far. This reads the whole store."""
    assert service.store is not None
    if service.options.trial is None:
        raise InputError("This server runs no experiment.")
    if service.store.latest_experiment() != service.options.trial.name:
        verdict = "Nobody has been served a list in this experiment yet."
        return {"decision": "go on", "verdict": verdict, "users": {}}
    found = experiment(service.store)
    verdict = " ".join(found.verdict.lines)
    return {"decision": found.decision, "verdict": verdict, "users": found.users}
