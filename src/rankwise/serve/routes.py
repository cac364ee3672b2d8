"""The routes. A model gets only those that it can answer."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer

from rankwise.core.errors import RankwiseError, SettingError, collected_warnings
from rankwise.core.progress import muted
from rankwise.core.types import Frame
from rankwise.core.version import __version__
from rankwise.data.coerce import as_items
from rankwise.data.items import Items
from rankwise.forecast import Forecaster
from rankwise.formats.loading import describe
from rankwise.model.base import Model
from rankwise.model.settings import Count, check_setting
from rankwise.rankers import Ranker
from rankwise.recommenders import Recommender
from rankwise.serve import lists, schemas
from rankwise.serve.answers import require_at_most
from rankwise.serve.documents import Queries
from rankwise.serve.guards import Guard
from rankwise.serve.schemas import ManyLists, OneList
from rankwise.serve.users import Users

Answer = TypeVar("Answer", OneList, ManyLists)

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_OPEN_PATHS = {*_PAGE, "/health", "/docs", "/openapi.json"}
_CANDIDATES_PER_PLACE = 5
_SPARSE: dict[str, Any] = {"response_model_exclude_none": True}


def build_app(
    model: Model, items: Items | Frame | None, token: str | None, max_n: int, max_body: int
) -> FastAPI:
    check_setting("max_n", max_n, Count)
    check_setting("max_body", max_body, Count)
    if token is not None and not (token.isascii() and token.isprintable() and token.strip()):
        raise SettingError("A token must be printable ASCII, and not blank.")
    model.require_fitted()
    forecaster = model if isinstance(model, Forecaster) else None
    inner = forecaster.model_ if forecaster else model
    known = None if items is None else as_items(items)

    # The guard checks the token. This only tells OpenAPI about it.
    security = [Depends(HTTPBearer(auto_error=False))] if token else []
    problems: dict[int | str, Any] = {code: {"model": schemas.Problem} for code in (413, 422)}
    api = APIRouter(dependencies=security, responses=problems)
    summary = json.loads(json.dumps(describe(model), default=lambda frame: frame.to_dicts()))
    about = schemas.About(serves="runs", summary=summary, diversity=None, stands_for=None)
    about.stands_for = forecaster.stands_for_ if forecaster else None
    with _answering():
        if isinstance(inner, Recommender):
            users = Users(inner, forecaster, known)
            about.serves, about.diversity = "users", users.slider
            known = known or users.items
            _add_users(api, users, max_n)
        elif isinstance(inner, Ranker):
            about.serves = "documents"
            _add_documents(api, Queries(inner, forecaster), max_n)
        _add_lists(api, known, forecaster if inner is None else None, max_n)

    @api.get("/model")
    def about_the_model() -> schemas.About:
        """The model's settings, data and measured skill."""
        return about

    app = FastAPI(title="rankwise", version=__version__, redoc_url=None)
    app.include_router(api)
    _add_open_routes(app)
    app.add_exception_handler(RankwiseError, lambda _, error: _refusal(str(error)))
    app.add_exception_handler(RequestValidationError, _explain)
    app.add_middleware(
        Guard, token=token and token.strip(), max_body=max_body, open_paths=_OPEN_PATHS
    )
    return app


def _add_users(api: APIRouter, users: Users, max_n: int) -> None:
    users.warm_up()

    @api.post("/recommend", **_SPARSE)
    def recommend(asked: schemas.RecommendRequest) -> OneList:
        """A list for a known user, a posted history, or both."""
        require_at_most("n", asked.n, max_n)
        return _answer(lambda: users.recommend(asked))

    @api.get("/recommend", **_SPARSE)
    def recommend_for_user(asked: Annotated[schemas.UserQuery, Query()]) -> OneList:
        """A list for a known user."""
        return recommend(schemas.RecommendRequest(**asked.model_dump()))

    @api.get("/users")
    def find_users(prefix: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> list[str]:
        """The ids, as text, of the first known users whose ids start with the prefix."""
        return users.starting_with(prefix, limit)


def _add_documents(api: APIRouter, queries: Queries, max_n: int) -> None:
    queries.warm_up()

    @api.post("/rank", **_SPARSE)
    def rank(asked: schemas.RankRequest) -> ManyLists:
        """Each query's documents, best first."""
        require_at_most("n", asked.n, max_n)
        return _answer(lambda: queries.rank(asked))


def _add_lists(
    api: APIRouter, items: Items | None, forecaster: Forecaster | None, max_n: int
) -> None:
    lists.warm_up(forecaster)

    @api.post("/diversify", **_SPARSE)
    def diversify(asked: schemas.DiversifyRequest) -> OneList:
        """A diverse top n from any scored list."""
        require_at_most("n", asked.n, max_n)
        require_at_most("The number of items", len(asked.items), _CANDIDATES_PER_PLACE * max_n)
        return _answer(lambda: lists.diversify_posted(asked, items))

    if forecaster is not None:

        @api.post("/forecast", **_SPARSE)
        def forecast(asked: schemas.ForecastRequest) -> OneList:
            """The forecast for one list from the system that the model learned about."""
            return _answer(lambda: lists.forecast_posted(asked, forecaster))


def _add_open_routes(app: FastAPI) -> None:
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers only once the kernels are warm, and needs no token."""
        return {"status": "ready", "version": __version__}

    def page_file(name: str, kind: str) -> Callable[[], Response]:
        content = files("rankwise.serve").joinpath("page", name).read_bytes()
        return lambda: Response(content, media_type=kind, headers=_PAGE_HEADERS)

    for path, (name, kind) in _PAGE.items():
        app.get(path, include_in_schema=False)(page_file(name, kind))


@contextmanager
def _answering() -> Iterator[list[str]]:
    with muted(), collected_warnings() as warnings:
        yield warnings


def _answer(work: Callable[[], Answer]) -> Answer:
    with _answering() as warnings:
        answer = work()
    answer.warnings = warnings
    return answer


def _explain(request: Request, error: Exception) -> Response:
    """Name the first few faults. FastAPI's own reply repeats the input, which may not be JSON."""
    assert isinstance(error, RequestValidationError)
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()[:3])
    return _refusal(" ".join(faults))


def _refusal(detail: str) -> Response:
    return Response(json.dumps({"detail": detail[:2000]}), 422, media_type="application/json")
