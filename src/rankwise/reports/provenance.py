"""What a report says of its own making."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from rankwise.core.version import __version__

_command: ContextVar[Sequence[str] | None] = ContextVar("command", default=None)


@contextmanager
def running(arguments: Sequence[str]) -> Iterator[None]:
    """Have the reports that are written meanwhile name this command, and so its files."""
    token = _command.set(arguments)
    try:
        yield
    finally:
        _command.reset(token)


def provenance() -> dict[str, str]:
    """Return the command that is running, if one is, then the release and the date."""
    from rankwise.store.location import shown  # which --help is spared

    words = _command.get()
    made = {"Version": f"rankwise {__version__}", "Date": f"{datetime.now(UTC):%Y-%m-%d}"}
    if words is None:
        return made
    return {"Command": shlex.join(["rankwise", *map(shown, words)])} | made
