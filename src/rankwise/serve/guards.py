"""What a request must pass before its body is read."""

import secrets
from collections.abc import Collection

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Guard:
    """Checks the bearer token on all but the `open_paths`, and limits the size of a body."""

    def __init__(
        self, app: ASGIApp, token: str | None, max_body: int, open_paths: Collection[str]
    ) -> None:
        self.app, self.max_body, self.open_paths = app, max_body, open_paths
        self.token = None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        too_large = f"The body is past this server's limit of {self.max_body:,} bytes."

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.max_body:
                raise HTTPException(413, too_large)
            return message

        answer: ASGIApp = self.app
        if not self._admits(scope, headers):
            detail = {"detail": "Send this server's token as Authorization: Bearer TOKEN."}
            answer = JSONResponse(detail, 401, {"WWW-Authenticate": "Bearer"})
        elif int(headers.get("content-length", 0)) > self.max_body:
            answer = JSONResponse({"detail": too_large}, 413)
        return await answer(scope, counted, send)

    def _admits(self, scope: Scope, headers: Headers) -> bool:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if self.token is None or path in self.open_paths:
            return True
        scheme, _, given = headers.get("authorization", "").partition(" ")
        same = secrets.compare_digest(given.strip().encode("latin-1"), self.token)
        return same and scheme.lower() == "bearer"
