"""Listening on a port."""

import ipaddress
import socket

import uvicorn
from fastapi import FastAPI
from starlette.middleware.trustedhost import TrustedHostMiddleware

from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import note


def bound_socket(host: str, port: int) -> socket.socket:
    """Take the port without listening, so that a clash shows before the model is loaded."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise SettingError(
            f"Cannot listen on {host} port {port}: {error}. Choose another --port or --host."
        ) from error
    return bound


def run(app: FastAPI, bound: socket.socket, *, has_token: bool) -> None:
    host, port = bound.getsockname()[:2]
    name = f"[{host}]" if ":" in host else host
    if not has_token and ipaddress.ip_address(host).is_loopback:
        # Otherwise a web page could read the lists, by pointing its own name at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", name])
    elif not has_token:
        warn("Anyone who can reach this port can read every user's list. Set RANKWISE_TOKEN.")
    bound.listen()
    note(f"Ready at http://{name}:{port}/")
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([bound])
