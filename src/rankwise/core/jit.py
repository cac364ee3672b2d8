"""How kernels are compiled: once, cached on disk, and run without the GIL."""

import os
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from rankwise.core.progress import logger, working_on

F = TypeVar("F", bound=Callable[..., Any])

_REORDERING = {"reassoc", "contract", "nsz"}


@cache
def _source_digest() -> int:
    digest = 0
    for folder, inner, names in os.walk(Path(__file__).parents[1]):
        inner[:] = sorted(set(inner) - {"__pycache__"})  # which holds most of the files
        for name in sorted(name for name in names if name.endswith(".py")):
            digest = zlib.crc32(Path(folder, name).read_bytes(), digest)
    return digest


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A full disk leaves cache files empty or cut off. That costs a compilation, and no more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own stamp is of the kernel's file alone, though what it calls is compiled into it.
        if os.environ.get("RANKWISE_KERNELS") != "keep":
            self._cache_file._source_stamp = _source_digest()
        # Numba would first import its whole compiler, which is a third of a short command's time.
        # Code that is already compiled needs only the allocator.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, compiled)


def _compile(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        compiled._cache = _ForgivingCache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic, which a caller's own leave does not override."""
    return _compile(function, fastmath=False)


def summing_kernel(function: F) -> F:
    """Compile with leave to reorder sums, so that they vectorise. NaN and infinity still work."""
    return _compile(function, fastmath=_REORDERING)


def inner_kernel(function: F) -> F:
    """A `summing_kernel` that allocates nothing, and so need not count references on each call."""
    return _compile(function, fastmath=_REORDERING, _nrt=False)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why the run is slow, and counts the kernels on the progress bars.

    Numba holds a lock while it compiles, so these calls nest and never overlap.
    """

    def __init__(self) -> None:
        self.count = 0
        self.open: list[ExitStack] = []

    def on_start(self, started: Any) -> None:
        self.open.append(ExitStack())
        module = started.data["dispatcher"].py_func.__module__ or ""
        if len(self.open) > 1 or not module.startswith("rankwise"):
            return
        self.count += 1
        if self.count == 1:
            logger.info("Compiling kernels, once for this machine. See rankwise compile.")
        self.open[0].enter_context(working_on(f"Compiling kernel {self.count}, in {module}"))

    def on_end(self, ended: Any) -> None:
        self.open.pop().close()


event.register("numba:compile", _CompileNotice())
