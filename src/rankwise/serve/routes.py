"""The routes that use the model. A model gets only those that it can answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rankwise.core.errors import InputError
from rankwise.diversity.goal import CANDIDATES_PER_PLACE
from rankwise.serve import lists, schemas
from rankwise.serve.answers import Answer
from rankwise.serve.limits import MAX_EXPLAINED_LISTS, require_at_most
from rankwise.serve.service import Service


@dataclass(frozen=True)
class Route:
    """One method on one path.

    Attributes:
        method: POST reads the body, and GET the query string.
        path: Where it is.
        request: The fields that it takes.
        response: What it gives, for the description.
        answer: Does the work. Its docstring describes the route.
    """

    method: str
    path: str
    request: type[schemas.Body]
    response: Any
    answer: Callable[[Service, Any], Answer]


def recommend(service: Service, asked: schemas.RecommendRequest) -> Answer:
    """A list for a known user, a posted history, or both."""
    require_at_most("n", asked.n, service.limits.n)
    if asked.user is None and not asked.history:
        raise InputError("Give a user, a history, or both.")
    users = service.users.with_new_items(asked.new_items)
    return users.recommend([asked.user], asked.history, asked)


def recommend_for_user(service: Service, asked: schemas.UserQuery) -> Answer:
    """A list for a known user."""
    require_at_most("n", asked.n, service.limits.n)
    if asked.user is None:
        raise InputError("Give a user, or else post a history.")
    return service.users.recommend([asked.user], [], asked)


def recommend_for_many(service: Service, asked: schemas.BatchRequest) -> Answer:
    """A list for each of many users, in their order."""
    limits, n = service.limits, asked.n or service.users.pipeline.n
    require_at_most("n", asked.n, limits.n)
    require_at_most("The number of users", len(asked.users), limits.lists)
    require_at_most("The number of users times n", len(asked.users) * n, limits.rows)
    if asked.explain:
        require_at_most("The number of users to explain", len(asked.users), MAX_EXPLAINED_LISTS)
    users = service.users.with_new_items(asked.new_items)
    return replace(users.recommend(asked.users, [], asked), many=True)


def similar(service: Service, asked: schemas.SimilarRequest) -> Answer:
    """The items most like one."""
    require_at_most("n", asked.n, service.limits.n)
    return service.users.with_new_items(asked.new_items).similar(asked)


def find_users(service: Service, asked: schemas.UserSearch) -> Answer:
    """The ids, as text, of the first known users whose ids start with the prefix."""
    return Answer(other=service.users.starting_with(asked.prefix, asked.limit))


def find_items(service: Service, asked: schemas.ItemSearch) -> Answer:
    """The first items whose title or id holds every word searched for."""
    return Answer(other=service.users.labels.search(asked.search, asked.limit))


def history(service: Service, asked: schemas.HistoryQuery) -> Answer:
    """What the model remembers of a user."""
    return Answer(other=service.users.history(asked.user, asked.limit))


def rank(service: Service, asked: schemas.RankRequest) -> Answer:
    """Each query's documents, best first."""
    require_at_most("n", asked.n, service.limits.n)
    return service.queries.rank(asked)


def diversify(service: Service, asked: schemas.DiversifyRequest) -> Answer:
    """A diverse top n from any scored list."""
    require_at_most("n", asked.n, service.limits.n)
    most = CANDIDATES_PER_PLACE * service.limits.n
    require_at_most("The number of items", len(asked.items), most)
    return lists.diversify_posted(asked, service.items)


def forecast(service: Service, asked: schemas.ForecastRequest) -> Answer:
    """The forecast for one list from the system that the model learned about."""
    assert service.forecaster is not None
    require_at_most("The number of items", len(asked.items), service.limits.rows)
    return lists.forecast_posted(asked, service.forecaster)


_DIVERSIFY = Route("POST", "/diversify", schemas.DiversifyRequest, schemas.OneList, diversify)

# By what the model serves.
ROUTES = {
    "users": [
        Route("POST", "/recommend", schemas.RecommendRequest, schemas.OneList, recommend),
        Route("GET", "/recommend", schemas.UserQuery, schemas.OneList, recommend_for_user),
        Route(
            "POST", "/recommend/batch", schemas.BatchRequest, schemas.ManyLists, recommend_for_many
        ),
        Route("POST", "/similar", schemas.SimilarRequest, schemas.OneList, similar),
        Route("GET", "/similar", schemas.SimilarRequest, schemas.OneList, similar),
        Route("GET", "/users", schemas.UserSearch, list[str], find_users),
        Route("GET", "/items", schemas.ItemSearch, list[schemas.Described], find_items),
        Route("GET", "/history", schemas.HistoryQuery, schemas.History, history),
        _DIVERSIFY,
    ],
    "documents": [
        Route("POST", "/rank", schemas.RankRequest, schemas.ManyLists, rank),
        _DIVERSIFY,
    ],
    "runs": [
        Route("POST", "/forecast", schemas.ForecastRequest, schemas.OneList, forecast),
        _DIVERSIFY,
    ],
}
