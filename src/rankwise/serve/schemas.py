"""The fields of requests."""

from typing import Annotated, Any, Self, TypeAlias, TypeVar

from pydantic import (
    AliasChoices,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
)

from rankwise.serve.limits import MAX_EVENTS, MAX_IDS, MAX_NEW_ITEMS, MAX_TAGS
from rankwise.store.records import GUEST, LONGEST_ID
from rankwise.text.queries import MAX_QUERY_LENGTH

T = TypeVar("T")

# A bound on the length also makes Pydantic refuse text that is not valid Unicode.
Text = Annotated[StrictStr, Field(max_length=4096)]
Id = StrictInt | Text
# What a store can keep as a key. PostgreSQL takes no NUL.
Name = Annotated[StrictStr, Field(min_length=1, max_length=LONGEST_ID, pattern=r"^[^\x00]*$")]
Length = Annotated[int, Field(ge=1)]
# Without `fail_fast`, a list of a million faults would cost a million messages.
Many: TypeAlias = Annotated[list[T], Field(fail_fast=True)]
ManyIds: TypeAlias = Annotated[Many[Id], Field(max_length=MAX_IDS)]
Tags: TypeAlias = Annotated[Many[Text], Field(max_length=MAX_TAGS)]
Strength = Annotated[float, Field(ge=0, le=1e6)]

_SHORT_LIST = 100  # re-ranking one this long takes about a millisecond
_SHORT_SEARCH, _SHORT_QUERY = 50, 200  # places, and characters


