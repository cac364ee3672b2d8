"""The flags that say how to read a file, added to every command that reads one of its kind."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args

from typer import Option

from rankwise.cli import options
from rankwise.core.errors import SettingError

_FLAGS = {
    "separator": "What parts the columns, if it cannot be told: one character, tab or space.",
    "decimal": "The decimal mark, for numbers such as 1,234: point or comma.",
    "dates": "For dates such as 01/02/2024: day-first or month-first.",
}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that has --columns the flags, which then apply to each file that it reads.

    One that has --items also gets --text, which reaches the reader as --columns text=COLUMN.
    """
    signature = inspect.signature(command)
    if "columns" not in signature.parameters:
        return command
    items = next((p.name for p in signature.parameters.values() if _is_items_flag(p)), None)

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        from rankwise.io.style import Style, assuming

        text = arguments.pop("text", None)
        if text is not None:
            if items is not None and arguments[items] is None:
                raise SettingError("--text has no use without --items. Leave it out.")
            arguments["columns"] = f"{arguments['columns'] or ''},text={text}".lstrip(",")
        with assuming(Style.of(**{name: arguments.pop(name) for name in _FLAGS})):
            command(**arguments)

    hints: dict[str, Any] = {"text": options.Text} if items else {}
    for name, about in _FLAGS.items():
        hints[name] = Annotated[str | None, Option(f"--{name}", help=about)]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in hints.items()
    ]
    wrapped.__annotations__ = command.__annotations__ | hints
    wrapped.__dict__["__signature__"] = signature.replace(
        parameters=[*signature.parameters.values(), *added]
    )
    return wrapped


def _is_items_flag(parameter: inspect.Parameter) -> bool:
    # Typer keeps an annotated option's first name as its `default`.
    return any(
        getattr(info, "default", None) == "--items" for info in get_args(parameter.annotation)
    )
