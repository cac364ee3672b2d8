"""The bodies of the routes that a store adds."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, StrictBool, model_validator

from rankwise.serve.limits import MAX_EVENTS, MAX_NEW_ITEMS
from rankwise.serve.responses import Described
from rankwise.serve.schemas import Body, Many, Name, Part, Tags, Text, example


def _as_text(given: object) -> object:
    """A store keeps every id as text, so 7 and "7" are one."""
    return str(given) if type(given) is int else given


Key = Annotated[Name, BeforeValidator(_as_text, json_schema_input_type=int | str)]


class Personal(Part):
    user: Key | None = None
    session: Key | None = Field(
        default=None, description="A guest's own, or that of the list which led to this."
    )

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.user is None and self.session is None:
            raise ValueError("give a user, a session or both")
        return self


class PostedEvent(Personal):
    item: Key
    id: Key | None = Field(default=None, description="An event that is sent again counts once.")
    time: Text | float | None = Field(
        default=None, description="An ISO date, or a number as in the log. Default: now."
    )
    event: Key | None = Field(default=None, description="Its type, such as view or purchase.")
    value: float | None = Field(
        default=None, description="Its rating or weight, if the model has those. Or its revenue."
    )
    rating: float | None = None
    weight: float | None = Field(default=None, ge=0, le=1e9)


class Writing(Body):
    """A request that changes the store."""

    def sessions(self) -> set[str | None]:
        """Return the sessions that it names."""
        return set()


class EventsRequest(Writing):
    model_config = example({"events": [{"id": "e1", "user": 1, "item": 2}]})

    events: Many[PostedEvent] = Field(max_length=MAX_EVENTS)

    def sessions(self) -> set[str | None]:
        return {each.session for each in self.events}


class ItemChange(Part):
    item: Key
    title: Text | None = None
    text: Text | None = Field(default=None, description="Its words. Default: a new item's title.")
    tags: Tags | None = None
    vector: (
        Annotated[Many[Annotated[float, Field(gt=-1e30, lt=1e30)]], Field(min_length=1)] | None
    ) = None
    group: Key | None = None
    stock: float | None = Field(default=None, description="At 0 or less, it is in no list.")
    retired: StrictBool | None = Field(default=None, description="If true, it is in no list.")

    def change(self) -> tuple[str, dict[str, Any]]:
        """Return the item, and the fields that were given, with None for one to clear."""
        given = self.model_dump(exclude={"item"}, exclude_unset=True)
        return self.item, {name: None if value == [] else value for name, value in given.items()}


class ItemsRequest(Writing):
    model_config = example({"items": [{"item": 2, "stock": 0}]})

    items: Many[ItemChange] = Field(min_length=1, max_length=MAX_NEW_ITEMS)


class ForgetRequest(Writing, Personal):
    model_config = example({"user": 1})


class EventsStored(BaseModel):
    stored: int
    duplicates: int = Field(description="Those whose id was there already.")
    erased: int = Field(description="Those from before their person was erased, which are dropped.")
    warnings: list[str]


class ItemsStored(BaseModel):
    stored: int
    warnings: list[str]


class Forgotten(BaseModel):
    events: int
    lists: int
    histories: int = Field(description="Those that were removed from the model's file.")
    remains: str
    warnings: list[str]


class Arrival(Described):
    position: int = Field(description="It rises with each change to the store.")
    person: str = Field(description="A user, or visit- and a guest's session.")
    event: str | None = None
    received: str


class ExperimentState(BaseModel):
    decision: str = Field(description="ship, stop, go on or no verdict.")
    verdict: str
    users: dict[str, int] = Field(description="How many each arm has had.")
