"""The process that `rankwise serve` starts. It runs the workers, and hands them new models.

Workers are spawned, not forked, since Polars hangs after a fork. They share the model's arrays
by mapping one copy of its file. A swap has two steps, so that either all of them take it or none:
each loads and warms the new model, and only then is each told to use it.
"""

import multiprocessing
import shutil
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankwise.core.errors import ModelFileError, RankwiseError, warn
from rankwise.core.progress import note
from rankwise.serve.limits import STOP_SECONDS
from rankwise.serve.releases import Reloads, private_copy
from rankwise.serve.worker import Drain, Load, Loaded, Options, Settle, work

if TYPE_CHECKING:
    from rankwise.data.catalogue.items import Items

_DIED = Loaded("A worker died while it loaded the model, perhaps for lack of memory.", [])


class Supervisor:
    """Keeps some workers serving one model.

    Args:
        model: The model file, which is read again at each `reload`.
        read_items: Given a copy of that file, returns the items to serve with it.
        listener: The bound socket.
        options: How the workers are to serve.
        folder: A private folder for the copies of the model and for the metrics.
    """

    def __init__(
        self,
        model: Path,
        read_items: Callable[[Path], "Items | None"],
        listener: socket.socket,
        options: Options,
        folder: Path,
    ) -> None:
        self.model, self.read_items, self.folder = model, read_items, folder
        self.listener, self.options = listener, options
        self.workers: list[_Process] = []
        self.reloads = Reloads()

    def start(self, count: int) -> None:
        """Start the workers, and return once all are serving. Raise if the model is unfit."""
        self.workers = [self._spawn() for _ in range(count)]
        self.current = self._load_anew()
        self.listener.listen()
        _ask(self.workers, Settle(True, self.reloads))

    def reload(self) -> None:
        """Swap to what the files now hold, or else keep the old model and say why."""
        old = self.current
        try:
            self.current = self._load_anew()
        except RankwiseError as error:
            self.reloads = replace(self.reloads, failed=self.reloads.failed + 1, error=str(error))
            _ask(self.workers, Settle(False, self.reloads))
            note(f"Still serving model {old.release.name}. {error}")
        else:
            self.reloads = replace(self.reloads, swapped=self.reloads.swapped + 1, error=None)
            _ask(self.workers, Settle(True, self.reloads))
            shutil.rmtree(old.path.parent, ignore_errors=True)
            note(f"Now serving model {self.current.release.name}.")

    def replace_dead(self) -> None:
        """Start a worker in place of each that has died. Raise if it cannot load the model."""
        for at, worker in enumerate(self.workers):
            if not worker.process.is_alive():
                note(f"A worker ended with status {worker.process.exitcode}. Starting another.")
                worker.orders.close()
                self.workers[at] = self._spawn()
                self._load([self.workers[at]], self.current)
                _ask([self.workers[at]], Settle(True, self.reloads))

    def drain(self) -> None:
        """Have `/ready` fail from now on."""
        for worker in self.workers:
            worker.send(Drain())

    def stop(self) -> None:
        """Give the requests in progress `STOP_SECONDS` to finish, and then end every worker."""
        self.listener.close()
        for worker in self.workers:
            worker.orders.close()
        deadline = time.monotonic() + STOP_SECONDS
        for worker in self.workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.process.kill()
            worker.process.join()

    def _spawn(self) -> "_Process":
        return _Process(self.listener, self.options, self.folder)

    def _load_anew(self) -> Load:
        copy, release = private_copy(self.model, self.folder)
        try:
            order = Load(copy, release, self.read_items(copy))
            self._load(self.workers, order)
        except Exception as error:  # whatever the new files do, the old model is to serve on
            shutil.rmtree(copy.parent, ignore_errors=True)
            cause = str(error) if isinstance(error, RankwiseError) else repr(error)
            raise ModelFileError(cause.replace(str(copy), str(self.model))) from error
        return order

    def _load(self, workers: Sequence["_Process"], order: Load) -> None:
        for reply in _ask(workers, order):
            loaded = reply or _DIED
            for warning in loaded.warnings:
                warn(warning)
            if loaded.error is not None:
                raise ModelFileError(loaded.error)


class _Process:
    """The supervisor's end of one worker. A dead one takes orders, and replies None."""

    def __init__(self, listener: socket.socket, options: Options, metrics: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self.orders, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(theirs, listener, options, metrics))
        self.process.start()
        theirs.close()

    def send(self, order: Load | Settle | Drain) -> None:
        with suppress(ConnectionError):
            self.orders.send(order)

    def reply(self) -> Any:
        try:
            return self.orders.recv()
        except (EOFError, ConnectionError):
            return None


def _ask(workers: Sequence[_Process], order: Load | Settle) -> list[Any]:
    for worker in workers:
        worker.send(order)
    return [worker.reply() for worker in workers]
