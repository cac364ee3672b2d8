"""The one family of errors that bad input raises, and the one kind of warning."""

import difflib
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class RankwiseError(Exception):
    """Something the caller can put right. The message names the cause and the remedy."""


class InputError(RankwiseError, ValueError):
    """A file, frame or array cannot mean what it was given for."""


class SettingError(RankwiseError, ValueError):
    """A setting or argument is unknown, out of range, or at odds with another."""


class OutputError(RankwiseError, OSError):
    """A result cannot be written. Whatever was at its path is still there."""


class ModelFileError(InputError):
    """A model file is cut off, altered, or from a newer release."""


class NotReplacedError(RankwiseError):
    """A new model, or its data, fell short of the previous one. Nothing was written."""


class NotFittedError(RankwiseError, AttributeError):
    """A model was used before `fit`."""


class DivergenceError(RankwiseError, ArithmeticError):
    """Training left the range of numbers, or gave parameters that mean nothing."""


class ClusterError(RankwiseError, RuntimeError):
    """A cluster cannot be reached, or cannot finish a task."""


class StoreError(RankwiseError, OSError):
    """A database cannot be reached, read or written."""


class MissingExtraError(RankwiseError, ImportError):
    """An optional dependency is not installed."""


class RankwiseWarning(UserWarning):
    """The job was done, but not quite as asked."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def warn(message: str) -> None:
    if (collected := _collected.get()) is None:
        warnings.warn(message, RankwiseWarning, stacklevel=3)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather this thread's warnings in a list. `catch_warnings` would take every thread's."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def require_choice(what: str, name: object, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices, and suggest the nearest one."""
    if isinstance(name, str) and name in choices:
        return
    nearest = difflib.get_close_matches(str(name), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise SettingError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(choices)}.")
