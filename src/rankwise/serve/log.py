"""The log of the lists served: JSON Lines, with one line for each listed item."""

import json
import mmap
import os
from collections.abc import Sequence
from typing import IO

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike
from rankwise.store.records import ServedList, to_json

_LINE_START = b'{"time":'


def check_log(path: PathLike) -> None:
    """Refuse, before serving starts, a log that cannot be written or that holds something else.

    Half a last line, which a crash can leave, is dropped. It would spoil the next line too.
    """
    try:
        with open(path, "ab+", opener=_private) as file:
            file.seek(0)
            start = file.read(len(_LINE_START))
            if start and _LINE_START.startswith(start):
                _mend_last_line(file)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error
    if not _LINE_START.startswith(start):
        raise OutputError(f"{path} holds something other than a log. Choose another path for it.")


def _mend_last_line(file: IO[bytes]) -> None:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.rfind(b"\n") + 1
        unended = content[start:]
    if not unended:
        return
    try:
        json.loads(unended)
    except ValueError:
        file.truncate(start)
    else:
        file.write(b"\n")


def append_lists(path: PathLike, lists: Sequence[ServedList]) -> None:
    """Add each listed item to the log, which only its owner can read if it is made here.

    The file is opened for each answer, so that it can be rotated by renaming it. One write in
    append mode keeps the lines of several workers apart.
    """
    lines = b"".join([to_json(row) + b"\n" for served in lists for row in served.log_rows()])
    with open(path, "ab", buffering=0, opener=_private) as file:
        written = file.write(lines)
        if written < len(lines):
            # Half a line would spoil the next one too, once there is room again.
            file.truncate(file.tell() - written)
            raise OSError("there is no room for more")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
