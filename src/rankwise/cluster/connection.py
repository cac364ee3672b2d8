"""Reaching Dask, and handing it values that survive the loss of a worker."""

import logging
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from importlib import import_module
from operator import add, getitem
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

from rankwise.core.errors import ClusterError, RankwiseError, warn
from rankwise.core.extras import require_extra
from rankwise.core.parts import Parts
from rankwise.core.threads import thread_count

Remote: TypeAlias = Any  # a Dask future
T = TypeVar("T")

PATIENCE_SECONDS = 30
_POLL_SECONDS = 1
_SUBMITTING = threading.Lock()  # the filters of warnings are the whole process's
_ONE_THREAD = dict.fromkeys(["RANKWISE_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "1")
_TASK_PACKAGES = "cluster", "backtesting", "research.diversity_study", "research.forecast_study"


@dataclass(frozen=True)
class Workers:
    """A Dask client. Tasks change none of their inputs, so Dask can redo any that are lost.

    `patience` is how many seconds to wait for a worker, once there is none.
    """

    client: Any
    patience: float = PATIENCE_SECONDS
    closed: threading.Event = field(default_factory=threading.Event)

    @property
    def slots(self) -> int:
        """The number of tasks that can run at once."""
        return max(sum(self.client.nthreads().values()), 1)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Remote:
        """Arguments are results of other tasks, small values, or arrays.

        The scheduler unpickles a task's function and arguments, and need not have rankwise. So all
        but the other tasks cross it as bytes. Dask's own pickling also carries a scorer that a
        script or notebook defines.
        """
        from distributed import Future as Task
        from distributed.protocol.pickle import dumps

        def run(packed: bytes, *results: Any) -> Any:  # being local, it is sent as its code
            work, values, refusal = pickle.loads(packed)
            if refused := [each for each in results if isinstance(each, refusal)]:
                return refused[0]
            remaining, count = iter(results), len(values) + len(results)
            try:
                given = [values[at] if at in values else next(remaining) for at in range(count)]
                return work(*given)
            except refusal as error:  # for `result` to raise, since Dask would log a traceback
                return error.with_traceback(None)

        tasks = [each for each in arguments if isinstance(each, Task)]
        values = {at: each for at, each in enumerate(arguments) if not isinstance(each, Task)}
        key = f"{getattr(work, '__name__', 'task').strip('_')}-{uuid4().hex}"
        with _SUBMITTING, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(run, dumps((work, values, RankwiseError)), *tasks, key=key)

    def send(self, value: Any) -> Remote:
        """Unlike scattered data, a task stays with the scheduler, which can send it again."""
        return self.submit(getitem, [value], 0)

    def result(self, task: Remote) -> Any:
        """Wait for a task. Dask itself would wait for ever, in silence, with no worker left."""
        deadline = None
        while not self.closed.is_set() and not _finishes(task):
            if self.client.nthreads():
                deadline = None
            elif deadline is None:
                deadline = time.monotonic() + self.patience
                warn(f"The last Dask worker is gone. Waiting {self.patience:g} s for another.")
            elif time.monotonic() > deadline:
                raise ClusterError(
                    f"The last Dask worker was lost, and none joined in {self.patience:g} s. It "
                    "was killed or cut off, most often for lack of memory: see its log. Start a "
                    "worker, and run this again."
                )
        if self.closed.is_set():
            raise ClusterError("The cluster has been closed.")
        if isinstance(result := task.result(), RankwiseError):
            raise result
        return result

    def in_order(self, tasks: Iterable[Remote]) -> Iterator[Any]:
        """Yield results one by one, drawing tasks only as fast as they are done."""
        running: deque[Remote] = deque()
        most = 2 * self.slots
        for task in tasks:
            running.append(task)
            if len(running) > most:
                yield self.result(running.popleft())
        while running:
            yield self.result(running.popleft())


@dataclass(frozen=True, eq=False)
class RemoteParts(Parts):
    """Parts that stay on the workers, which also add up their results. Only a total comes back."""

    workers: Workers

    def map(self, work: Callable[..., Any], *arguments: Any) -> "RemoteParts":
        return replace(self, values=list(self._tasks(work, *arguments)))

    def each(self, work: Callable[..., T], *arguments: Any) -> Iterator[T]:
        return self.workers.in_order(self._tasks(work, *arguments))

    def total(
        self, work: Callable[..., T], *arguments: Any, combine: Callable[[T, T], T] = add
    ) -> T:
        added = reduce(partial(self.workers.submit, combine), self._tasks(work, *arguments))
        found: T = self.workers.result(added)
        return found

    def _tasks(self, work: Callable[..., Any], *arguments: Any) -> Iterator[Remote]:
        return (self.workers.submit(work, part, *arguments) for part in self.values)


def _finishes(task: Remote) -> bool:
    """Whether a task ends, well or badly, within one poll."""
    try:
        task.exception(timeout=_POLL_SECONDS)
    except TimeoutError:
        return False
    return True


@contextmanager
def connected(
    address: Any, threads: int | None, patience: float = PATIENCE_SECONDS
) -> Iterator[Workers]:
    """Use a scheduler's address, a Dask client, or "local" for one process on each thread."""
    require_extra("cluster", "Working on a cluster")
    import distributed
    from distributed.comm.core import CommClosedError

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
            client.wait_for_workers(1, timeout=patience)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Found no Dask workers at {address}: {error}. Give a scheduler's address, such as "
                "tcp://host:8786, or local."
            ) from error
        _import_before_any_task(client)
        workers = Workers(client, patience)
        opened.callback(workers.closed.set)
        try:
            yield workers
        except (CancelledError, CommClosedError) as error:
            raise ClusterError(
                f"The Dask scheduler was lost, or gave up a task: {error}"
            ) from error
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
            for package in _TASK_PACKAGES:
                import_module(f"rankwise.{package}")

    try:
        client.register_plugin(Importing(), name="rankwise-imports")
    except ImportError as error:
        client.unregister_worker_plugin("rankwise-imports")
        raise ClusterError(
            f"A Dask worker cannot import rankwise ({error}). Install this release on each."
        ) from error


class _SendingOnce(Executor):
    """A study's cells all take the same data, which should cross the network once."""

    def __init__(self, workers: Workers) -> None:
        self.workers, self.waiting = workers, ThreadPoolExecutor(2 * workers.slots)
        # Each value is held, so that its id is not reused.
        self.sent: dict[int, tuple[Any, Remote]] = {}

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        for value in arguments:
            if id(value) not in self.sent:
                self.sent[id(value)] = value, self.workers.send(value)
        remote = [self.sent[id(value)][1] for value in arguments]
        task = self.workers.submit(partial(work, **named), *remote)
        return self.waiting.submit(self.workers.result, task)


@contextmanager
def executor_on(address: str | None, threads: int | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    with connected(address, threads) as workers:
        executor = _SendingOnce(workers)
        try:
            yield executor
        finally:
            executor.waiting.shutdown(wait=False, cancel_futures=True)
