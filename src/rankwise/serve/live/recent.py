"""Each person's events since training, packed so that millions fit in memory."""

import math
import struct
from collections.abc import Iterable

from rankwise.pipeline.request import Event
from rankwise.serve.limits import MAX_EVENTS

_RECORD = struct.Struct("<iiddd")  # the codes of the item and the type; time, rating and weight


class RecentEvents:
    """Each person's latest `MAX_EVENTS`, in the order in which they came.

    One thread adds while others read.

    >>> recent = RecentEvents()
    >>> recent.add(b"ann", "tea", 7.0, "view", None, None)
    >>> recent.of(b"ann"), recent.of(b"bob")
    ([Event(item='tea', time=7.0, event='view', rating=nan, weight=nan)], [])
    """

    def __init__(self) -> None:
        self._records: dict[bytes, bytearray] = {}
        self._names: list[str | None] = [None]
        self._codes: dict[str | None, int] = {None: 0}

    def add(
        self,
        person: bytes,
        item: str,
        time: float | None,
        event: str | None,
        rating: float | None,
        weight: float | None,
    ) -> None:
        """Add one event, in constant time."""
        records = self._records.setdefault(person, bytearray())
        records += _RECORD.pack(
            self._code(item),
            self._code(event),
            math.nan if time is None else time,
            math.nan if rating is None else rating,
            math.nan if weight is None else weight,
        )
        if len(records) > MAX_EVENTS * _RECORD.size:
            del records[: _RECORD.size]

    def of(self, person: bytes) -> list[Event]:
        """Return one person's events. NaN stands for no rating and for no weight."""
        make, names, records = Event._make, self._names, bytes(self._records.get(person, b""))
        return [
            make((names[item], None if time != time else time, names[event], rating, weight))
            for item, event, time, rating, weight in _RECORD.iter_unpack(records)
        ]

    def drop(self, people: Iterable[bytes]) -> None:
        """Forget these people."""
        for person in people:
            self._records.pop(person, None)

    def _code(self, name: str | None) -> int:
        code = self._codes.get(name)
        if code is None:
            self._names.append(name)
            code = self._codes[name] = len(self._names) - 1
        return code