def example(fields: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


class Body(BaseModel):
    """The fields of a request."""

    # A misspelt filter must not be dropped in silence.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def is_small(self) -> bool:
        """Whether the work asked for is no more than one short list, if the request is short."""
        return False


class Part(Body):
    """One of the many objects in a request."""

    def model_post_init(self, context: Any) -> None:
        """Do nothing. Validation holds the GIL until it calls into Python, as it does here."""


class Listing(Body):
    """A request whose answer is one list or more."""

    log: bool = Field(
        default=True, description="False keeps a trial out of the log and the counts of lists."
    )


class Visiting(Body):
    """Who asks."""

    user: Id | None = None
    session: StrictInt | Name | None = Field(
        default=None, description="A guest's session, or the id of a list that they were sent."
    )

    @property
    def person(self) -> Id | None:
        """The user, or else the guest as a store names them."""
        return self.user if self.user is not None or self.session is None else self.guest

    @property
    def guest(self) -> str | None:
        return None if self.session is None else f"{GUEST}{self.session}"

    def as_person(self, owner: str) -> Self:
        """Return the request once the store has said whom its session stands for."""
        if owner == self.guest:
            return self
        if owner.startswith(GUEST):
            return self.model_copy(update={"session": owner.removeprefix(GUEST)})
        user = owner if self.user is None else self.user
        return self.model_copy(update={"user": user, "session": None})


class Forecasting(Listing):
    """What a request can ask of the forecast."""

    forecast: bool = Field(
        default=True, description="Attach the forecast, if the model has a forecaster."
    )
    level: float = Field(default=0.9, gt=0, lt=1, description="The share that the interval covers.")
    below: float | None = Field(
        default=None, ge=0, le=1, description="Add the chance of scoring under it."
    )
    floor: float | None = Field(
        default=None, ge=0, le=1, description="Mark lists to hold back, so the rest average this."
    )


class Boost(Part):
    item: Id | None = None
    tag: Text | None = None
    amount: float = Field(description="1 halves an item's place, and -1 doubles it.")


class Pin(Part):
    item: Id
    position: Length


class Controls(Listing):
    """The rules and the diversity of a list."""

    only: ManyIds | None = Field(default=None, description="List none but these items.")
    exclude: ManyIds | None = Field(default=None, description="Never list these items.")
    exclude_tags: Tags = Field(
        default_factory=list, description="Never list an item with one of these tags."
    )
    max_per_group: Length | None = Field(default=None, description="The most from one group.")
    min_distance: float | None = Field(
        default=None, ge=0, description="The least distance between two items of a list."
    )
    boost: Many[Boost] = Field(
        default_factory=list, max_length=MAX_EVENTS, description="Items or tags to favour."
    )
    pin: Many[Pin] = Field(
        default_factory=list, max_length=MAX_EVENTS, description="Items to put at places."
    )
    value: Text | None = Field(
        default=None, description="Order by chance times this column of the items."
    )
    budget: float | None = Field(
        default=None, ge=0, le=1, description="The share of accuracy that `value` may cost."
    )
    strength: Strength | None = Field(
        default=None, description="Another strength for the model's method, or for msd."
    )
    arm: Text | None = Field(
        default=None, description="Preview this arm of the experiment. It needs `log` false."
    )

    @property
    def may_look_deep(self) -> bool:
        """Whether filling the list could take a walk through the whole catalogue."""
        return bool(self.max_per_group or self.min_distance)

    def rules(self) -> dict[str, Any]:
        """Return the rules that were given, as arguments of `Rules.of`."""
        if not (named := self.model_fields_set & _RULES):
            return {}
        given = self.model_dump(include=named, exclude_none=True)
        return {name: rule for name, rule in given.items() if rule or name in ("only", "budget")}


_RULES = {*Controls.model_fields, "keep_seen"} - {"log", "strength", "arm"}


class Description(Part):
    """What a request can say of an item, for the rules and for diversity."""

    tags: Tags | None = None
    vector: Many[float] | None = None
    group: Id | None = None


class NewItem(Description):
    item: Id
    title: Text | None = None
    text: Text | None = Field(default=None, description="Its words. Default: its title.")


NewItems: TypeAlias = Annotated[
    Many[NewItem],
    Field(max_length=MAX_NEW_ITEMS, description="Items to add to the catalogue, for this request."),
]


class ListOptions(Controls, Forecasting):
    """What a request can ask of a user's list."""

    n: Length | None = Field(default=None, description="Default: the model's own length, or 20.")
    keep_seen: bool = Field(default=False, description="List what the user has seen, too.")
    explain: bool = Field(default=False, description="Say why each item is listed.")
    new_items: NewItems = Field(default_factory=list)


class Paging(Controls, Forecasting):
    shown: Many[Id] = Field(
        default_factory=list,
        max_length=MAX_EVENTS,
        description="The items of the earlier pages, in order. The list goes on from them.",
    )


class UserQuery(ListOptions, Paging, Visiting):
    basket: Many[Id] = Field(
        default_factory=list,
        max_length=MAX_EVENTS,
        description="List what goes with these items, less what the user has seen.",
    )

    def is_small(self) -> bool:
        return (self.n or 0) + len(self.shown) <= _SHORT_LIST and not (
            self.explain or self.new_items or self.may_look_deep
        )


class Event(Part):
    item: Id
    rating: float | None = None
    weight: float | None = Field(default=None, ge=0, le=1e9)
    time: Text | float | None = Field(
        default=None, description="An ISO date, or a number as in the log. Default: the latest."
    )
    event: Id | None = Field(default=None, description="Its type, such as view or purchase.")


class RecommendRequest(UserQuery):
    model_config = example({"user": 1, "n": 5})

    history: Many[Id | Event] = Field(
        default_factory=list,
        max_length=MAX_EVENTS,
        description="New events. They join a known user's own.",
    )


class BatchRequest(ListOptions):
    model_config = example({"users": [1, 2], "n": 5})

    users: ManyIds = Field(min_length=1)


class SimilarRequest(Controls, Visiting):
    model_config = example({"item": 1, "n": 5})

    item: Id
    n: Length = 20
    new_items: NewItems = Field(default_factory=list)

    def is_small(self) -> bool:
        return self.n <= _SHORT_LIST and not (self.new_items or self.may_look_deep)


class AudienceRequest(Body):
    item: Id
    n: Length = 100


class Search(Body):
    limit: int = Field(default=20, ge=1, le=1000)


class UserSearch(Search):
    model_config = ConfigDict(extra="ignore")  # as this route has always done

    prefix: Text = ""


class Paged(Search):
    offset: int = Field(default=0, ge=0, le=10**9, description="How many to pass over.")


class ItemSearch(Paged):
    search: Annotated[StrictStr, Field(max_length=200)] = ""


class HistoryQuery(Paged, Visiting):
    pass


class Document(Description):
    item: Id | None = Field(
        default=None, description="Default: its position among its query's documents."
    )
    query: Id = 0
    features: dict[Text, StrictFloat | StrictBool | Text | None] = Field(
        description="By name, or by LETOR number. A categorical feature takes text."
    )


class RankRequest(Controls, Forecasting, Visiting):
    model_config = example({"letor": "0 qid:1 1:0.2\n0 qid:1 1:0.9"})

    documents: Many[Document] | None = Field(default=None, min_length=1)
    letor: str | None = Field(default=None, description="LETOR rows, in place of documents.")
    letor_file: Base64Bytes | None = Field(
        default=None, description="A LETOR file in base64. It may be compressed, or in UTF-16."
    )
    n: Length | None = None
    explain: bool = Field(default=False, description="Say why each document is where it is.")

    def is_small(self) -> bool:
        return self.letor is None and self.letor_file is None and not self.explain


class SearchQuery(Paging, Visiting):
    query: StrictStr = Field(
        max_length=MAX_QUERY_LENGTH,
        validation_alias=AliasChoices("query", "q"),
        description="Plain words. No character in them is syntax.",
    )
    n: Length | None = Field(default=None, description="Default: the model's own length, or 10.")
    explain: bool = Field(default=False, description="Say why each document is listed.")

    def is_small(self) -> bool:
        places = (self.n or 0) + len(self.shown)
        is_short = len(self.query) <= _SHORT_QUERY and places <= _SHORT_SEARCH
        return is_short and not (self.explain or self.may_look_deep or self.strength)


class Candidate(Description):
    item: Id
    score: float


class DiversifyRequest(Listing):
    items: Many[Candidate] = Field(
        min_length=1, description="With no tags or vectors, the model's own are used."
    )
    n: Length = 20
    method: Text = "msd"
    strength: Strength | None = Field(default=None, description="Default: a moderate one.")
    history: ManyIds = Field(
        default_factory=list, description="The user's likes, for xquad and calibrated."
    )


class Scored(Part):
    item: Id
    score: float


class ForecastRequest(Forecasting):
    items: Many[Scored] = Field(min_length=1, description="One list from the other system.")

    def is_small(self) -> bool:
        return True
