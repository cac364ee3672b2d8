"""The routes that tell of the store: its latest events, and how an experiment stands."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from rankwise.core.errors import InputError
from rankwise.experiments.analysis import experiment
from rankwise.serve.answers import Answer
from rankwise.serve.endpoint import Served, new_router
from rankwise.serve.schemas import Body, Described, Search

router = new_router()


class Arrival(Described):
    position: int = Field(description="It rises with each change to the store.")
    person: str = Field(description="A user, or visit- and a guest's session.")
    event: str | None = None
    received: str


class ExperimentState(BaseModel):
    decision: str = Field(description="ship, stop, go on or no verdict.")
    verdict: str
    users: dict[str, int] = Field(description="How many each arm has had.")


@router.get("/events", response_model=list[Arrival])
def latest_events(service: Served, asked: Annotated[Search, Query()]) -> Answer:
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
    return Answer(other=events)


@router.get("/experiment", response_model=ExperimentState)
def experiment_state(service: Served, asked: Annotated[Body, Query()]) -> Answer:
    """The verdict on the running experiment's clicks so far. This reads the whole store."""
    assert service.store is not None
    if service.arms is None:
        raise InputError("This server runs no experiment.")
    if service.store.latest_experiment() != service.arms.trial.name:
        verdict = "Nobody has been served a list in this experiment yet."
        return Answer(other={"decision": "go on", "verdict": verdict, "users": {}})
    found = experiment(service.store)
    verdict = " ".join(found.verdict.lines)
    return Answer(other={"decision": found.decision, "verdict": verdict, "users": found.users})
