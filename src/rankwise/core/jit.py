"""How kernels are compiled: once, cached on disk, and run without the GIL.

Numba notices a change only in a kernel's own file. After editing a kernel that another file's
kernel calls, delete the `*.nbi` files under `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from rankwise.core.progress import logger

F = TypeVar("F", bound=Callable[..., Any])

_REORDERING = {"reassoc", "contract", "nsz"}


def _compile(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return cast(F, numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic."""
    return _compile(function)


def summing_kernel(function: F) -> F:
    """Compile with leave to reorder sums, so that they vectorise. NaN and infinity still work."""
    return _compile(function, fastmath=_REORDERING)


def inner_kernel(function: F) -> F:
    """A `summing_kernel` that allocates nothing, and so need not count references on each call."""
    return _compile(function, fastmath=_REORDERING, _nrt=False)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("rankwise"):
            self.said = True
            logger.info("Compiling kernels for this machine. They are cached for later runs.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
