"""The ASGI application: the model's routes, the operators' routes and the pages."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from rankwise.core.types import PathLike
from rankwise.core.version import __version__
from rankwise.serve import schemas
from rankwise.serve.endpoint import Backlog, Dispatch, Endpoint, Recorder
from rankwise.serve.guards import RequireToken
from rankwise.serve.metrics import CONTENT_TYPE, CountRequests, Metrics
from rankwise.serve.routes import ROUTES, Route
from rankwise.serve.service import Slot

_PAGES = {"/": "index.html", "/docs": "docs.html"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PROBES = {"/health", "/ready"}


def build_app(slot: Slot, token: str | None, log: PathLike | None) -> FastAPI:
    """Return the application for whichever service is in the slot, to mount or to add to.

    Args:
        slot: Holds the model, and may be given another of the same kind at any time.
        token: What every route but the probes and the pages requires, if anything.
        log: The file to add served lists to, if any.
    """
    app, layers = _parts(slot, token, log)
    for layer in layers:
        app.add_middleware(layer)
    return app


def build_direct_app(
    slot: Slot, token: str | None, log: PathLike | None, hosts: list[str] | None
) -> ASGIApp:
    """Return the same application with its layers outside FastAPI's, which lists then skip.

    Args:
        slot, token, log: As for `build_app`.
        hosts: The only names in a Host header to answer for. None allows any.
    """
    app: ASGIApp
    app, layers = _parts(slot, token, log)
    for layer in layers:
        app = layer(app)
    return app if hosts is None else TrustedHostMiddleware(app, allowed_hosts=hosts)


def _parts(slot: Slot, token: str | None, log: PathLike | None) -> tuple[FastAPI, list[Any]]:
    """Return what FastAPI answers, and the middleware to put around it, innermost first."""
    app = FastAPI(title="rankwise", version=__version__, docs_url=None, redoc_url=None)
    metrics, backlog, routes = Metrics(slot), Backlog(), ROUTES[slot.service.serves]
    # `RequireToken` checks the token. This only tells OpenAPI about it.
    security = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.router.routes += [_description(route, security) for route in routes]
    _add_status(app, slot, metrics, security)
    _add_probes(app, slot, backlog)
    open_paths = {*_add_pages(app), *_PROBES, "/openapi.json"}
    paths = {route.path for route in app.routes if isinstance(route, APIRoute)}

    recorder = Recorder(metrics, log)
    endpoints = [Endpoint(route, slot, backlog, recorder) for route in routes]
    layers: list[Any] = [partial(Dispatch, endpoints=endpoints)]
    if token is not None:
        layers.append(partial(RequireToken, token=token, open_paths=open_paths))
    return app, [*layers, partial(CountRequests, metrics=metrics, paths=paths)]


def _description(route: Route, security: list[Any]) -> APIRoute:
    """Return a route for OpenAPI alone. No request reaches it, since `Dispatch` comes first."""

    def described(asked: Any) -> None:
        raise NotImplementedError

    in_body = route.method == "POST"
    described.__annotations__["asked"] = (
        route.request if in_body else Annotated[route.request, Query()]
    )
    return APIRoute(
        route.path,
        described,
        methods=[route.method],
        name=route.answer.__name__,
        description=route.answer.__doc__,
        response_model=route.response,
        responses={code: {"model": schemas.Problem} for code in (413, 422, 503)},
        dependencies=security,
    )


def _add_status(app: FastAPI, slot: Slot, metrics: Metrics, security: list[Any]) -> None:
    @app.get("/model", dependencies=security)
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
            stands_for=service.forecaster.stands_for_ if service.forecaster else None,
        )

    @app.get("/metrics", dependencies=security, response_class=Response)
    def read_metrics() -> Response:
        """Counts and times, in Prometheus's text format."""
        return Response(metrics.text(), media_type=CONTENT_TYPE)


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
