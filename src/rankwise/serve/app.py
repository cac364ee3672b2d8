"""The ASGI application: the model's routes, the operators' routes and the pages."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp

from rankwise.core.version import __version__
from rankwise.model.card import ReportCard
from rankwise.serve import routes, schemas
from rankwise.serve.answers import Fields
from rankwise.serve.endpoint import Backlog, Shortcut, Site
from rankwise.serve.examples import examples_for
from rankwise.serve.guards import RequireHost, RequireToken
from rankwise.serve.limits import MAX_WAITING, MAX_WAITING_WRITES
from rankwise.serve.live import activity
from rankwise.serve.live import routes as live_routes
from rankwise.serve.live.keeper import Keeper
from rankwise.serve.metrics import CONTENT_TYPE, CountRequests, Metrics
from rankwise.serve.options import Options
from rankwise.serve.recorder import Recorder
from rankwise.serve.service import Slot

_PAGES = {"/": "index.html", "/docs": "docs.html"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PROBES = {"/health", "/ready"}


def build_app(slot: Slot, options: Options) -> FastAPI:
    """Return the application for whichever service is in the slot, to mount or to add to.

    Args:
        slot: Holds the model, and may be given another of the same kind at any time.
        options: How to serve it.
    """
    app, layers = _parts(slot, options)
    for layer in layers:
        app.add_middleware(layer)
    return app


def build_direct_app(slot: Slot, options: Options) -> ASGIApp:
    """Return the same application for a worker, where lists skip FastAPI's own layers."""
    inner, layers = _parts(slot, options)
    app: ASGIApp = Shortcut(inner)
    for layer in layers:
        app = layer(app)
    return app


def _parts(slot: Slot, options: Options) -> tuple[FastAPI, list[Any]]:
    """Return the routes, and the middleware to put around them, innermost first."""
    store, metrics = slot.service.store, Metrics(slot)
    keeper = None if store is None else Keeper(store, slot, metrics)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        if keeper is not None:
            await asyncio.to_thread(keeper.tend, reads=False)  # the last lists

    app = FastAPI(
        title="rankwise", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    backlog, writes = Backlog("large requests", MAX_WAITING), Backlog("writes", MAX_WAITING_WRITES)
    recorder = Recorder(metrics, options.log, keeper)
    app.state.site = Site(slot, backlog, writes, recorder, keeper, options.token is not None)
    # First, and not through `include_router`, since routes are tried in turn for each request.
    serves = slot.service.serves
    routers = routes.ROUTERS[serves]
    if store is not None:
        routers = [*routers, *live_routes.ROUTERS[serves], activity.router]
    app.router.routes[:0] = [route for router in routers for route in router.routes]
    _add_status(app, slot, metrics)
    _add_probes(app, slot, backlog)
    open_paths = {*_add_pages(app), *_PROBES, "/openapi.json"}
    paths = {route.path for route in app.routes if isinstance(route, APIRoute)}

    layers: list[Any] = []
    if options.token is not None:
        layers.append(partial(RequireToken, token=options.token, open_paths=open_paths))
        _describe_token(app, open_paths)
    layers.append(partial(CountRequests, metrics=metrics, paths=paths))
    if options.hosts is not None:
        layers.append(partial(RequireHost, hosts=options.hosts))
    return app, layers


def _describe_token(app: FastAPI, open_paths: set[str]) -> None:
    """Have OpenAPI say which routes `RequireToken` guards."""
    plain = app.openapi

    def described() -> dict[str, Any]:
        schema = plain()
        bearer = {"type": "http", "scheme": "bearer"}
        schema["components"]["securitySchemes"] = {"HTTPBearer": bearer}
        for path in schema["paths"].keys() - open_paths:
            for operation in schema["paths"][path].values():
                operation["security"] = [{"HTTPBearer": []}]
        return schema

    app.openapi = described  # type: ignore[method-assign]


def _add_status(app: FastAPI, slot: Slot, metrics: Metrics) -> None:
    @app.get("/model")
    async def about_the_model() -> schemas.About:
        """The model's name, settings, data and measured skill."""
        service = slot.service
        written_at = datetime.fromtimestamp(service.release.written_at, UTC)
        return schemas.About(
            model=service.release.name,
            written_at=written_at.isoformat(timespec="seconds"),
            reload_error=slot.reloads.error,
            serves=service.serves,
            summary=service.summary,
            diversity=service.users.slider if service.serves == "users" else None,
            events=service.users.event_types if service.serves == "users" else [],
            experiment=None if service.arms is None else asdict(service.arms.trial),
            card=_card_of(service.card),
            has_store=service.store is not None,
            stands_for=service.summary.get("a forecast stands for"),
        )

    @app.get("/examples", include_in_schema=False)
    def examples() -> dict[str, Fields | str]:
        """For /docs. They name users and items, so they stay out of the open /openapi.json."""
        return examples_for(slot.service)

    @app.get("/metrics", response_class=Response)
    def read_metrics() -> Response:
        """Counts and times, in Prometheus's text format."""
        return Response(metrics.text(), media_type=CONTENT_TYPE)


def _card_of(card: ReportCard | None) -> schemas.Card | None:
    if card is None:
        return None
    return schemas.Card.model_validate(asdict(card) | {"rows": card.to_frame().to_dicts()})


def _add_probes(app: FastAPI, slot: Slot, backlog: Backlog) -> None:
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Liveness: answers for as long as the server runs, and needs no token."""
        return {"status": "ready", "version": __version__}

    @app.get("/ready", responses={503: {"model": schemas.Problem}})
    async def ready() -> dict[str, str]:
        """Readiness: fails while the server is stopping or overloaded, and needs no token."""
        if slot.draining:
            raise HTTPException(503, "The server is stopping.")
        if backlog.is_full:
            raise HTTPException(503, "Too many large requests are waiting.")
        return {"status": "ready"}


def _add_pages(app: FastAPI) -> list[str]:
    """Serve the files of the pages from memory, and return their paths."""
    folder = files("rankwise.serve").joinpath("page")
    names = [file.name for file in folder.iterdir() if file.name.endswith((".css", ".js"))]
    pages = _PAGES | {f"/{name}": name for name in names}
    for path, name in pages.items():
        content = folder.joinpath(name).read_bytes()
        app.add_route(path, _page(content, PurePath(name).suffix), include_in_schema=False)
    return list(pages)


def _page(content: bytes, suffix: str) -> Callable[[Request], Awaitable[Response]]:
    async def page(request: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[suffix], headers=_PAGE_HEADERS)

    return page
