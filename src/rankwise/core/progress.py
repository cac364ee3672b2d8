"""Remarks and progress bars. The library is silent until a caller asks to see them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

logger = logging.getLogger("rankwise")
_bars: ContextVar["Progress | None"] = ContextVar("bars", default=None)
_muted: ContextVar[bool] = ContextVar("muted", default=False)


def note(message: str) -> None:
    """Say what was read or chosen. The command prints these on standard error."""
    if not _muted.get():
        logger.info("%s", message)


@contextmanager
def muted() -> Iterator[None]:
    """Drop the remarks of inner fits, which are about models that the caller never gets."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


@contextmanager
def showing(bars: "Progress") -> Iterator[None]:
    """Draw the progress of `track` on these bars."""
    token = _bars.set(bars)
    try:
        yield
    finally:
        _bars.reset(token)


@contextmanager
def working_on(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar, where bars are being shown, and yield the call that moves it on by one step."""
    bars = _bars.get()
    if bars is None:
        yield lambda: None
        return
    task = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda: bars.advance(task)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps, under a progress bar where one is being shown."""
    with working_on(description, len(steps) if isinstance(steps, Sized) else total) as advance:
        for step in steps:
            yield step
            advance()
