"""Work in blocks on a thread pool, with results that do not depend on the number of threads.

Blocks are cut by the size of the job alone, and BLAS runs single-threaded inside them.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import lru_cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rankwise.core.errors import SettingError
from rankwise.core.types import Array

T = TypeVar("T")
Span: TypeAlias = tuple[int, int]

_MOST_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """Return `threads`, or else RANKWISE_THREADS, or else the cores this process may use."""
    asked = str(os.environ.get("RANKWISE_THREADS", "") if threads is None else threads)
    if not asked:
        if sys.platform == "linux":
            return min(len(os.sched_getaffinity(0)), _cpu_quota(Path("/sys/fs/cgroup")))
        return os.cpu_count() or 1
    if not asked.isdecimal() or int(asked) < 1:
        raise SettingError(f"threads must be a whole number of at least 1, not {asked}.")
    return int(asked)


@lru_cache(maxsize=1)
def _cpu_quota(cgroup: Path) -> int:
    """A container sees all its host's cores, but is paused once it has used its quota of time."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, then v1
        with suppress(OSError, ValueError):  # there is no such file, or the quota is "max"
            quota, period = (int(n) for file in files for n in (cgroup / file).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return _MOST_THREADS


def even_spans(count: int, size: int) -> list[Span]:
    """Cut range(count) into spans of `size`.

    >>> even_spans(5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def weighted_spans(cumulative: Array, size: float) -> list[Span]:
    """Cut rows into spans that each cost about `size`, given the cost before each row.

    >>> weighted_spans(np.array([0, 10, 11, 12, 20]), 10)
    [(0, 1), (1, 4)]
    """
    if len(cumulative) > 1 and cumulative[-1] <= size:
        return [(0, len(cumulative) - 1)]
    cuts = np.searchsorted(cumulative, np.arange(size, cumulative[-1], size))
    edges = np.unique(np.r_[0, cuts, len(cumulative) - 1]).tolist()
    return [(edges[i], edges[i + 1]) for i in range(len(edges) - 1)]


def map_spans(work: Callable[[int, int], T], spans: Sequence[Span], threads: int | None) -> list[T]:
    """Call `work(start, stop)` for each span, and return the results in order.

    The caller works too, and its helpers take spans for themselves. Handing each span to a
    thread would cost a wake-up, which is as long as many spans are.
    """
    helpers = min(thread_count(threads), len(spans)) - 1
    if helpers <= 0:
        return [work(start, stop) for start, stop in spans]
    waiting: SimpleQueue[int | None] = SimpleQueue()
    for at in [*range(len(spans)), *[None] * (helpers + 1)]:
        waiting.put(at)
    results: dict[int, T] = {}
    failed = threading.Event()

    def drain() -> None:
        try:
            while not failed.is_set() and (at := waiting.get()) is not None:
                results[at] = work(*spans[at])
        except BaseException:
            failed.set()
            raise

    # The caller's context holds NumPy's error state, which another thread would lose.
    helping = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        for helper in helping:
            if not helper.cancel():
                helper.result()
    return [results[at] for at in range(len(spans))]


@lru_cache(maxsize=1)
def _pool(process: int) -> ThreadPoolExecutor:
    """It starts a thread only when none is idle. A forked process needs a pool of its own."""
    return ThreadPoolExecutor(_MOST_THREADS, "rankwise")


@lru_cache(maxsize=1)
def _blas_libraries(modules_loaded: int) -> Any:
    # The search takes milliseconds, and only an import can change its answer.
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SharedBlasLimit:
    """The limit is process-wide, so the first thread in sets it and the last one out lifts it."""

    lock = threading.Lock()
    holders = 0
    before: ClassVar[list[tuple[Any, int]]] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, so that it neither oversubscribes nor rounds differently."""
    shared = _SharedBlasLimit
    with shared.lock:
        if not shared.holders:
            # The controller's own `limit` first describes every library, which one list would feel.
            shared.before = [(each, each.num_threads) for each in _blas_libraries(len(sys.modules))]
            for library, _ in shared.before:
                library.set_num_threads(1)
        shared.holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.holders -= 1
            if not shared.holders:
                for library, count in shared.before:
                    library.set_num_threads(count)
