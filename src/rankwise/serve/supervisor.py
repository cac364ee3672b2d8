"""The process that `rankwise serve` starts.

Uvicorn starts the workers, replaces them and stops them. This adds swaps within running workers:
uvicorn's own way is to restart each, which closes its connections and takes many times as long, as
`./run bench endurance` measures. A swap has two steps, so that either all of them take it or none.
Each loads and warms the new model, and only then is each told to use it.
"""

import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import uvicorn
from uvicorn.supervisors.multiprocess import SIGNALS, Multiprocess

from rankwise.core.errors import ModelFileError, RankwiseError, warn
from rankwise.core.progress import note
from rankwise.experiments.assignment import CONTROL
from rankwise.serve import releases
from rankwise.serve.limits import STOP_SECONDS
from rankwise.serve.options import Options
from rankwise.serve.ports import url_of
from rankwise.serve.protocol import Http
from rankwise.serve.releases import Load, Loaded, PrivateCopy, Reloads, Settle, Watcher

if TYPE_CHECKING:
    from rankwise.data.catalogue.items import Items

Copies: TypeAlias = dict[str, PrivateCopy]  # by arm

_DIED = Loaded("A worker died while it loaded the model, perhaps for lack of memory.", [])
_HUNG_SECONDS = 120  # of silence, after which a worker is replaced. Loading can hold the GIL.


class Workers:
    """The supervisor's pipes to its workers.

    Uvicorn pickles its application's factory for each process that it starts. This stands in for
    the factory, and arrives there as `_worker_app` with a pipe of its own.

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
        return partial, (_worker_app, theirs, self.options, self.folder)

    def arrivals(self) -> list[Connection]:
        """Return the pipes of the workers started since the last call, and drop the dead ones'."""
        started, self._starting = self._starting, []
        for _, theirs in started:
            theirs.close()
        new = [ours for ours, _ in started]
        # Between orders, only the pipe of a dead worker has something to read.
        self.pipes = [pipe for pipe in self.pipes if not (pipe.closed or wait([pipe], 0))] + new
        return new


def _worker_app(orders: Connection, options: Options, folder: Path) -> Any:
    """Set up a new worker's process, before it has imported any library that computes."""
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # it may be sent to the whole group
    # These are read when their libraries are imported. A worker has one core.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    for pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[pool] = "1"
    from rankwise.serve.worker import Worker

    return Worker(orders, options).app()


