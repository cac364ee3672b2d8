"""Listening on a port until a signal says to stop."""

import ipaddress
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType

from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import note
from rankwise.serve.limits import STOP_SECONDS
from rankwise.serve.releases import Watcher
from rankwise.serve.supervisor import Supervisor

_LOOK_SECONDS = 0.2  # between looks at the files, the workers and SIGHUP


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


def allowed_hosts(bound: socket.socket, token: str | None) -> list[str] | None:
    """Return the names to answer for, or None for any. Warn of a port that is open to all."""
    if token is not None:
        return None
    if ipaddress.ip_address(bound.getsockname()[0]).is_loopback:
        # Otherwise a web page could read the lists, by pointing its own name at this machine.
        return ["localhost", _host(bound)]
    warn("Anyone who can reach this port can read every user's list. Set RANKWISE_TOKEN.")
    return None


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a temporary folder that lasts as long as the server does."""
    with tempfile.TemporaryDirectory(prefix="rankwise-serve-", ignore_cleanup_errors=True) as name:
        if sys.platform == "linux":
            import fcntl

            # systemd-tmpfiles removes old files, but leaves a locked folder alone.
            fcntl.flock(os.open(name, os.O_RDONLY), fcntl.LOCK_SH)
        yield Path(name)


def run(supervisor: Supervisor, workers: int, watcher: Watcher, drain: float) -> None:
    """Serve until SIGTERM or Ctrl-C, and reload on SIGHUP.

    Args:
        supervisor: Not yet started.
        workers: How many processes answer requests.
        watcher: Says when to reload unasked.
        drain: The seconds between SIGTERM and closing the port, during which `/ready` fails.
    """
    hangups: list[int] = []
    with ExitStack() as finish:
        if sys.platform != "win32":
            _handle(finish, signal.SIGHUP, lambda number, _: hangups.append(number))
        _handle(finish, signal.SIGTERM, _terminate)
        finish.callback(supervisor.stop)
        try:
            _serve(supervisor, workers, watcher, hangups)
        except _Terminated:
            supervisor.drain()
            note(f"Stopping within {drain + STOP_SECONDS:g} seconds.")
            time.sleep(drain)


def _handle(
    finish: ExitStack, number: int, handler: Callable[[int, FrameType | None], None]
) -> None:
    finish.callback(signal.signal, number, signal.signal(number, handler))


def _serve(supervisor: Supervisor, workers: int, watcher: Watcher, hangups: list[int]) -> None:
    note("Loading the model. The first time on a machine, its kernels are compiled too.")
    supervisor.start(workers)
    listener = supervisor.listener
    note(f"Ready at http://{_host(listener)}:{listener.getsockname()[1]}/")
    while True:
        time.sleep(_LOOK_SECONDS)
        supervisor.replace_dead()
        if hangups or watcher.has_news():
            hangups.clear()
            watcher.catch_up()
            supervisor.reload()


class _Terminated(BaseException):
    """Raised by SIGTERM, so that it also ends a long wait for a model to load."""


def _terminate(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)
    raise _Terminated


def _host(bound: socket.socket) -> str:
    host = bound.getsockname()[0]
    return f"[{host}]" if ":" in host else str(host)
