"""One serving process. Uvicorn serves on its main thread, while another obeys the supervisor."""

import gc
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from rankwise.core.errors import ModelFileError, RankwiseError, collected_warnings
from rankwise.experiments.assignment import CONTROL
from rankwise.serve.options import Options
from rankwise.serve.releases import Release, Reloads

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from rankwise.data.catalogue.items import Items
    from rankwise.model.base import Model
    from rankwise.serve.service import Service, Slot
    from rankwise.store.store import Store

# How soon a thread at work must hand the GIL to the event loop. `/health` needs it several times,
# and Python's own 5 ms would add up.
_SWITCH_SECONDS = 0.001


@dataclass(frozen=True)
class Load:
    """An order to load and warm a model beside the one in use. The reply is a `Loaded`.

    `models` has the file and release of the control, and of each other arm that has its own. With
    `refuses_collapse`, none may have been trained on far less than the one that it replaces.
    """

    models: dict[str, tuple[Path, Release]]
    items: "Items | None"
    refuses_collapse: bool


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


class Workers:
    """The supervisor's pipes to its workers.

    Uvicorn pickles its application's factory for each process that it starts. This stands in for
    the factory, and arrives there as a `Worker` with a pipe of its own.

    Args:
        options: How they are to serve.
        folder: A private folder, in which they keep their counts.
    """

    def __init__(self, options: Options, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.pipes: list[Connection] = []
        self._starting: list[tuple[Connection, Connection]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        ours, theirs = Pipe()
        self._starting.append((ours, theirs))
        return Worker, (theirs, self.options, self.folder)

    def arrivals(self) -> list[Connection]:
        """Return the pipes of the workers started since the last call, and drop the dead ones'."""
        started, self._starting = self._starting, []
        for _, theirs in started:
            theirs.close()
        new = [ours for ours, _ in started]
        # Between orders, only the pipe of a dead worker has something to read.
        self.pipes = [pipe for pipe in self.pipes if not (pipe.closed or wait([pipe], 0))] + new
        return new


class Worker:
    """Makes one process's application, and swaps the model in it.

    Args:
        orders: Where orders come from, and replies go.
        options, folder: As for `Workers`.
    """

    def __init__(self, orders: Connection, options: Options, folder: Path) -> None:
        self.orders, self.options, self.folder = orders, options, folder
        self.loaded: Service | None = None
        self.slot: Slot | None = None
        self.for_life = ExitStack()

    def __call__(self) -> "ASGIApp":
        """Return the application, once the supervisor has handed over a model."""
        if sys.platform != "win32":
            signal.signal(signal.SIGHUP, signal.SIG_IGN)  # it may be sent to the whole group
        # These are read when their libraries are imported. A worker has one core.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(self.folder)
        for pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
            os.environ[pool] = "1"
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            while self.slot is None:
                self._obey()
        except (EOFError, OSError):
            sys.exit(1)
        from rankwise.core.threads import serial_blas
        from rankwise.serve.app import build_app
        from rankwise.serve.endpoint import with_shortcuts

        app = with_shortcuts(build_app(self.slot))
        _drain_on_sigterm(self.slot)
        self.for_life.enter_context(serial_blas())  # which spares each request the setting of it
        # Otherwise each full collection walks all that the imports made, and stops every request.
        gc.freeze()
        threading.Thread(target=self._obey_for_life, daemon=True).start()
        return app

    @cached_property
    def _store(self) -> "Store | None":
        if self.options.store is None:
            return None
        from rankwise.store.store import Store

        return Store(self.options.store)

    def _obey_for_life(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._obey()
        signal.raise_signal(signal.SIGTERM)  # the supervisor is stopping, or has been killed

    def _obey(self) -> None:
        match self.orders.recv():
            case Load() as order:
                self.orders.send(self._load(order))
            case Settle() as order:
                self._settle(order)
                self.orders.send(None)

    def _load(self, order: Load) -> Loaded:
        from rankwise.formats.loading import load
        from rankwise.serve.app import service_for
        from rankwise.serve.arms import with_arms

        old, services = self.slot and self.slot.service, {}
        with collected_warnings() as warnings:
            try:
                for arm, (path, release) in order.models.items():
                    # One request is too small to share among threads, and they run side by side.
                    model = load(path, threads=1, mapped=True)
                    if old and order.refuses_collapse:
                        _refuse_collapse(old.arms.get(arm, old).model, model)
                    services[arm] = service_for(
                        model, order.items, release, self.options, self._store
                    )
                new = with_arms(services.pop(CONTROL), services)
                if old and new.serves != old.serves:
                    raise ModelFileError(
                        f"The new model is for {new.serves}, and this server's routes are for "
                        f"{old.serves}. Start another server for it."
                    )
            except RankwiseError as error:
                return Loaded(str(error), warnings)
            except Exception as error:  # whatever a new file does, the old model is to serve on
                return Loaded(f"{path} cannot be served: {error!r}", warnings)
        self.loaded = new
        return Loaded(None, warnings)

    def _settle(self, order: Settle) -> None:
        from rankwise.serve.service import Slot

        if order.swap and self.loaded is not None:
            self.slot = self.slot or Slot(self.loaded)
            self.slot.service = self.loaded
        if self.slot is not None:
            self.slot.reloads = order.reloads
        self.loaded = None
        gc.collect()  # loading leaves cycles, which would keep a dropped model's file mapped


def _refuse_collapse(old: "Model", new: "Model") -> None:
    from rankwise.recipe.collapse import collapse

    if reason := collapse(old, new):
        raise ModelFileError(f"{reason} If this is meant, send SIGHUP or restart the server.")


def _drain_on_sigterm(slot: "Slot") -> None:
    """Have `/ready` fail from the moment that uvicorn starts to stop."""
    stop: Any = signal.getsignal(signal.SIGTERM)

    def drain(number: int, frame: FrameType | None) -> None:
        slot.draining = True
        stop(number, frame)

    signal.signal(signal.SIGTERM, drain)