class Supervisor(Multiprocess):
    """Keeps some workers serving one model.

    Args:
        models: The file of the control and of any other arms, which are read again at each swap.
        read_items: Given a copy of the control's file, returns the items to serve with it.
        watcher: Says when to swap unasked.
        listener: The bound socket.
        options: How the workers are to serve.
        workers: How many processes answer requests.
        drain: The seconds between SIGTERM and closing the port, during which `/ready` fails.
        keep_alive: The seconds for which an idle connection stays open.
    """

    def __init__(
        self,
        models: Mapping[str, Path],
        read_items: Callable[[Path], "Items | None"],
        watcher: Watcher,
        listener: socket.socket,
        options: Options,
        *,
        workers: int,
        drain: int,
        keep_alive: int,
    ) -> None:
        self.models, self.read_items, self.watcher = models, read_items, watcher
        self.reloads, self.finish = Reloads(), ExitStack()
        self.workers = Workers(options, self._new_folder())
        for number in SIGNALS:
            self.finish.callback(signal.signal, number, signal.getsignal(number))
        config = uvicorn.Config(
            self.workers,  # type: ignore[arg-type]
            factory=True,
            workers=workers,
            http=Http,
            ws="none",
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_level="warning",
            timeout_keep_alive=keep_alive,
            timeout_lame_duck=drain,
            timeout_graceful_shutdown=STOP_SECONDS,
            timeout_worker_healthcheck=_HUNG_SECONDS,
        )
        super().__init__(config, [listener])

    def run(self) -> None:
        """Serve until SIGTERM or Ctrl-C. Raise if the first model is unfit."""
        note("Loading the model. The first time on a machine, its kernels are compiled too.")
        with self.finish, suppress(_Stopping):
            self.finish.callback(self.join_all)
            self.finish.callback(self.terminate_all)
            super().run()

    def init_processes(self) -> None:
        super().init_processes()
        self.workers.arrivals()
        self.copies, self.items = self._load_anew(refuses_collapse=False)
        self.finish.callback(lambda: _discard(self.copies))
        self.sockets[0].listen()
        self._ask(self.workers.pipes, Settle(True, self.reloads))
        note(f"Ready at {url_of(self.sockets[0])}")

    def keep_subprocess_alive(self) -> None:
        """Uvicorn calls this twice a second."""
        if not self.workers.folder.exists():
            with suppress(OSError):  # until there is room for it again
                self.workers.folder = self._new_folder()
        super().keep_subprocess_alive()
        for pipe in self.workers.arrivals():
            self._brief(pipe)
        mark = self.workers.folder / releases.RELOAD_MARK
        if not self.should_exit.is_set() and (mark.exists() or self.watcher.is_due()):
            mark.unlink(missing_ok=True)
            self._swap(refuses_collapse=True)

    def handle_hup(self) -> None:
        self._swap(refuses_collapse=False)  # someone has asked for this very file

    def _swap(self, refuses_collapse: bool) -> None:
        """Swap to what the files now hold, or else keep the old model and say why."""
        old, before = self.copies, self.reloads
        self.watcher.catch_up()
        try:
            self.copies, self.items = self._load_anew(refuses_collapse)
        except RankwiseError as error:
            self.reloads = replace(before, failed=before.failed + 1, error=str(error))
            self._ask(self.workers.pipes, Settle(False, self.reloads))
            self.watcher.retry_later()
            note(f"Still serving model {old[CONTROL].release.name}. {error}")
        else:
            self.reloads = replace(before, swapped=before.swapped + 1, error=None)
            self._ask(self.workers.pipes, Settle(True, self.reloads))
            _discard(old)
            note(f"Now serving model {self.copies[CONTROL].release.name}.")

    def handle_term(self) -> None:
        note(f"Stopping within {self.config.timeout_lame_duck + STOP_SECONDS} seconds.")
        super().handle_term()

    def terminate_all(self) -> None:
        self.sockets[0].close()
        for pipe in self.workers.pipes:
            pipe.close()
        super().terminate_all()

    def join_all(self) -> None:
        """Wait no longer than was promised, even for a worker that is still loading a model."""
        deadline = time.monotonic() + self.config.timeout_lame_duck + STOP_SECONDS + 1
        for worker in self.processes:
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.kill()
        super().join_all()

    def _new_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="rankwise-serve-", ignore_cleanup_errors=True)
        return releases.locked(Path(self.finish.enter_context(folder)))

    def _brief(self, pipe: Connection) -> None:
        """Hand the model in use to a new worker. One that cannot load it is replaced in turn."""
        note("A worker ended. Starting another.")
        try:
            for copy in self.copies.values():
                copy.restore(self.workers.folder)
            self._load([pipe], self.copies, self.items, False)
        except (RankwiseError, OSError) as error:
            note(f"The new worker cannot start. {error}")
            pipe.close()
        else:
            self._ask([pipe], Settle(True, self.reloads))

    def _load_anew(self, refuses_collapse: bool) -> tuple[Copies, "Items | None"]:
        copies: Copies = {}
        try:
            for arm, model in self.models.items():
                copies[arm] = PrivateCopy(model, self.workers.folder)
            items = self.read_items(copies[CONTROL].path)
            self._load(self.workers.pipes, copies, items, refuses_collapse)
        except Exception as error:  # whatever the new files do, the old model is to serve on
            _discard(copies)
            cause = str(error) if isinstance(error, RankwiseError) else repr(error)
            for arm, copy in copies.items():
                cause = cause.replace(str(copy.path), str(self.models[arm]))
            raise ModelFileError(cause) from error
        return copies, items

    def _load(
        self, pipes: list[Connection], copies: Copies, items: "Items | None", refuses_collapse: bool
    ) -> None:
        models = {arm: (copy.path, copy.release) for arm, copy in copies.items()}
        for reply in self._ask(pipes, Load(models, items, refuses_collapse)):
            loaded = reply or _DIED
            for warning in loaded.warnings:
                warn(warning)
            if loaded.error is not None:
                raise ModelFileError(loaded.error)

    def _ask(self, pipes: list[Connection], order: Load | Settle) -> list[Any]:
        """Return each worker's reply, which is None if it has died."""
        for pipe in pipes:
            with suppress(OSError):
                pipe.send(order)
        return [self._reply(pipe) for pipe in pipes]

    def _reply(self, pipe: Connection) -> Any:
        try:
            while not pipe.poll(0.1):
                if {signal.SIGINT, signal.SIGTERM} & set(self.signal_queue):
                    raise _Stopping
            return pipe.recv()
        except (EOFError, OSError):
            return None


def _discard(copies: Copies) -> None:
    for copy in copies.values():
        copy.discard()


class _Stopping(BaseException):
    """Ends a long wait for a model to load."""
