"""One serving process. Its main thread obeys the supervisor, while another thread serves HTTP."""

import gc
import os
import signal
import socket
import sys
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from rankwise.core.errors import RankwiseError, collected_warnings
from rankwise.serve.limits import STOP_SECONDS, Limits
from rankwise.serve.releases import Release, Reloads

if TYPE_CHECKING:
    import uvicorn

    from rankwise.data.catalogue.items import Items
    from rankwise.serve.service import Service, Slot

# How soon a thread at work must hand the GIL to the event loop. `/health` needs it several times,
# and Python's own 5 ms would add up.
_SWITCH_SECONDS = 0.001


@dataclass(frozen=True)
class Options:
    """How to serve, whatever the model.

    Attributes:
        limits: The operator's limits.
        token: The bearer token to require, if any.
        log: The file to add served lists to, if any.
        hosts: The only names in a Host header to answer for. None allows any.
    """

    limits: Limits
    token: str | None = None
    log: Path | None = None
    hosts: list[str] | None = None


@dataclass(frozen=True)
class Load:
    """An order to load and warm a model beside the one in use. The reply is a `Loaded`."""

    path: Path
    release: Release
    items: "Items | None"


@dataclass(frozen=True)
class Loaded:
    """How a `Load` went."""

    error: str | None
    warnings: list[str]


@dataclass(frozen=True)
class Settle:
    """An order to serve the model just loaded, or else to drop it."""

    swap: bool
    reloads: Reloads


@dataclass(frozen=True)
class Drain:
    """An order to fail `/ready`, and to go on answering."""


def work(orders: Connection, listener: socket.socket, options: Options, metrics: Path) -> None:
    """Serve until the supervisor closes the connection, or dies.

    Args:
        orders: Where orders come from, and replies go.
        listener: The socket that all workers accept on.
        options: How to serve.
        metrics: The folder in which all workers keep their counts.
    """
    # A terminal or a service manager signals the whole group. Only the supervisor is to act.
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, signal.SIG_IGN)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics)  # read when the client is imported
    for pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[pool] = "1"  # likewise. A worker has one core.
    sys.setswitchinterval(_SWITCH_SECONDS)
    worker = _Worker(listener, options)
    try:
        while True:
            match orders.recv():
                case Load() as order:
                    orders.send(worker.load(order))
                case Settle() as order:
                    worker.settle(order)
                    orders.send(None)
                case Drain():
                    worker.drain()
    except (EOFError, ConnectionError):
        worker.stop()
    os._exit(0)  # a thread that is still at work on a large request cannot be stopped


class _Worker:
    def __init__(self, listener: socket.socket, options: Options) -> None:
        self.listener, self.options = listener, options
        self.loaded: Service | None = None
        self.slot: Slot | None = None
        self.server: uvicorn.Server | None = None

    def load(self, order: Load) -> Loaded:
        from rankwise.formats.loading import load
        from rankwise.serve.service import Service

        with collected_warnings() as warnings:
            try:
                # One request is too small to share among threads, and requests run side by side.
                model = load(order.path, threads=1, mapped=True)
                service = Service(model, order.items, order.release, self.options.limits)
                if self.slot is not None:
                    self.slot.require_same_routes(service)
            except RankwiseError as error:
                return Loaded(str(error), warnings)
            except Exception as error:  # whatever a new file does, the old model is to serve on
                return Loaded(f"{order.path} cannot be served: {error!r}", warnings)
        self.loaded = service
        return Loaded(None, warnings)

    def settle(self, order: Settle) -> None:
        service, self.loaded = self.loaded, None
        if order.swap and service is not None:
            self.slot = self.slot or self._start(service)
            self.slot.service = service
        if self.slot is not None:
            self.slot.reloads = order.reloads
        del service
        gc.collect()  # loading leaves cycles, which would keep a dropped model's file mapped

    def drain(self) -> None:
        if self.slot is not None:
            self.slot.draining = True

    def stop(self) -> None:
        if self.server is not None:
            self.server.should_exit = True
            self.thread.join(STOP_SECONDS)

    def _start(self, service: "Service") -> "Slot":
        import uvicorn

        from rankwise.serve.app import build_direct_app
        from rankwise.serve.service import Slot

        slot = Slot(service)
        app = build_direct_app(slot, self.options.token, self.options.log, self.options.hosts)
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, proxy_headers=False, ws="none"
        )
        config.load()
        self.server = uvicorn.Server(config)
        # Otherwise each full collection walks all that the imports made, and stops every request.
        gc.collect()
        gc.freeze()
        self.thread = threading.Thread(target=self._serve, args=[self.server], daemon=True)
        self.thread.start()
        return slot

    def _serve(self, server: "uvicorn.Server") -> None:
        from rankwise.core.threads import serial_blas

        try:
            with serial_blas():  # once for all, which spares each request the setting of it
                server.run([self.listener])
        finally:
            if not server.should_exit:
                os._exit(1)  # so that the supervisor starts another worker
