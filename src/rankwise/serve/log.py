"""The log of the lists served: JSON Lines, with one line for each listed item."""

import json
import mmap
import os
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, Any

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike
from rankwise.serve.answers import Answer, to_json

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


def append_lists(path: PathLike, answer: Answer, model: str, route: str) -> None:
    """Give each list of an answer a `session`, and add its items to the log.

    The file is opened for each answer, so that it can be rotated by renaming it. One write in
    append mode keeps the lines of several workers apart.

    Args:
        path: The log, which only its owner can read if it is made here.
        answer: The lists, as they are about to be sent.
        model: The name of the model that made them.
        route: The path that was asked.
    """
    for served in answer.lists:
        served["session"] = f"s{secrets.token_hex(12)}"  # the letter keeps it text in any reader
    shared = {"model": model, "route": route}
    lines = b"".join([to_json(row | shared) + b"\n" for row in _rows(answer)])
    with open(path, "ab", buffering=0, opener=_private) as file:
        written = file.write(lines)
        if written < len(lines):
            # Half a line would spoil the next one too, once there is room again.
            file.truncate(file.tell() - written)
            raise OSError("there is no room for more")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _rows(answer: Answer) -> Iterator[dict[str, Any]]:
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    features = None if answer.log_features is None else iter(answer.log_features())
    for at, served in enumerate(answer.lists):
        session = served["session"]
        is_named = "query" in served and str(served["query"]) != answer.unnamed_query
        query = served["query"] if is_named else f"visit-{session}"
        start = {"time": now, "session": session, "query": query}
        for entry in served["items"]:
            row = start | {
                "item": entry["item"],
                "position": entry["rank"],
                "score": entry["score"],
            }
            if "model_score" in entry:
                row["model_score"] = entry["model_score"]
            if features is not None:
                row["features"] = next(features)
            if served["forecasts"]:
                row["forecast"] = served["forecasts"][0]["forecast"]
            if served["forecasts"] and entry["rank"] == 1 and answer.log_forecast is not None:
                row |= answer.log_forecast(at)
            yield row
