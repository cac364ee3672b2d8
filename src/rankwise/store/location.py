"""What a caller types for a database. This module imports no driver."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from rankwise.core.types import PathLike

# A `Path` folds the two slashes into one, and on Windows turns them round.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?:(?://|[/\\])(.*)", re.DOTALL)
_TABLE = re.compile(r"(.*)[?&]table=([^&]*)(?:&(.*))?", re.DOTALL)
_SQLITE_START = b"SQLite format 3\0"


@dataclass(frozen=True, repr=False)
class Location:
    """A SQLite file or a PostgreSQL URL, and the table that `?table=` names.

    >>> place = Location.of(Path("postgres://shop:open@sesame@localhost/shop?table=orders"))
    >>> str(place), place.table
    ('postgresql://shop:***@localhost/shop', 'orders')
    """

    address: str
    table: str | None = None

    @staticmethod
    def of(given: PathLike) -> "Location":
        address, table = os.fspath(given), None
        if named := _TABLE.fullmatch(address):
            address, table, rest = named[1], unquote(named[2]), named[3]
            if rest:
                address += ("&" if "?" in address else "?") + rest
        if url := _URL.fullmatch(address):
            address = "postgresql://" + url[1].replace("\\", "/")
        return Location(address.removeprefix("sqlite:///"), table)

    @property
    def is_file(self) -> bool:
        return not self.address.startswith("postgresql://")

    def __str__(self) -> str:
        hidden = re.sub(r"([?&]\w*password=)[^&]*", r"\1***", self.address)
        return re.sub(r"^(postgresql://[^:/]*):.*@", r"\1:***@", hidden, flags=re.DOTALL)


def is_database(path: object) -> bool:
    """Whether this is a PostgreSQL URL or a SQLite file."""
    if not isinstance(path, str | os.PathLike):
        return False
    location = Location.of(path)
    if not location.is_file:
        return True
    try:
        if not Path(location.address).is_file():
            return False
        # Closing a file drops the locks that SQLite holds on it in this process.
        if Path(f"{location.address}-wal").exists():
            return True
        with Path(location.address).open("rb") as file:
            return file.read(len(_SQLITE_START)) == _SQLITE_START
    except OSError:
        return False


def shown(path: PathLike) -> str:
    """Return a path or a URL as it may be printed or stored, with no password."""
    location = Location.of(path)
    return os.fspath(path) if location.is_file else str(location)
