"""Work that several steps of one training need, such as a fold and the sources fitted on it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

_kept: ContextVar[dict[Hashable, Any] | None] = ContextVar("kept", default=None)


@contextmanager
def sharing_work() -> Iterator[None]:
    """Keep what `shared` makes until the outermost such block ends. It is for one model's work.

    >>> with sharing_work():
    ...     shared("key", list) is shared("key", list)
    True
    >>> shared("key", list) is shared("key", list)
    False
    """
    kept = _kept.get()
    token = _kept.set({} if kept is None else kept)
    try:
        yield
    finally:
        _kept.reset(token)


@contextmanager
def sharing_nothing() -> Iterator[None]:
    """Set a `sharing_work` aside, for the work of another model."""
    token = _kept.set(None)
    try:
        yield
    finally:
        _kept.reset(token)


def shared(key: Hashable, make: Callable[[], T]) -> T:
    """Return what was made for this key before, or else make it."""
    kept = _kept.get()
    if kept is None:
        return make()
    if key not in kept:
        kept[key] = make()
    found: T = kept[key]
    return found


def shared_while_used(key: Hashable, make: Callable[[], T]) -> T:
    """As `shared`, for something large, which is let go once nothing else holds it."""
    alive: WeakValueDictionary[Hashable, T] = shared("while used", WeakValueDictionary)
    if (found := alive.get(key)) is None:
        found = alive[key] = make()
    return found
