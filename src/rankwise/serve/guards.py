"""What a request must pass before it is answered: its host, the token and the size of its body."""

import asyncio
import re
import secrets
from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rankwise.core.errors import SettingError
from rankwise.serve.limits import BODY_SECONDS


def checked_token(token: str | None) -> str | None:
    """Return the token without spaces around it, or refuse one that a header cannot carry.

    >>> checked_token(" secret ")
    'secret'
    """
    if token is not None and not (token.isascii() and token.isprintable() and token.strip()):
        raise SettingError("A token must be printable ASCII, and not blank.")
    return token and token.strip()


class RequireToken:
    """Middleware that asks for the bearer token on every path but the open ones."""

    def __init__(self, app: ASGIApp, token: str, open_paths: Collection[str]) -> None:
        self.app, self.token, self.open_paths = app, token.encode(), open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or path_of(scope) in self.open_paths or self._admits(scope):
            return await self.app(scope, receive, send)
        detail = {"detail": "Send this server's token as Authorization: Bearer TOKEN."}
        return await JSONResponse(detail, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        scheme, _, given = header(scope, b"authorization").partition(b" ")
        return secrets.compare_digest(given.strip(), self.token) and scheme.lower() == b"bearer"


class RequireHost:
    """Middleware that answers only for some names. Starlette's own takes many times as long."""

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        names = "|".join(map(re.escape, hosts))
        self.app, self.pattern = app, re.compile(rf"(?:{names})(?::\d+)?".encode(), re.IGNORECASE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or self.pattern.fullmatch(header(scope, b"host")):
            return await self.app(scope, receive, send)
        detail = {"detail": "With no token, this server answers only for localhost or its address."}
        return await JSONResponse(detail, 400)(scope, receive, send)


def refuse_other_origin(scope: Scope) -> None:
    """Refuse a request that a browser sends for a page of another site."""
    origin = header(scope, b"origin")
    if origin and origin.partition(b"://")[2].lower() != header(scope, b"host").lower():
        raise HTTPException(403, "A page from another origin cannot write to this server.")


def path_of(scope: Scope) -> str:
    """Return a request's path within the application, wherever that is mounted.

    >>> path_of({"path": "/shop/health", "root_path": "/shop"})
    '/health'
    """
    path, root = str(scope["path"]), scope.get("root_path")
    return path.removeprefix(root) if root and path.startswith(f"{root}/") else path


def header(scope: Scope, name: bytes) -> bytes:
    """Return the value of the header with this lower-case name, which is empty if it is absent."""
    for key, value in scope["headers"]:
        if key == name:
            return bytes(value)
    return b""


async def read_json_body(scope: Scope, receive: Receive, most: int) -> bytes:
    """Return a body of at most `most` bytes, or raise `HTTPException` with the cause."""
    if int(header(scope, b"content-length") or 0) > most:
        raise _too_large(most)
    # A page on another site can post text or a form unasked, but not JSON.
    kind = header(scope, b"content-type")
    if kind and not kind.partition(b";")[0].strip().lower().endswith(b"json"):
        raise HTTPException(422, "Send the body with the header Content-Type: application/json.")
    parts, size = [], 0
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while True:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(400, "The client left before it had sent its body.")
                parts.append(message.get("body", b""))
                size += len(parts[-1])
                if size > most:
                    raise _too_large(most)
                if not message.get("more_body"):
                    return b"".join(parts)
    except TimeoutError:
        detail = f"The body did not arrive within {BODY_SECONDS} seconds."
        raise HTTPException(408, detail, {"Connection": "close"}) from None


def _too_large(most: int) -> HTTPException:
    return HTTPException(413, f"The body is past this server's limit of {most:,} bytes.")
