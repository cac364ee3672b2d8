"""The bodies of requests and responses."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr

# A bound on the length also makes Pydantic refuse text that is not valid Unicode.
Text = Annotated[StrictStr, Field(max_length=4096)]
Id = StrictInt | Text
Length = Annotated[int, Field(ge=1)]


class Body(BaseModel):
    # A misspelt filter must not be dropped in silence.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Asking(Body):
    """What every request that may be forecast can ask of the forecast."""

    forecast: bool = Field(
        default=True, description="Attach the forecast, if the model has a forecaster."
    )
    level: float = Field(default=0.9, gt=0, lt=1, description="The share that the interval covers.")
    below: float | None = Field(
        default=None, ge=0, le=1, description="Add the chance of scoring under it."
    )


class Event(Body):
    item: Id
    rating: float | None = None
    weight: float | None = Field(default=None, ge=0, le=1e9)


class UserQuery(Asking):
    user: Id | None = None
    n: Length | None = None
    only: list[Id] | None = None
    exclude: list[Id] | None = None
    exclude_tags: list[Text] = []
    keep_seen: bool = False
    max_per_group: Length | None = None
    strength: float | None = Field(
        default=None,
        ge=0,
        le=1e6,
        description="Another strength for the model's method, or for msd.",
    )


class RecommendRequest(UserQuery):
    history: list[Id | Event] = Field(
        default=[], description="New events. They join a known user's own."
    )


class Document(Body):
    item: Id | None = Field(
        default=None, description="Default: its position among its query's documents."
    )
    query: Id = 0
    features: dict[Text, float | None] = Field(description="By name, or by LETOR number.")


class RankRequest(Asking):
    documents: list[Document] | None = Field(default=None, min_length=1)
    letor: str | None = Field(default=None, description="LETOR rows, in place of documents.")
    n: Length | None = None


class Candidate(Body):
    item: Id
    score: float
    tags: list[Text] | None = None
    vector: list[float] | None = None


class DiversifyRequest(Body):
    items: list[Candidate] = Field(
        min_length=1, description="With no tags or vectors, the model's own are used."
    )
    n: Length = 20
    method: Text = "msd"
    strength: float | None = Field(
        default=None, ge=0, le=1e6, description="Default: a moderate one."
    )
    history: list[Id] = Field(default=[], description="The user's likes, for xquad and calibrated.")


class Scored(Body):
    item: Id
    score: float


class ForecastRequest(Asking):
    items: list[Scored] = Field(min_length=1, description="One list from the other system.")


class Listed(BaseModel):
    item: Any
    rank: int
    score: float
    title: str | None = None
    tags: list[str] | None = None


class Forecast(BaseModel):
    measure: str
    forecast: float
    low: float
    high: float
    chance_below: float | None = None


class RankedList(BaseModel):
    query: Any = None
    items: list[Listed]
    ild: float | None = Field(
        default=None, description="The mean distance between the list's items."
    )
    forecasts: list[Forecast] = []


class OneList(RankedList):
    warnings: list[str] = []


class ManyLists(BaseModel):
    queries: list[RankedList]
    warnings: list[str] = []


class Slider(BaseModel):
    method: str
    strength: float
    most: float


class About(BaseModel):
    serves: str = Field(description="users, documents or runs.")
    summary: dict[str, Any]
    diversity: Slider | None = None
    stands_for: str | None = Field(default=None, description="What a forecast stands for.")


class Problem(BaseModel):
    detail: str
