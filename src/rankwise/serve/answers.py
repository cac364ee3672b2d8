"""From a request's fields to the library, and from its results to the body of a response."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

from rankwise.core.errors import collected_warnings, warn
from rankwise.core.progress import muted
from rankwise.pipeline.pipeline import Response
from rankwise.pipeline.request import ForecastOptions, Request
from rankwise.serve.limits import require_at_most
from rankwise.serve.schemas import ListOptions, Paging, Pin, RankRequest, SearchQuery
from rankwise.store.records import to_json

Fields: TypeAlias = dict[str, Any]
Asked = TypeVar("Asked", bound=Paging)

# Within a string a quote is escaped, so this matches only the answer's own keys.
_LONG_ID = re.compile(rb'("(?:item|query|user)":)(-?\d{16,})(?=[,}])')
# One starts so, which a float does not. That is far quicker to look for.
_LONG_NUMBER = re.compile(rb":[-\d]\d{15}")


def request_of(
    asked: ListOptions | RankRequest | SearchQuery, n: int | None = None, **subject: Any
) -> Request:
    """Return what to ask of a pipeline. `subject` says whom or what the lists are for."""
    forecast = ForecastOptions(asked.level, asked.below, floor=asked.floor)
    return Request(
        n=asked.n or n,
        rules=asked.rules(),
        strength=asked.strength,
        explain=asked.explain,
        forecast=forecast if asked.forecast else None,
        **subject,
    )


@dataclass
class Answer:
    """The lists that a route gives.

    Attributes:
        lists: Each has the fields of a `RankedList`.
        many: Whether they are sent as `ManyLists`. Otherwise there is one.
        unnamed_query: The id, as text, that stands in for a query which the request did not name.
        log_forecast: Given the position of a list with a forecast, returns what `monitor` reads.
        log_features: Returns the features of every listed document, in order.
        experiment: The setup, as JSON, of the experiment that the lists are part of.
    """

    lists: list[Fields]
    many: bool = False
    unnamed_query: str | None = None
    log_forecast: Callable[[int], Fields] | None = None
    log_features: Callable[[], list[Fields]] | None = None
    experiment: str | None = None

    def with_forecasts(self, response: Response, level: float) -> Self:
        """Give the lists any forecasts, and warn of whatever may keep those from holding."""
        forecasts = response.forecasts
        if forecasts is None or not len(forecasts.rows):
            return self
        position = {row: at for at, row in enumerate(forecasts.rows.tolist())}
        for row, at in position.items():
            self.lists[row]["forecasts"] = forecasts.of_list(at)
        for warning in forecasts.warnings:
            warn(warning)

        def for_monitor(row: int) -> Fields:
            at = position[row]
            signals = forecasts.signals_of(at)
            return {"level": level, "forecasts": forecasts.of_list(at), "signals": signals}

        self.log_forecast = for_monitor
        return self

    def body(self, model: str, warnings: list[str]) -> bytes:
        """Return the JSON. In an experiment, it names a model and an arm that all lists share.

        >>> Answer([{"items": []}], many=True).body("m", [])
        b'{"queries":[{"items":[]}],"model":"m","warnings":[]}'
        """
        if not self.many:
            [one] = self.lists
            return to_json(one | {"model": one.get("model", model), "warnings": warnings})
        models = {listed.get("model", model) for listed in self.lists}
        signature = {"model": models.pop() if len(models) == 1 else model, "warnings": warnings}
        if len(arms := {listed.get("arm") for listed in self.lists} - {None}) == 1:
            signature["arm"] = arms.pop()
        # One list at a time, so that the GIL is let go between them.
        lists = b",".join([to_json(served) for served in self.lists])
        return b'{"queries":[%b],%b' % (lists, to_json(signature)[1:])


def paged(list_for: Callable[[Asked], Answer], asked: Asked, n: int, longest: int) -> Answer:
    """Return the page. Earlier ones are pinned in place, so diversity and caps hold across them."""
    if not asked.shown:
        return list_for(asked)
    shown = {str(item): place for place, item in enumerate(asked.shown, 1)}
    start = len(asked.shown)
    require_at_most("n and the items shown together", start + n, longest)
    pins = [Pin(item=item, position=place) for item, place in shown.items()]
    pins += [pin for pin in asked.pin if pin.position > start and str(pin.item) not in shown]
    whole = asked.model_copy(update={"n": start + n, "pin": pins, "forecast": False})
    [served] = list_for(whole).lists
    # One that may no longer be listed, as when it was clicked, leaves its place to a later item.
    page = [entry for entry in served["items"] if str(entry["item"]) not in shown][:n]
    for rank, entry in enumerate(page, start + 1):
        entry["rank"] = rank
    kept = {name: own for name, own in served.items() if name not in ("ild", "short")}
    return Answer([kept | {"items": page} | ({"short": True} if len(page) < n else {})])


def with_long_ids_quoted(body: bytes) -> bytes:
    """Quote the ids that JavaScript would round, as it reads every number as a float."""
    return _LONG_ID.sub(_as_text, body) if _LONG_NUMBER.search(body) else body


def _as_text(found: re.Match[bytes]) -> bytes:
    return found[0] if abs(int(found[2])) < 2**53 else b'%b"%b"' % found.groups()


@contextmanager
def answering() -> Iterator[list[str]]:
    """Silence the library's remarks, and yield the list that gathers its warnings."""
    with muted(), collected_warnings() as warnings:
        yield warnings


def new_session() -> str:
    """Return an id for a list. Its first letter keeps it text in any table."""
    return f"s{secrets.token_hex(12)}"
