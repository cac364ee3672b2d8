"""The flags that settle an ambiguous file, added to every command that reads tables."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

_FLAGS = {
    "separator": "What parts the columns, if it cannot be told: one character, tab or space.",
    "decimal": "The decimal mark, for numbers such as 1,234: point or comma.",
    "dates": "For dates such as 01/02/2024: day-first or month-first.",
}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that has --columns the flags, which then apply to each file that it reads."""
    signature = inspect.signature(command)
    if "columns" not in signature.parameters:
        return command

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        from rankwise.io.style import Style, assuming

        with assuming(Style.of(**{name: arguments.pop(name) for name in _FLAGS})):
            command(**arguments)

    hints = {name: Annotated[str | None, Option(f"--{name}", help=_FLAGS[name])] for name in _FLAGS}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in hints.items()
    ]
    wrapped.__annotations__ = command.__annotations__ | hints
    wrapped.__dict__["__signature__"] = signature.replace(
        parameters=[*signature.parameters.values(), *added]
    )
    return wrapped
