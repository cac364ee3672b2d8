"""One serving process. Uvicorn serves on its main thread, while another obeys the supervisor."""

import gc
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

from starlette.types import ASGIApp

from rankwise.core.errors import ModelFileError, RankwiseError, collected_warnings
from rankwise.core.threads import serial_blas
from rankwise.experiments.assignment import CONTROL
from rankwise.formats.loading import load
from rankwise.recipe.collapse import collapse
from rankwise.serve.app import build_app, service_for
from rankwise.serve.arms import with_arms
from rankwise.serve.endpoint import with_shortcuts
from rankwise.serve.options import Options
from rankwise.serve.releases import Load, Loaded, Settle
from rankwise.serve.service import Service, Slot
from rankwise.store.store import Store

# How soon a thread at work must hand the GIL to the event loop. `/health` needs it several times,
# and Python's own 5 ms would add up.
_SWITCH_SECONDS = 0.001


class Worker:
    """Makes one process's application, and swaps the model in it as `orders` say."""

    def __init__(self, orders: Connection, options: Options) -> None:
        self.orders, self.options = orders, options
        self.loaded: Service | None = None
        self.slot: Slot | None = None
        self.for_life = ExitStack()

    def app(self) -> ASGIApp:
        """Return the application, once the supervisor has handed over a model."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            while self.slot is None:
                self._obey()
        except (EOFError, OSError):
            sys.exit(1)
        app = with_shortcuts(build_app(self.slot))
        _drain_on_sigterm(self.slot)
        self.for_life.enter_context(serial_blas())  # which spares each request the setting of it
        # Otherwise each full collection walks all that the imports made, and stops every request.
        gc.freeze()
        threading.Thread(target=self._obey_for_life, daemon=True).start()
        return app

    @cached_property
    def _store(self) -> Store | None:
        return None if self.options.store is None else Store(self.options.store)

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
        old, services = self.slot and self.slot.service, {}
        with collected_warnings() as warnings:
            try:
                for arm, (path, release) in order.models.items():
                    # One request is too small to share among threads, and they run side by side.
                    model = load(path, threads=1, mapped=True)
                    replaced = old.arms.get(arm, old) if old and order.refuses_collapse else None
                    if replaced and (reason := collapse(replaced.model, model)):
                        remedy = "If this is meant, send SIGHUP or restart the server."
                        raise ModelFileError(f"{reason} {remedy}")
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
        if order.swap and self.loaded is not None:
            self.slot = self.slot or Slot(self.loaded)
            self.slot.service = self.loaded
        if self.slot is not None:
            self.slot.reloads = order.reloads
        self.loaded = None
        gc.collect()  # loading leaves cycles, which would keep a dropped model's file mapped


def _drain_on_sigterm(slot: Slot) -> None:
    """Have `/ready` fail from the moment that uvicorn starts to stop."""
    stop: Any = signal.getsignal(signal.SIGTERM)

    def drain(number: int, frame: FrameType | None) -> None:
        slot.draining = True
        stop(number, frame)

    signal.signal(signal.SIGTERM, drain)
