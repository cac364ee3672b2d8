"""A recommender's routes."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Annotated, TypeAlias

from fastapi import Query

from rankwise.audiences import audience_in
from rankwise.core.errors import InputError, warn
from rankwise.data.tables.columns import some
from rankwise.pipeline.event_columns import Event
from rankwise.pipeline.request import Visitor
from rankwise.serve import responses, schemas
from rankwise.serve.answers import Answer, Fields, paged
from rankwise.serve.endpoint import InUse, new_router
from rankwise.serve.limits import MAX_AUDIENCE, require_at_most
from rankwise.serve.live.schemas import ItemsRequest, ItemsStored
from rankwise.serve.users.history import history_of
from rankwise.serve.users.service import UserService

Served: TypeAlias = InUse[UserService]

router, writes = new_router(), new_router(writes=True)


@router.post("/recommend", response_model=responses.OneList)
def recommend(service: Served, asked: schemas.RecommendRequest) -> Answer:
    """A list for a user, a guest or a posted history."""
    has_history = "history" in asked.model_fields_set
    return _list_for(service, asked, list(map(_as_event, asked.history)) if has_history else None)


@router.get("/recommend", response_model=responses.OneList)
def recommend_for_user(service: Served, asked: Annotated[schemas.UserQuery, Query()]) -> Answer:
    """A list for a user or a guest."""
    return _list_for(service, asked, None)


def _list_for(service: Served, asked: schemas.UserQuery, history: list[Event] | None) -> Answer:
    """`history` is for this request alone. With an empty one, a new visitor needs no name."""
    longest = service.limits.n
    require_at_most("n", asked.n, longest)
    if asked.person is None and history is None and not asked.basket:
        raise InputError("Give a user, a session or a history. A new visitor's history is [].")
    recommender, known = service.recommender.with_new_items(asked.new_items), service.asker(asked)
    visitor = known._replace(events=history) if history else known
    if asked.basket:
        # Beside a long history, a basket would hardly move the list.
        seen = [] if asked.keep_seen else recommender.seen_by(visitor)
        asked = asked.model_copy(update={"exclude": [*(asked.exclude or []), *seen, *asked.basket]})
        visitor = Visitor(None, [Event(item) for item in asked.basket])
    whole = partial(recommender.recommend, [visitor], explorer=service.explorer)
    answer = paged(whole, asked, asked.n or recommender.pipeline.n or longest, longest)
    if asked.user is not None:
        service.name(answer.lists[0], asked.user, known)
    return answer


def _as_event(posted: schemas.Id | schemas.Event) -> Event:
    if isinstance(posted, int | str):
        return Event(posted)
    return Event(posted.item, posted.time, posted.event, posted.rating, posted.weight)


@router.post("/recommend/batch", response_model=responses.ManyLists)
def recommend_for_many(service: Served, asked: schemas.BatchRequest) -> Answer:
    """A list for each of many users, in their order."""
    service.require_within_limits(asked)
    recommender = service.recommender.with_new_items(asked.new_items)
    visitors = [service.visitor(user) for user in asked.users]
    answer = recommender.recommend(visitors, asked, service.explorer)
    for served, user, visitor in zip(answer.lists, asked.users, visitors, strict=True):
        service.name(served, user, visitor)
    return replace(answer, many=True)


@router.post("/similar", response_model=responses.OneList)
def similar(service: Served, asked: schemas.SimilarRequest) -> Answer:
    """The items most like one."""
    require_at_most("n", asked.n, service.limits.n)
    return service.recommender.with_new_items(asked.new_items).similar(asked)


@router.get("/similar", response_model=responses.OneList)
def similar_to_item(service: Served, asked: Annotated[schemas.SimilarRequest, Query()]) -> Answer:
    """The items most like one."""
    return similar(service, asked)


@router.post("/audience", response_model=responses.Audience)
def audience(service: Served, asked: schemas.AudienceRequest) -> Fields:
    """The users from training who are most likely to want an item."""
    require_at_most("n", asked.n, service.limits.rows)
    require_at_most("The number of users to score", len(service.user_ids), MAX_AUDIENCE)
    found = audience_in(service.recommender.pipeline, asked.item, asked.n, 1)
    users = [each for each in found.users.to_dicts() if not service.is_erased(each["user"])]
    return {"users": users, "takers": found.takers, "takers_in_all": found.takers_in_all}


@router.get("/audience", response_model=responses.Audience)
def audience_of_item(service: Served, asked: Annotated[schemas.AudienceRequest, Query()]) -> Fields:
    """The users from training who are most likely to want an item."""
    return audience(service, asked)


@router.get("/users", response_model=list[str])
def find_users(service: Served, asked: Annotated[schemas.UserSearch, Query()]) -> list[str]:
    """The ids, as text, of the first known users whose ids start with the prefix."""
    return list(islice(service.users_starting_with(asked.prefix), asked.limit))


@router.get("/items", response_model=list[responses.Described])
def find_items(service: Served, asked: Annotated[schemas.ItemSearch, Query()]) -> list[Fields]:
    """The items whose title or id holds every word searched for, best first."""
    return service.recommender.labels.search(asked.search, asked.limit, asked.offset)


@router.get("/history", response_model=responses.History)
def history(service: Served, asked: Annotated[schemas.HistoryQuery, Query()]) -> Fields:
    """What the store and the model hold of a user or a guest."""
    if asked.person is None:
        raise InputError("Give a user or a session.")
    return history_of(service.recommender, service.asker(asked), asked.limit, asked.offset)


@writes.post("/items", response_model=ItemsStored)
def change_items(service: Served, asked: ItemsRequest) -> Fields:
    """Add, change or retire items. A field that is left out stays, and a null clears it."""
    assert service.store is not None
    own = service.items
    widths = {len(each.vector) for each in asked.items if each.vector}
    if widths:
        service.catch_up()
        widths |= {len(each["vector"]) for each in service.said.values() if each.get("vector")}
        widths |= set() if own is None or own.vectors is None else {own.vectors.shape[1]}
    if len(widths) > 1:
        raise InputError(f"All items' vectors must have one length, not {sorted(widths)}.")
    service.store.change_items([each.change() for each in asked.items])
    service.catch_up()
    stage, ids = service.recommender.pipeline.stage, [each.item for each in asked.items]
    lacking = [item for item, at in zip(ids, stage.catalogue.find(ids), strict=True) if at < 0]
    if lacking:
        needs = "tags, text or a vector" if stage.new_items else "a model trained with --new-items"
        warn(f"These items are stored, but to be listed they need {needs}: {some(lacking)}.")
    return {"stored": len(ids)}
