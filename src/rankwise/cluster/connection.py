"""Reaching Dask, and handing it values that survive the loss of a worker."""

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

from rankwise.core.errors import ClusterError
from rankwise.core.extras import require_extra
from rankwise.core.threads import thread_count

Remote: TypeAlias = Any  # a Dask future

_PATIENCE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(["RANKWISE_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Workers:
    """A Dask client. Tasks change none of their inputs, so Dask can redo any that are lost."""

    client: Any

    @property
    def slots(self) -> int:
        """The number of tasks that can run at once."""
        return max(sum(self.client.nthreads().values()), 1)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Remote:
        """Arguments are results of other tasks, small plain values, or arrays."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(work, *arguments, pure=False)

    def send(self, value: Any) -> Remote:
        """Unlike scattered data, a task stays with the scheduler, which can send it again."""
        return self.submit(pickle.loads, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def in_order(self, tasks: Iterable[Remote]) -> Iterator[Any]:
        """Yield results one by one, drawing tasks only as fast as they are done."""
        running: deque[Remote] = deque()
        most = 2 * self.slots
        for task in tasks:
            running.append(task)
            if len(running) > most:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def connected(address: Any, threads: int | None) -> Iterator[Workers]:
    """Use a scheduler's address, a Dask client, or "local" for one process on each thread."""
    require_extra("cluster", "Working on a cluster")
    import distributed

    with ExitStack() as opened:
        if address == "local":
            local = distributed.LocalCluster(
                n_workers=thread_count(threads),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
                env=_ONE_THREAD,
            )
            address = opened.enter_context(local)
        try:
            client = address
            if not isinstance(client, distributed.Client):
                client = opened.enter_context(distributed.Client(address, set_as_default=False))
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Found no Dask workers at {address}: {error}. Give a scheduler's address, such as "
                "tcp://host:8786, or local."
            ) from error
        _import_before_any_task(client)
        try:
            yield Workers(client)
        except distributed.KilledWorker as error:
            raise ClusterError(
                "One task ended several workers in turn, most likely by filling their memory. Give "
                "the workers more, or cut the input into smaller files."
            ) from error


def _import_before_any_task(client: Any) -> None:
    """A worker unpickles on several threads, and their imports of one package can deadlock.

    A plugin also reaches workers that join later, such as one that replaces a lost worker.
    """
    from distributed import WorkerPlugin

    class Importing(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            for package in ("cluster", "studies.diversity", "studies.forecast"):
                import_module(f"rankwise.{package}")

    client.register_plugin(Importing(), name="rankwise-imports")


class _SendingOnce(Executor):
    """A study's cells all take the same data, which should cross the network once."""

    def __init__(self, workers: Workers) -> None:
        self.workers, self.inner = workers, workers.client.get_executor(pure=False)
        # Each value is held, so that its id is not reused.
        self.sent: dict[int, tuple[Any, Remote]] = {}

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        for value in arguments:
            if id(value) not in self.sent:
                self.sent[id(value)] = value, self.workers.send(value)
        remote = [self.sent[id(value)][1] for value in arguments]
        future: Future[Any] = self.inner.submit(work, *remote, **named)
        return future


@contextmanager
def executor_on(address: str | None, threads: int | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    with connected(address, threads) as workers:
        yield _SendingOnce(workers)
