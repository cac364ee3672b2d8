"""What the caller can say about how a file is written, for where the file leaves it open."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from rankwise.core.errors import SettingError, require_choice

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Style:
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None

    @staticmethod
    def of(
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        dates: str | None = None,
    ) -> "Style":
        """Check each setting, and take those that are not given from `assuming`."""
        assumed = _assumed.get() or Style()
        if encoding is not None:
            try:
                "".encode(encoding)
            except (LookupError, ValueError):
                raise SettingError(
                    f"Unknown encoding {encoding!r}. Give a name such as cp1251 or shift_jis."
                ) from None
        if separator is not None:
            separator = _SEPARATOR_NAMES.get(separator, separator)
            single = len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'
            if not single and separator != "::":
                raise SettingError("The separator must be one character, tab, space or ::.")
        if decimal is not None:
            require_choice("decimal mark", decimal, ["point", "comma"])
        if dates is not None:
            require_choice("order of dates", dates, ["day-first", "month-first"])
        return Style(
            encoding or assumed.encoding,
            separator or assumed.separator,
            decimal or assumed.decimal,
            dates or assumed.dates,
        )


_assumed: ContextVar[Style | None] = ContextVar("assumed", default=None)


@contextmanager
def assuming(style: Style) -> Iterator[None]:
    """Read every file in this style, as a command's flags ask."""
    token = _assumed.set(style)
    try:
        yield
    finally:
        _assumed.reset(token)
