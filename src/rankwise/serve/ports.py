"""The port that the server listens on, and who may reach it."""

import ipaddress
import socket
import sys

from rankwise.core.errors import SettingError, warn


def bound_socket(host: str, port: int) -> socket.socket:
    """Take the port without listening, so that a clash shows before the model is loaded."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        bound = socket.socket(family, kind, protocol)
        if sys.platform != "win32":  # there it would let two servers take one port
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise SettingError(
            f"Cannot listen on {host} port {port}: {error}. Choose another --port or --host."
        ) from error
    return bound


def allowed_hosts(bound: socket.socket, token: str | None, has_store: bool) -> list[str] | None:
    """Return the names to answer for, or None for any. Warn of a port that is open to all."""
    if token is not None:
        return None
    if ipaddress.ip_address(bound.getsockname()[0]).is_loopback:
        # Otherwise a web page could read the lists, by pointing its own name at this machine.
        return ["localhost", _host(bound)]
    if has_store:
        raise SettingError(
            "Anyone who can reach this port could write to the store. Set RANKWISE_TOKEN."
        )
    warn("Anyone who can reach this port can read every user's list. Set RANKWISE_TOKEN.")
    return None


def url_of(bound: socket.socket) -> str:
    """Return the address of the server's page."""
    return f"http://{_host(bound)}:{bound.getsockname()[1]}/"


def _host(bound: socket.socket) -> str:
    host = bound.getsockname()[0]
    return f"[{host}]" if ":" in host else str(host)
