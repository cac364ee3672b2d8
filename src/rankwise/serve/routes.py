"""The routes that use the model. A model gets only those that it can answer."""

from dataclasses import replace
from itertools import filterfalse, islice
from typing import Annotated

from fastapi import Query

from rankwise.audiences import audience_in
from rankwise.core.errors import InputError
from rankwise.diversity.goal import CANDIDATES_PER_PLACE
from rankwise.serve import lists, schemas, storefront
from rankwise.serve.answers import Answer
from rankwise.serve.endpoint import Served, new_router
from rankwise.serve.events import history_of
from rankwise.serve.limits import MAX_AUDIENCE, MAX_EXPLAINED_LISTS, require_at_most
from rankwise.serve.search import SearchQuery, SearchRequest

_users, _documents, _queries, _runs, _any = (new_router() for _ in range(5))

# By what the model serves.
ROUTERS = {
    "users": [_users, _any],
    "documents": [_documents, _any],
    "runs": [_runs, _any],
    "queries": [_queries, _any],
}


@_users.post("/recommend", response_model=schemas.OneList)
def recommend(service: Served, asked: schemas.RecommendRequest) -> Answer:
    """A list for a user, a guest or a posted history."""
    has_history = "history" in asked.model_fields_set
    return storefront.recommend(service, asked, asked.history if has_history else None)


@_users.get("/recommend", response_model=schemas.OneList)
def recommend_for_user(service: Served, asked: Annotated[schemas.UserQuery, Query()]) -> Answer:
    """A list for a user or a guest."""
    return storefront.recommend(service, asked, None)


@_users.post("/recommend/batch", response_model=schemas.ManyLists)
def recommend_for_many(service: Served, asked: schemas.BatchRequest) -> Answer:
    """A list for each of many users, in their order."""
    require_within_limits(service, asked)
    users = service.users.with_new_items(asked.new_items)
    visitors = [service.visitor(user) for user in asked.users]
    answer = users.recommend(visitors, asked)
    for served, user, visitor in zip(answer.lists, asked.users, visitors, strict=True):
        users.name(served, user, visitor)
    return replace(answer, many=True)


@_users.post("/similar", response_model=schemas.OneList)
def similar(service: Served, asked: schemas.SimilarRequest) -> Answer:
    """The items most like one."""
    require_at_most("n", asked.n, service.limits.n)
    return service.users.with_new_items(asked.new_items).similar(asked)


@_users.get("/similar", response_model=schemas.OneList)
def similar_to_item(service: Served, asked: Annotated[schemas.SimilarRequest, Query()]) -> Answer:
    """The items most like one."""
    return similar(service, asked)


@_users.post("/audience", response_model=schemas.Audience)
def audience(service: Served, asked: schemas.AudienceRequest) -> Answer:
    """The users from training who are most likely to want an item."""
    require_at_most("n", asked.n, service.limits.rows)
    require_at_most("The number of users to score", len(service.users.user_ids), MAX_AUDIENCE)
    found = audience_in(service.users.pipeline, asked.item, asked.n, 1)
    users = found.users.to_dicts()
    if service.follower is not None:
        users = [each for each in users if not service.follower.is_erased(str(each["user"]))]
    return Answer(
        other={"users": users, "takers": found.takers, "takers_in_all": found.takers_in_all}
    )


@_users.get("/audience", response_model=schemas.Audience)
def audience_of_item(service: Served, asked: Annotated[schemas.AudienceRequest, Query()]) -> Answer:
    """The users from training who are most likely to want an item."""
    return audience(service, asked)


@_users.get("/users", response_model=list[str])
def find_users(service: Served, asked: Annotated[schemas.UserSearch, Query()]) -> Answer:
    """The ids, as text, of the first known users whose ids start with the prefix."""
    found = service.users.starting_with(asked.prefix)
    if service.follower is not None:
        found = filterfalse(service.follower.is_erased, found)
    return Answer(other=list(islice(found, asked.limit)))


@_users.get("/items", response_model=list[schemas.Described])
def find_items(service: Served, asked: Annotated[schemas.ItemSearch, Query()]) -> Answer:
    """The items whose title or id holds every word searched for, best first."""
    return Answer(other=service.users.labels.search(asked.search, asked.limit, asked.offset))


@_users.get("/history", response_model=schemas.History)
def history(service: Served, asked: Annotated[schemas.HistoryQuery, Query()]) -> Answer:
    """What the store and the model hold of a user or a guest."""
    if asked.person is None:
        raise InputError("Give a user or a session.")
    visitor = storefront.visitor_of(service, asked)
    return Answer(other=history_of(service.users, visitor, asked.limit, asked.offset))


@_documents.post("/rank", response_model=schemas.ManyLists)
def rank(service: Served, asked: schemas.RankRequest) -> Answer:
    """Each query's documents, best first."""
    require_at_most("n", asked.n, service.limits.n)
    answer = service.queries.rank(asked)
    named = {str(each.query) for each in asked.documents or [] if "query" in each.model_fields_set}
    if asked.documents and "0" not in named:
        answer.unnamed_query = "0"
    return answer


@_queries.post("/search", response_model=schemas.OneList)
def search(service: Served, asked: SearchRequest) -> Answer:
    """The best documents for some words, or another engine's hits in a better order."""
    return search_for_words(service, asked)


@_queries.get("/search", response_model=schemas.OneList)
def search_for_words(service: Served, asked: Annotated[SearchQuery, Query()]) -> Answer:
    """The best documents for some words."""
    require_at_most("n", asked.n, service.limits.n)
    searcher = service.searcher
    if not asked.shown:
        return searcher.search(asked)
    n = searcher.length_for(asked)
    answer = storefront.next_page(searcher.search, asked, n, service.limits.n)
    answer.lists[0]["query"] = asked.query
    return answer


@_any.post("/diversify", response_model=schemas.OneList)
def diversify(service: Served, asked: schemas.DiversifyRequest) -> Answer:
    """A diverse top n from any scored list."""
    require_at_most("n", asked.n, service.limits.n)
    most = CANDIDATES_PER_PLACE * service.limits.n
    require_at_most("The number of items", len(asked.items), most)
    return lists.diversify_posted(asked, service.items)


@_runs.post("/forecast", response_model=schemas.OneList)
def forecast(service: Served, asked: schemas.ForecastRequest) -> Answer:
    """The forecast for one list from the system that the model learned about."""
    require_at_most("The number of items", len(asked.items), service.limits.rows)
    return lists.forecast_posted(asked, service.pipeline)


def require_within_limits(service: Served, asked: schemas.BatchRequest) -> None:
    """Refuse a batch that is too large."""
    limits, n = service.limits, asked.n or service.users.pipeline.n or 0
    require_at_most("n", asked.n, limits.n)
    require_at_most("The number of users", len(asked.users), limits.lists)
    require_at_most("The number of users times n", len(asked.users) * n, limits.rows)
    if asked.explain:
        require_at_most("The number of users to explain", len(asked.users), MAX_EXPLAINED_LISTS)
