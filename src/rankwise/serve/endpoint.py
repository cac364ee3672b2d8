"""Answering one route: read, parse, work, record, send.

FastAPI describes the routes, but its own handling of a request costs about as much as making the
list. So each route is a plain ASGI application.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rankwise.core.errors import RankwiseError
from rankwise.core.types import PathLike
from rankwise.serve.answers import Answer, answering
from rankwise.serve.guards import path_of, read_json_body
from rankwise.serve.limits import MAX_WAITING
from rankwise.serve.log import append_lists
from rankwise.serve.metrics import Metrics
from rankwise.serve.parsing import parse_body, parse_query
from rankwise.serve.routes import Route
from rankwise.serve.schemas import Body, Listing
from rankwise.serve.service import Service, Slot

# A request this small parses in well under a millisecond.
_SMALL_BYTES = 4096
_LONGEST_DETAIL = 2000


class Backlog:
    """Runs large requests one at a time, off the event loop.

    More threads would finish no sooner under the GIL, and would each hold it up and take memory.
    """

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "rankwise-large")
        self.waiting = 0

    @property
    def is_full(self) -> bool:
        """Whether another large request would be turned away."""
        return self.waiting >= MAX_WAITING

    async def run(self, work: Callable[[], bytes]) -> bytes:
        """Return the result of `work` once its turn has come."""
        if self.is_full:
            detail = "Too many large requests are waiting. Try again shortly."
            raise HTTPException(503, detail, {"Retry-After": "1"})
        self.waiting += 1
        try:
            return await asyncio.wrap_future(self.thread.submit(work))
        finally:
            self.waiting -= 1


class Recorder:
    """Counts served lists, and logs them if there is a log. A log that fails fails no request."""

    def __init__(self, metrics: Metrics, log: PathLike | None) -> None:
        self.metrics, self.log = metrics, log
        self.failing = False

    def record(self, answer: Answer, model: str, route: str) -> None:
        """Note an answer that the named model gave on this route."""
        self.metrics.count_lists(answer)
        if self.log is None:
            return
        try:
            append_lists(self.log, answer, model, route)
        except OSError as error:
            self.metrics.log_failures.inc()
            if not self.failing:
                logging.getLogger("rankwise").warning("Cannot write %s: %s", self.log, error)
            self.failing = True
        else:
            self.failing = False


class Endpoint:
    """The ASGI application for one route."""

    def __init__(self, route: Route, slot: Slot, backlog: Backlog, recorder: Recorder) -> None:
        self.route, self.slot, self.backlog, self.recorder = route, slot, backlog, recorder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._respond(scope, receive, send)
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await refusal(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.route.method == "POST":
            text = await read_json_body(scope, receive, self.slot.service.limits.body)
        else:
            text = scope["query_string"]
        service = self.slot.service  # read once, so that a swap cannot mix two models
        try:
            body = await self._answer(service, text)
        except RankwiseError as error:
            detail = str(error)[:_LONGEST_DETAIL].encode(errors="replace").decode()
            raise HTTPException(422, detail) from None
        headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
            (b"rankwise-model", service.release.name.encode()),
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, service: Service, text: bytes) -> bytes:
        if len(text) > _SMALL_BYTES:
            return await self.backlog.run(lambda: self._work(service, self._parse(service, text)))
        asked = self._parse(service, text)
        if service.is_quick and asked.is_small():
            return self._work(service, asked)  # a trip to a thread would take as long
        return await self.backlog.run(lambda: self._work(service, asked))

    def _parse(self, service: Service, text: bytes) -> Body:
        if self.route.method == "POST":
            return parse_body(self.route.request, text, service.limits)
        return parse_query(self.route.request, text)

    def _work(self, service: Service, asked: Body) -> bytes:
        with answering() as warnings:
            answer = self.route.answer(service, asked)
        if isinstance(asked, Listing) and asked.log:
            self.recorder.record(answer, service.release.name, self.route.path)
        return answer.encoded(service.release.name, warnings)


class Dispatch:
    """Middleware that hands a request to its endpoint, or else to the application inside."""

    def __init__(self, app: ASGIApp, endpoints: Sequence[Endpoint]) -> None:
        self.app = app
        self.endpoints = {(each.route.method, each.route.path): each for each in endpoints}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope["type"] == "http" and self.endpoints.get((scope["method"], path_of(scope)))
        await (found or self.app)(scope, receive, send)
