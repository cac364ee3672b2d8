"""Answering one route: read, parse, work, record, send.

FastAPI's own handler takes a third as long to read a query string as the list takes to make, and it
parses a body of any size on the event loop, where the probes wait. So these routes have a handler
of their own.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Annotated, Any, TypeAlias, TypeVar, get_type_hints

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from rankwise.core.errors import RankwiseError, StoreError, collected_warnings
from rankwise.core.progress import muted
from rankwise.serve.answers import Answer, answering, with_long_ids_quoted
from rankwise.serve.arms import answer_in_arms
from rankwise.serve.guards import read_json_body, refuse_other_origin
from rankwise.serve.limits import MAX_WAITING, MAX_WAITING_WRITES, WRITE_SECONDS
from rankwise.serve.live.keeper import Keeper
from rankwise.serve.live.schemas import Writing
from rankwise.serve.metrics import Metrics
from rankwise.serve.parsing import parse_body, parse_query
from rankwise.serve.recorder import Recorder
from rankwise.serve.responses import Problem
from rankwise.serve.schemas import Body, Controls, Visiting
from rankwise.serve.service import Service, Slot
from rankwise.store.records import to_json

Kind = TypeVar("Kind", bound=Service)
# A route's first argument, which its handler gives. This keeps FastAPI from taking it for a field.
InUse: TypeAlias = Annotated[Kind, Depends(lambda: None)]

# A request this small parses in well under a millisecond.
_SMALL_BYTES = 4096
_LONGEST_DETAIL = 2000


def _unavailable(detail: str) -> HTTPException:
    return HTTPException(503, detail, {"Retry-After": "1"})


class Backlog:
    """Runs requests one at a time, off the event loop.

    More threads would finish no sooner under the GIL, and would each hold it up and take memory.

    Args:
        what: The kind of request, in the plural.
        most: How many may wait.
    """

    def __init__(self, what: str, most: int) -> None:
        self.what, self.most, self.waiting = what, most, 0
        self.thread = ThreadPoolExecutor(1, f"rankwise {what}")

    @property
    def is_full(self) -> bool:
        return self.waiting >= self.most

    async def run(self, work: Callable[[], bytes]) -> bytes:
        """Return the result of `work` once its turn has come."""
        if self.is_full:
            raise _unavailable(f"Too many {self.what} are waiting. Try again shortly.")
        self.waiting += 1
        try:
            return await asyncio.wrap_future(self.thread.submit(work))
        finally:
            self.waiting -= 1


class Site:
    """What the routes of one application share."""

    def __init__(self, slot: Slot) -> None:
        store, log = slot.service.store, slot.service.options.log
        self.slot, self.metrics = slot, Metrics(slot)
        self.keeper = None if store is None else Keeper(store, slot, self.metrics)
        self.recorder = Recorder(self.metrics, log, self.keeper)
        self.backlog = Backlog("large requests", MAX_WAITING)
        self.writes = Backlog("writes", MAX_WAITING_WRITES)

    async def refreshed(self, service: Service, asked: Body) -> tuple[Body, list[str]]:
        """Catch up with the store. Return the request with its session's person, and warnings."""
        if self.keeper is None:
            return asked, []
        session = asked.session if isinstance(asked, Visiting) else None
        try:
            owner = await self.keeper.refresh(service, None if session is None else str(session))
        except StoreError as error:
            return asked, [f"The latest events may be missing. {error}"]
        return asked.as_person(owner) if owner and isinstance(asked, Visiting) else asked, []


class Endpoint(APIRoute):
    """A route whose function takes the `service` and what was `asked`.

    It returns an `Answer`, or any other value that JSON can hold.
    """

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
            raise _unavailable(str(error)) from None
        except RankwiseError as error:
            detail = str(error)[:_LONGEST_DETAIL].encode(errors="replace").decode()
            raise HTTPException(422, detail) from None
        return Response(body, 200, {"rankwise-model": service.release.name}, "application/json")

    async def _answer(
        self, scope: Scope, site: Site, service: Service, parse: Callable[[], Body], size: int
    ) -> bytes:
        if size <= _SMALL_BYTES:
            asked, remarks = await site.refreshed(service, parse())
            if asked.is_small() and service.is_quick:  # a trip to a thread would take as long
                return self._work(site, service, asked, remarks)
            return await site.backlog.run(lambda: self._work(site, service, asked, remarks))
        loop = asyncio.get_running_loop()

        def parse_and_work() -> bytes:
            refreshing = asyncio.run_coroutine_threadsafe(site.refreshed(service, parse()), loop)
            return self._work(site, service, *refreshing.result())

        return await site.backlog.run(parse_and_work)

    def _work(self, site: Site, service: Service, asked: Any, remarks: list[str]) -> bytes:
        with muted(), collected_warnings() as warnings:
            if isinstance(asked, Controls) and (service.experiment or asked.arm is not None):
                answer = answer_in_arms(service, self.endpoint, asked)
            else:
                answer = self.endpoint(service, asked)
        if not isinstance(answer, Answer):
            return with_long_ids_quoted(to_json(answer))
        if asked.log:
            site.recorder.record(answer, asked, service.release.name, self.path)
        return with_long_ids_quoted(answer.body(service.release.name, warnings + remarks))


class WritingEndpoint(Endpoint):
    """A route that takes its turn with the other writes, so that no list waits for the disk."""

    async def _answer(
        self, scope: Scope, site: Site, service: Service, parse: Callable[[], Body], size: int
    ) -> bytes:
        if service.options.token is None:  # which no other site's page has
            refuse_other_origin(scope)

        def write() -> bytes:
            asked = parse()
            assert isinstance(asked, Writing) and site.keeper is not None
            site.keeper.flush(asked.sessions())
            with answering() as warnings:
                return to_json(self.endpoint(service, asked) | {"warnings": warnings})

        if self.path == "/forget":  # it may take minutes, for most of which events can be stored
            return await asyncio.to_thread(write)
        try:
            return await asyncio.wait_for(site.writes.run(write), WRITE_SECONDS)
        except TimeoutError:
            detail = "The store did not answer in time, and may yet take this. Send it again."
            raise _unavailable(detail) from None


def new_router(*, writes: bool = False) -> APIRouter:
    """Return a router whose routes are `Endpoint`s."""
    problems: dict[int | str, Any] = {code: {"model": Problem} for code in (413, 422, 503)}
    if writes:
        return APIRouter(route_class=WritingEndpoint, responses=problems, tags=["writes"])
    return APIRouter(route_class=Endpoint, responses=problems)


def with_shortcuts(app: FastAPI) -> ASGIApp:
    """Return the application as a worker runs it, where an `Endpoint` skips FastAPI's own layers.

    `./run bench serving` measures what those would add.
    """
    site, endpoints = app.state.site, [each for each in app.routes if isinstance(each, Endpoint)]
    routes = {(method, each.path): each for each in endpoints for method in each.methods or ()}

    async def shortcut(scope: Scope, receive: Receive, send: Send) -> None:
        route = routes.get((scope.get("method", ""), scope.get("path", "")))
        if route is None:
            return await app(scope, receive, send)
        try:
            response = await route.respond(site, scope, receive)
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        return await response(scope, receive, send)

    guarded: ASGIApp = shortcut
    while app.user_middleware:  # which moves outside, innermost first, to guard every request
        layer = app.user_middleware.pop()
        guarded = layer.cls(guarded, *layer.args, **layer.kwargs)
    return guarded
