"""Answering one route: read, parse, work, record, send.

FastAPI's own handler takes a third as long to read a query string as the list takes to make, and it
parses a body of any size on the event loop, where the probes wait. So these routes have a handler
of their own.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeAlias, get_type_hints

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from rankwise.core.errors import RankwiseError, SettingError, StoreError, collected_warnings
from rankwise.core.progress import muted
from rankwise.serve.guards import read_json_body
from rankwise.serve.live.keeper import Keeper
from rankwise.serve.parsing import parse_body, parse_query
from rankwise.serve.recorder import Recorder
from rankwise.serve.schemas import Body, Controls, Listing, Problem, Visiting
from rankwise.serve.service import Service, Slot

# A request this small parses in well under a millisecond.
_SMALL_BYTES = 4096
_LONGEST_DETAIL = 2000


class Backlog:
    """Runs requests one at a time, off the event loop.

    More threads would finish no sooner under the GIL, and would each hold it up and take memory.

    Args:
        what: The kind of request, in the plural.
        most: How many may wait.
    """

    def __init__(self, what: str, most: int) -> None:
        self.what, self.most = what, most
        self.thread = ThreadPoolExecutor(1, f"rankwise {what}")
        self.waiting = 0

    @property
    def is_full(self) -> bool:
        """Whether another request would be turned away."""
        return self.waiting >= self.most

    async def run(self, work: Callable[[], bytes]) -> bytes:
        """Return the result of `work` once its turn has come."""
        if self.is_full:
            detail = f"Too many {self.what} are waiting. Try again shortly."
            raise HTTPException(503, detail, {"Retry-After": "1"})
        self.waiting += 1
        try:
            return await asyncio.wrap_future(self.thread.submit(work))
        finally:
            self.waiting -= 1


@dataclass(frozen=True)
class Site:
    """What the routes of one application share."""

    slot: Slot
    backlog: Backlog
    writes: Backlog
    recorder: Recorder
    keeper: Keeper | None
    has_token: bool


def _service_of(request: Request) -> Service:
    site: Site = request.app.state.site
    return site.slot.service


Served: TypeAlias = Annotated[Service, Depends(_service_of)]


class Endpoint(APIRoute):
    """A route whose function takes the `service` and what was `asked`, and gives an `Answer`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            return await self.respond(request.app.state.site, request.scope, request.receive)

        return handle

    @cached_property
    def _schema(self) -> type[Body]:
        schema: type[Body] = get_type_hints(self.endpoint)["asked"]
        return schema

    async def respond(self, site: Site, scope: Scope, receive: Receive) -> Response:
        """Return the answer, or raise `HTTPException`."""
        method = scope["method"]
        if method == "POST":
            text = await read_json_body(scope, receive, site.slot.service.limits.body)
        else:
            text = scope["query_string"]
        service = site.slot.service  # read once, so that a swap cannot mix two models

        def parse() -> Body:
            if method == "POST":
                return parse_body(self._schema, text, service.limits)
            asked = parse_query(self._schema, text)
            return asked if method == "GET" else asked.model_copy(update={"log": False})

        try:
            body = await self._answer(scope, site, service, parse, len(text))
        except StoreError as error:
            raise HTTPException(503, str(error), {"Retry-After": "1"}) from None
        except RankwiseError as error:
            detail = str(error)[:_LONGEST_DETAIL].encode(errors="replace").decode()
            raise HTTPException(422, detail) from None
        return Response(body, 200, {"rankwise-model": service.release.name}, "application/json")

    async def _answer(
        self, scope: Scope, site: Site, service: Service, parse: Callable[[], Body], size: int
    ) -> bytes:
        if size <= _SMALL_BYTES:
            asked, remark = await _refreshed(site, service, parse())
            if asked.is_small() and service.is_quick:  # a trip to a thread would take as long
                return self._work(site, service, asked, remark)
            return await site.backlog.run(lambda: self._work(site, service, asked, remark))
        loop = asyncio.get_running_loop()

        def parse_and_work() -> bytes:
            refreshing = asyncio.run_coroutine_threadsafe(_refreshed(site, service, parse()), loop)
            return self._work(site, service, *refreshing.result())

        return await site.backlog.run(parse_and_work)

    def _work(self, site: Site, service: Service, asked: Body, remark: str | None = None) -> bytes:
        with muted(), collected_warnings() as warnings:
            if service.arms is not None and isinstance(asked, Controls):
                answer = service.arms.answer(self.endpoint, asked)
            elif isinstance(asked, Controls) and asked.arm is not None:
                raise SettingError("This server runs no experiment, so it has no arms.")
            else:
                answer = self.endpoint(service, asked)
        if isinstance(asked, Listing) and asked.log:
            site.recorder.record(answer, asked, service.release.name, self.path)
        return answer.encoded(service.release.name, [*warnings, remark] if remark else warnings)


async def _refreshed(site: Site, service: Service, asked: Body) -> tuple[Body, str | None]:
    """Catch up with the store. Return the request with its session's person, and any warning."""
    if site.keeper is None:
        return asked, None
    session = asked.session if isinstance(asked, Visiting) else None
    try:
        owner = await site.keeper.refresh(service, None if session is None else str(session))
    except StoreError as error:
        return asked, f"The latest events may be missing. {error}"
    return asked.as_person(owner) if owner and isinstance(asked, Visiting) else asked, None


class Shortcut:
    """Hands a request for an `Endpoint` straight to its handler, and any other to the application.

    `./run bench serving` measures what FastAPI's layers on the way there would add.
    """

    def __init__(self, app: FastAPI) -> None:
        self.app, self.site = app, app.state.site
        self.routes = {
            (method, route.path): route
            for route in app.routes
            if isinstance(route, Endpoint)
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self.routes.get((scope.get("method", ""), scope.get("path", "")))
        if route is None:
            return await self.app(scope, receive, send)
        try:
            response = await route.respond(self.site, scope, receive)
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        return await response(scope, receive, send)


def new_router(route_class: type[Endpoint] = Endpoint, tag: str | None = None) -> APIRouter:
    """Return a router whose routes are `Endpoint`s."""
    problems: dict[int | str, Any] = {code: {"model": Problem} for code in (413, 422, 503)}
    return APIRouter(route_class=route_class, responses=problems, tags=[tag] if tag else None)
