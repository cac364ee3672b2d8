"""The bodies of responses, as OpenAPI describes them."""

from typing import Any

from pydantic import BaseModel, Field


class Described(BaseModel):
    item: Any
    title: str | None = None
    tags: list[str] | None = None


class Listed(Described):
    rank: int
    score: float = Field(description="It falls along the list.")
    model_score: float | None = Field(
        default=None, description="The model's own, where diversity or a rule set the order."
    )
    chance: float | None = Field(default=None, description="That it is liked, or is relevant.")
    because: str | None = Field(default=None, description="Why it is listed, with `explain`.")
    propensity: float | None = Field(
        default=None, description="The chance that it got this place, if that was drawn at random."
    )
    team: str | None = Field(default=None, description="The arm that a click is credited to.")


class Remembered(Described):
    weight: float = Field(description="0 for an item that was seen but not liked.")
    time: str | None = None
    event: str | None = Field(default=None, description="A stored event's type.")
    stored: bool = Field(default=False, description="It came to the store after training.")


class History(BaseModel):
    items: list[Remembered]
    total: int = Field(description="How many there are, on all pages.")
    in_order_of_time: bool = Field(
        description="Newest first. Otherwise stored events, and then the weightiest."
    )


class Member(BaseModel):
    user: Any
    rank: int
    chance: float


class Audience(BaseModel):
    users: list[Member]
    takers: float | None = Field(description="How many of these will want it within the horizon.")
    takers_in_all: float | None = Field(description="The same, of all known users.")


class Forecast(BaseModel):
    measure: str
    forecast: float
    low: float
    high: float
    chance_below: float | None = None
    held_back: bool | None = Field(default=None, description="Whether the floor leaves it out.")
    unfamiliar: bool | None = Field(default=None, description="The input is unlike training's.")
    chance_of_return: float | None = Field(
        default=None, description="That the user comes back within the horizon, as it assumes."
    )


class RankedList(BaseModel):
    query: Any = None
    session: str | None = Field(default=None, description="The list's id in the log or the store.")
    arm: str | None = Field(default=None, description="The arm of the experiment that made it.")
    items: list[Listed]
    ild: float | None = Field(
        default=None, description="The mean distance between the list's items."
    )
    forecasts: list[Forecast] = []
    unknown_user: bool = Field(default=False, description="The model does not know this user.")
    short: bool = Field(default=False, description="Fewer than n items were left to list.")


class Answered(BaseModel):
    model: str = Field(default="", description="The name of the model that answered.")
    warnings: list[str] = []


class OneList(Answered, RankedList):
    pass


class ManyLists(Answered):
    queries: list[RankedList]
    arm: str | None = Field(default=None, description="The arm, if all the lists are in one.")


class Slider(BaseModel):
    method: str
    strength: float
    most: float


class CardRow(BaseModel):
    lists: str = Field(description="The model, in the first row, and then each baseline.")
    value: float
    gain: float | None = Field(description="The model's over this baseline, as a share.")
    low: float | None = Field(description="With `high`, the gain's 95% interval.")
    high: float | None


class Card(BaseModel):
    measure: str
    judged_on: str
    rows: list[CardRow]
    instead: str | None = Field(description="The baseline that is served, if the model lost to it.")


class About(BaseModel):
    model: str = Field(description="The model's name. For a file, the start of its SHA-256.")
    written_at: str = Field(description="When its file was written.")
    reload_error: str | None = Field(description="Why a newer file is not being served.")
    serves: str = Field(description="users, documents, queries or runs.")
    summary: dict[str, Any]
    diversity: Slider | None = None
    events: list[str] = Field(description="The types of event that the model weighs.")
    experiment: dict[str, Any] | None = Field(default=None, description="Its name and shares.")
    card: Card | None = Field(default=None, description="The model beside obvious baselines.")
    has_store: bool = Field(default=False, description="Whether the server takes events.")
    stands_for: str | None = Field(default=None, description="What a forecast stands for.")


class Problem(BaseModel):
    detail: str
