"""What goes into a store and comes out of it, as plain values."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

# A person is a user's id as text, or else this and a guest's session.
GUEST = "visit-"
LONGEST_ID = 256  # characters
EARLIEST_DATE = 3e8  # a smaller time is a number in a log's own unit, as for `Clock`

_ENCODER = msgspec.json.Encoder(enc_hook=lambda scalar: scalar.item())  # one of NumPy's


class NewEvent(NamedTuple):
    """An event on its way in. It has a user, a session or both.

    Attributes:
        time: In seconds since 1970, or in the log's own unit if its times are no dates.
        event: Its type.
        rating, weight: What the model makes of it.
        value: As it was posted, such as an order's revenue.
        id: A second event with this id is not stored.
        session: A guest's own, or that of the list which led to the event.
    """

    user: str | None
    item: str
    time: float
    event: str | None = None
    rating: float | None = None
    weight: float | None = None
    value: float | None = None
    id: str | None = None
    session: str | None = None


class StoredEvents(NamedTuple):
    """Events as a reader gets them: in columns, and in order of position.

    A guest's event takes a new `position` when it joins their user. `first_position` is then the
    old one, and otherwise None.
    """

    position: Sequence[int]
    person: Sequence[str]
    item: Sequence[str]
    time: Sequence[float]
    event: Sequence[str | None]
    rating: Sequence[float | None]
    weight: Sequence[float | None]
    first_position: Sequence[int | None]


class ServedList(NamedTuple):
    """A list that was sent.

    Attributes:
        session: The list's id.
        time: In seconds since 1970.
        person: Whom it was for.
        query: That person, what they searched for, or the item that the list is like.
        arm: The arm of an experiment that made it.
        entries: Each has `item`, `position` and `score`. One that was placed at random has its
            `propensity`, and one that an arm drafted has that arm as its `team`.
        experiment: If the list is part of one, its name, shares and cards, as JSON.
    """

    session: str
    time: float
    person: str
    query: int | str
    model: str
    route: str
    arm: str | None
    entries: list[dict[str, Any]]
    experiment: str | None = None

    def log_rows(self) -> list[dict[str, Any]]:
        """Return a row for each item, as the server's log has them."""
        when = datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds")
        start = {"time": when.replace("+00:00", "Z"), "session": self.session, "query": self.query}
        end = {"model": self.model, "route": self.route} | ({"arm": self.arm} if self.arm else {})
        return [start | entry | end for entry in self.entries]


class Head(NamedTuple):
    """The position of a store's latest change, and of its latest of two rarer kinds."""

    position: int
    items_changed: int
    last_erasure: int


def to_json(value: Any) -> bytes:
    """Encode a value. JSON has no NaN, so that becomes null.

    >>> to_json({"é": float("nan")}).decode()
    '{"é":null}'
    """
    return _ENCODER.encode(value)


def digest_of(person: str, store_name: str) -> bytes:
    """Return what stands for a person once they are erased."""
    return hashlib.blake2b(person.encode(), digest_size=16, key=store_name.encode()).digest()
