"""What a report says of its own making."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from rankwise.core.version import __version__

_PASSWORD = re.compile(r"(://[^:/@]*:).*(?=@)|([?&]password=)[^&]*")
_command: ContextVar[str | None] = ContextVar("command", default=None)


@contextmanager
def running(arguments: Sequence[str]) -> Iterator[None]:
    """Have the reports that are written meanwhile name this command, and so its files."""
    words = [_PASSWORD.sub(r"\1\2***", word) for word in arguments]
    token = _command.set(shlex.join(["rankwise", *words]))
    try:
        yield
    finally:
        _command.reset(token)


def provenance() -> dict[str, str]:
    """Return the command that is running, if one is, then the release and the date."""
    command = _command.get()
    made = {"Version": f"rankwise {__version__}", "Date": f"{datetime.now(UTC):%Y-%m-%d}"}
    return made if command is None else {"Command": command} | made
