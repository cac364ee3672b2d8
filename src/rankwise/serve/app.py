"""The ASGI application: the model's routes, the operators' routes and the pages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.routing import APIRoute

from rankwise.core.version import __version__
from rankwise.data.catalogue.items import Items
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.serve import documents, lists, responses, search
from rankwise.serve.answers import Fields, answering
from rankwise.serve.endpoint import Site
from rankwise.serve.guards import RequireHost, RequireToken
from rankwise.serve.live import routes as live
from rankwise.serve.metrics import CONTENT_TYPE, CountRequests
from rankwise.serve.options import Options
from rankwise.serve.releases import Release
from rankwise.serve.service import Service, Slot
from rankwise.serve.users import routes as users
from rankwise.serve.users.service import UserService
from rankwise.store.store import Store

# By what a model serves: its service, its routes, and those that it has only beside a store.
_KINDS: dict[str, tuple[type[Service], APIRouter, list[APIRouter]]] = {
    "users": (UserService, users.router, [users.writes]),
    "documents": (documents.DocumentService, documents.router, []),
    "queries": (search.TextService, search.router, [search.writes]),
    "runs": (lists.RunService, lists.forecasting, []),
}
_PAGES = {"/": "index.html", "/docs": "docs.html"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def service_for(
    model: Model,
    items: Items | None,
    release: Release,
    options: Options,
    store: Store | None = None,
) -> Service:
    """Return the `Service` of this model's kind."""
    with answering():
        lists.warm_up_rerankers()
    return _KINDS[pipeline_of(model).stage.serves][0](model, items, release, options, store)


def build_app(slot: Slot) -> FastAPI:
    """Return the application for a slot, which may be given another model of the same kind."""
    site, options = Site(slot), slot.service.options

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        if site.keeper is not None:
            await asyncio.to_thread(site.keeper.tend, reads=False)  # the last lists

    app = FastAPI(
        title="rankwise", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.state.site = site
    _, own, writes = _KINDS[slot.service.serves]
    stored = [] if site.keeper is None else [live.writes, *writes, live.router]
    routers = [own, lists.diversifying, *stored]
    # First, and not through `include_router`, since routes are tried in turn for each request.
    app.router.routes[:0] = [route for router in routers for route in router.routes]
    _add_status(app, site)
    open_paths = {*_add_pages(app), "/health", "/ready", "/openapi.json"}
    if options.token is not None:
        app.add_middleware(RequireToken, options.token, open_paths)
        _describe_token(app, open_paths)
    paths = {route.path for route in app.routes if isinstance(route, APIRoute)}
    app.add_middleware(CountRequests, site.metrics, paths)
    if options.hosts is not None:
        app.add_middleware(RequireHost, options.hosts)
    return app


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


def _add_status(app: FastAPI, site: Site) -> None:
    slot = site.slot

    @app.get("/model")
    async def about_the_model() -> responses.About:
        """The model's name, settings, data and measured skill."""
        service = slot.service
        card, trial = service.card, service.options.trial
        shown: Any = None if card is None else asdict(card) | {"rows": card.to_frame().to_dicts()}
        written_at = datetime.fromtimestamp(service.release.written_at, UTC)
        return responses.About(
            model=service.release.name,
            written_at=written_at.isoformat(timespec="seconds"),
            reload_error=slot.reloads.error,
            serves=service.serves,
            summary=service.summary,
            diversity=service.slider if isinstance(service, UserService) else None,
            events=list(service.reading.event_weights or []),
            experiment=None if trial is None else asdict(trial),
            card=shown,
            has_store=service.store is not None,
            stands_for=service.summary.get("a forecast stands for"),
        )

    @app.get("/examples", include_in_schema=False)
    def examples() -> dict[str, Fields | str]:
        """For /docs. They name users and items, so they stay out of the open /openapi.json."""
        return {"/diversify": lists.DIVERSIFY_EXAMPLE, **slot.service.examples()}

    @app.get("/metrics", response_class=Response)
    def read_metrics() -> Response:
        """Counts and times, in Prometheus's text format."""
        return Response(site.metrics.text(), media_type=CONTENT_TYPE)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Liveness: answers for as long as the server runs, and needs no token."""
        return {"status": "ready", "version": __version__}

    @app.get("/ready", responses={503: {"model": responses.Problem}})
    async def ready() -> dict[str, str]:
        """Readiness: fails while the server is stopping or overloaded, and needs no token."""
        if slot.draining:
            raise HTTPException(503, "The server is stopping.")
        if site.backlog.is_full:
            raise HTTPException(503, "Too many large requests are waiting.")
        return {"status": "ready"}


def _add_pages(app: FastAPI) -> list[str]:
    """Serve the files of the pages from memory, and return their paths."""

    async def page(content: bytes, name: str, request: Request) -> Response:
        return Response(content, 200, _PAGE_HEADERS, _MEDIA_TYPES[PurePath(name).suffix])

    folder = files("rankwise.serve").joinpath("page")
    names = [file.name for file in folder.iterdir() if file.name.endswith((".css", ".js"))]
    pages = _PAGES | {f"/{name}": name for name in names}
    for path, name in pages.items():
        content = folder.joinpath(name).read_bytes()
        app.add_route(path, partial(page, content, name), name="page", include_in_schema=False)
    return list(pages)
