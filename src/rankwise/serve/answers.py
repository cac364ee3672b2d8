"""From the library's results to the parts of a response."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rankwise.core.errors import collected_warnings
from rankwise.core.progress import muted
from rankwise.store.records import to_json

Fields: TypeAlias = dict[str, Any]

# Within a string a quote is escaped, so this matches only the answer's own keys.
_LONG_ID = re.compile(rb'("(?:item|query|user)":)(-?\d{16,})(?=[,}])')
# One starts so, which a float does not. That is far quicker to look for.
_LONG_NUMBER = re.compile(rb":[-\d]\d{15}")


@dataclass
class Answer:
    """What a route gives: some lists, or else any other JSON.

    Attributes:
        lists: Each has the fields of a `RankedList`.
        many: Whether they are sent as `ManyLists`. Otherwise there is one.
        unnamed_query: The id, as text, that stands in for a query which the request did not name.
        other: What is sent where there is no list.
        has_warnings: Whether `other` is an object, to which the warnings are added.
        log_forecast: Given the position of a list with a forecast, returns what `monitor` reads.
        log_features: Returns the features of every listed document, in order.
        experiment: The setup, as JSON, of the experiment that the lists are part of.
    """

    lists: Sequence[Fields] = field(default_factory=list)
    many: bool = False
    unnamed_query: str | None = None
    other: Any = None
    has_warnings: bool = False
    log_forecast: Callable[[int], Fields] | None = None
    log_features: Callable[[], list[Fields]] | None = None
    experiment: str | None = None

    def model(self, usual: str) -> str:
        """Return the name of the model that made all the lists. In an experiment, each says."""
        names = {listed.get("model", usual) for listed in self.lists}
        return names.pop() if len(names) == 1 else usual

    def encoded(self, model: str, warnings: list[str]) -> bytes:
        """Return the response's body.

        >>> Answer([{"items": []}], many=True).encoded("m", [])
        b'{"queries":[{"items":[]}],"model":"m","warnings":[]}'
        """
        body = self._json(model, warnings)
        return _LONG_ID.sub(_as_text, body) if _LONG_NUMBER.search(body) else body

    def _json(self, model: str, warnings: list[str]) -> bytes:
        signature: Fields = {"model": self.model(model), "warnings": warnings}
        if self.many and len(arms := {listed.get("arm") for listed in self.lists} - {None}) == 1:
            signature["arm"] = arms.pop()
        if self.many:
            # One list at a time, so that the GIL is let go between them.
            lists = b",".join([to_json(served) for served in self.lists])
            return b'{"queries":[%b],%b' % (lists, to_json(signature)[1:])
        if self.has_warnings:
            return to_json(self.other | {"warnings": warnings})
        return to_json(self.lists[0] | signature if self.lists else self.other)


def _as_text(found: re.Match[bytes]) -> bytes:
    """Quote an id that JavaScript would round, as it reads every number as a float."""
    return found[0] if abs(int(found[2])) < 2**53 else b'%b"%b"' % found.groups()


@contextmanager
def answering() -> Iterator[list[str]]:
    """Silence the library's remarks, and yield the list that gathers its warnings."""
    with muted(), collected_warnings() as warnings:
        yield warnings


def new_session() -> str:
    """Return an id for a list. Its first letter keeps it text in any table."""
    return f"s{secrets.token_hex(12)}"
