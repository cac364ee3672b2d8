"""One person's list as a shop asks for it: by what they did, for a basket, or a later page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from rankwise.core.errors import InputError
from rankwise.pipeline.event_columns import Event, EventColumns
from rankwise.pipeline.request import Visitor
from rankwise.serve import schemas
from rankwise.serve.answers import Answer
from rankwise.serve.limits import require_at_most
from rankwise.serve.schemas import Id, Pin, UserQuery
from rankwise.serve.service import Service

Asked = TypeVar("Asked", bound=schemas.Paging)


def recommend(
    service: Service, asked: UserQuery, history: list[Id | schemas.Event] | None
) -> Answer:
    """Return the list.

    Args:
        service: The model.
        asked: Who asks, and for what.
        history: Events for this request alone. With an empty one, a new visitor needs no name.
    """
    require_at_most("n", asked.n, service.limits.n)
    if asked.person is None and history is None and not asked.basket:
        raise InputError("Give a user, a session or a history. A new visitor's history is [].")
    users, known = service.users.with_new_items(asked.new_items), visitor_of(service, asked)
    visitor = known._replace(events=list(map(_as_event, history))) if history else known
    if asked.basket:
        # Beside a long history, a basket would hardly move the list.
        seen = [] if asked.keep_seen else users.seen_by(visitor)
        asked = asked.model_copy(update={"exclude": [*(asked.exclude or []), *seen, *asked.basket]})
        visitor = Visitor(None, [Event(item) for item in asked.basket])
    if asked.shown:
        n = asked.n or users.pipeline.n or service.limits.n
        answer = next_page(partial(users.recommend, [visitor]), asked, n, service.limits.n)
    else:
        answer = users.recommend([visitor], asked)
    if asked.user is not None:
        users.name(answer.lists[0], asked.user, known)
    return answer


def visitor_of(service: Service, asked: schemas.Visiting) -> Visitor:
    """Return who asks. A user who is just signing in brings their events as a guest."""
    visitor = service.visitor(asked.person)
    if asked.user is None or asked.guest is None:
        return visitor
    both = [each.stored for each in (visitor, service.visitor(asked.guest)) if each.stored]
    # A copy, since the guest's own hold the history that was merged for the guest.
    return visitor._replace(stored=replace(EventColumns.joined(both)) if both else None)


def next_page(list_for: Callable[[Asked], Answer], asked: Asked, n: int, longest: int) -> Answer:
    """Pin the earlier pages in place, so that diversity and caps hold across the pages."""
    shown = {str(item): place for place, item in enumerate(asked.shown, 1)}
    start = len(asked.shown)
    require_at_most("n and the items shown together", start + n, longest)
    pins = [Pin(item=item, position=place) for item, place in shown.items()]
    pins += [pin for pin in asked.pin if pin.position > start and str(pin.item) not in shown]
    whole = asked.model_copy(update={"n": start + n, "pin": pins, "forecast": False})
    answer = list_for(whole)
    # One that may no longer be listed, as when it was clicked, leaves its place to a later item.
    [served] = answer.lists
    page = [entry for entry in served["items"] if str(entry["item"]) not in shown][:n]
    for rank, entry in enumerate(page, start + 1):
        entry["rank"] = rank
    answer.lists = [{"items": page, "forecasts": []} | ({"short": True} if len(page) < n else {})]
    if "session" in served:  # which seeded its draws
        answer.lists[0]["session"] = served["session"]
    return answer


def _as_event(posted: Id | schemas.Event) -> Event:
    if isinstance(posted, int | str):
        return Event(posted)
    return Event(posted.item, posted.time, posted.event, posted.rating, posted.weight)
