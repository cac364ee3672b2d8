"""Uvicorn's fast HTTP/1.1, with two gaps closed that no application can see."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from rankwise.serve.limits import HEADER_SECONDS

_INVALID = "Invalid HTTP request received."


class Http(HttpToolsProtocol):
    """Declines an offer of another protocol, and drops a client whose headers never end."""

    header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_expecting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            data = self._parse(data)
        if self.cycle is None or self.cycle.response_complete:
            self._expect_headers()

    def on_headers_complete(self) -> None:
        self._stop_expecting()
        super().on_headers_complete()

    def _should_upgrade(self) -> bool:
        """Have uvicorn pass over each request that makes an offer, as `_parse` reads it again."""
        return True

    def _parse(self, data: bytes) -> bytes:
        """Parse what has arrived, and return what must be parsed again.

        Java's client offers `Upgrade: h2c`. The parser then takes the body for HTTP/2.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response(_INVALID)
        except httptools.HttpParserUpgrade as offer:
            if self.parser.get_method() != b"CONNECT":
                return self._without_offer() + data[int(offer.args[0]) :]
            self.send_400_response(_INVALID)
        return b""

    def _without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        return b"\r\n".join([*lines, b"", b""])

    def _expect_headers(self) -> None:
        if self.header_timer is None:
            # A load balancer may open a connection long before it has a request for it.
            seconds = max(HEADER_SECONDS, self.timeout_keep_alive)
            self.header_timer = self.loop.call_later(seconds, self.transport.close)

    def _stop_expecting(self) -> None:
        if self.header_timer is not None:
            self.header_timer.cancel()
            self.header_timer = None
