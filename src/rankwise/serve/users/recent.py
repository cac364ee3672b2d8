"""Each person's events since training, packed so that millions fit in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rankwise.pipeline.event_columns import EventColumns
from rankwise.serve.limits import MAX_EVENTS

_NUMBERS = "time", "rating", "weight"
_RECORD = np.dtype([("item", "i4"), ("event", "i4"), *((name, "f8") for name in _NUMBERS)])
_UNPACKED_PEOPLE = 1024  # each of whom keeps their merged history too, until their next event


class RecentEvents:
    """Each person's latest `MAX_EVENTS`, in the order in which they came.

    One thread adds while others read.

    >>> from rankwise.pipeline.event_columns import ANY_CLOCK, Event
    >>> recent = RecentEvents()
    >>> recent.add(["ann", "ann"], EventColumns.of([Event("tea"), Event("jam")], ANY_CLOCK))
    >>> recent.of("ann").item, recent.of("bob")
    (['tea', 'jam'], None)
    """

    def __init__(self) -> None:
        self._records: dict[str, bytearray] = defaultdict(bytearray)
        self._names: list[Any] = []  # of items and of types
        self._codes: dict[Any, int] = {}
        self._unpacked = lru_cache(_UNPACKED_PEOPLE)(partial(_unpacked, self._names))

    @property
    def people(self) -> Collection[str]:
        return self._records.keys()

    def add(self, people: Sequence[str], events: EventColumns) -> None:
        """Add some events, given each one's person."""
        packed = np.empty(len(events), _RECORD)
        packed["item"], packed["event"] = self._coded(events.item), self._coded(events.event)
        for name in _NUMBERS:
            packed[name] = getattr(events, name)
        size, most = _RECORD.itemsize, MAX_EVENTS * _RECORD.itemsize
        for person, record in zip(people, packed.view(f"V{size}").tolist(), strict=True):
            records = self._records[person]
            records += record
            if len(records) > most:
                del records[:size]

    def of(self, person: str) -> EventColumns | None:
        """Return one person's events, as the same object for as long as they have no more."""
        records = self._records.get(person)
        return self._unpacked(person, bytes(records)) if records else None

    def drop(self, people: Iterable[str]) -> None:
        """Forget these people."""
        for person in people:
            del self._records[person]
        self._unpacked.cache_clear()

    def _coded(self, names: Sequence[Any]) -> list[int]:
        for name in set(names).difference(self._codes):
            self._codes[name] = len(self._names)
            self._names.append(name)
        return list(map(self._codes.__getitem__, names))


def _unpacked(names: list[Any], person: str, records: bytes) -> EventColumns:
    """`person` is only for the cache, so that two with equal events share no history."""
    packed = np.frombuffer(records, _RECORD)
    item, event = ([names[code] for code in packed[each].tolist()] for each in ("item", "event"))
    return EventColumns(item, packed["time"], event, packed["rating"], packed["weight"])
