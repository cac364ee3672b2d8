"""Reading the log that `serve --log` writes."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import note
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Doubles
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.io.finding import Paths, sources_of
from rankwise.io.source import Source

_KEYS = ("session", "query", "item", "position", "route")
_LINE_START = b'{"time":"'


@dataclass(frozen=True, eq=False, repr=False)
class ServedLog:
    """The first list that each query or user was served, with what the forecaster made of it.

    Attributes:
        run: The lists.
        names: What was observed of them.
        observed: [lists, names].
        forecasts: For each measure that every list has, their forecasts.
    """

    run: Run
    names: list[str]
    observed: Doubles
    forecasts: dict[str, Doubles]


@dataclass
class _Session:
    query: str
    names: tuple[str, ...]
    observed: Doubles
    forecasts: dict[str, float]
    items: list[str] = field(default_factory=list)


def holds_served_log(paths: Paths) -> bool:
    """Whether the first of these files starts as the server's log does."""
    source = sources_of(paths, None)[0]
    if not source.magic.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return False
    _, first = next(_lines(source))
    return all(f'"{key}"'.encode() in first for key in _KEYS)


def read_served_log(paths: Paths, *, model: str | None = None) -> ServedLog:
    """Read a server's log for `monitor`.

    One query's lists are much alike and would count as separate evidence, so only its first stays.

    Args:
        paths: The log, or its rotated parts in order. They may be compressed.
        model: The SHA-256 of a model file. Only the lists that it served are kept.
    """
    by_model: dict[str, dict[str, _Session]] = {}
    for source in sources_of(paths, None):
        _read(source, by_model)
    if not by_model:
        raise InputError(
            "No list in the log has a forecast. Serve a model that was trained with --forecast."
        )
    own = [name for name in by_model if model is None or _may_be(model, name)]
    if not own:
        raise InputError(
            f"This model served none of the log's lists, whose latest are from {[*by_model][-1]}. "
            "Give the model file that was served."
        )
    if own[1:]:
        warn(f"The log has several models' lists. Using those of the latest, {own[-1]}.")
    sessions = list(by_model[own[-1]].values())
    note(f"Read the first list of {len(sessions):,} queries or users from the server's log.")
    return _log_of([each for each in sessions if each.names == sessions[0].names])


def _may_be(digest: str, name: str) -> bool:
    """A model that was served from a file is named by its hash. Any other could be this one."""
    return digest.startswith(name) or not re.fullmatch("[0-9a-f]{8,}", name)


def _read(source: Source, by_model: dict[str, dict[str, _Session]]) -> None:
    kept: dict[str, _Session] = {}
    names: dict[tuple[str, ...], tuple[str, ...]] = {}  # so that sessions share one copy
    torn = []
    for number, line in _lines(source):
        try:
            row, is_torn = _row_of(line)
            if is_torn:
                torn.append(number)
            if row is None:
                continue
            if "signals" in row:
                firsts = by_model.setdefault(str(row.get("model", "")), {})
                if str(row["query"]) not in firsts:
                    session = _session_of(row, names)
                    kept[row["session"]] = firsts[session.query] = session
            if row["session"] in kept:
                kept[row["session"]].items.append(str(row["item"]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{source.name}, line {number}, is not a line of the server's log. "
                "Give the file as serve --log wrote it."
            ) from error
    if torn:
        note(f"Passed over {len(torn):,} unfinished line(s) of {source.name}, from line {torn[0]}.")


def _row_of(line: bytes) -> tuple[Any, bool]:
    """Return a line's fields, if it has any, and whether it was left unfinished, as by a crash.

    >>> _row_of(b'{"time":"20'), _row_of(b'{"time":"20{"time":"2026"}')
    ((None, True), ({'time': '2026'}, True))
    """
    try:
        return json.loads(line), False
    except ValueError:
        if not (_LINE_START in line or _LINE_START.startswith(line)):
            raise
    try:
        return json.loads(_LINE_START + line.rpartition(_LINE_START)[2]), True
    except ValueError:
        return None, True


def _lines(source: Source) -> Iterator[tuple[int, bytes]]:
    blocks = source.blocks()
    if source.magic.startswith(b"{"):
        # A line may be torn within a character. Through Latin-1, every byte comes back as it was.
        source.encoding = "latin-1"
        blocks = (block.decode().encode("latin-1") for block in blocks)
    lines = (line for block in blocks for line in block.splitlines())
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _session_of(row: dict[str, Any], shared: dict[tuple[str, ...], tuple[str, ...]]) -> _Session:
    names = tuple(sorted(row["signals"]))
    observed = np.array([row["signals"][name] for name in names], np.float64)
    forecasts = {str(each["measure"]): float(each["forecast"]) for each in row["forecasts"]}
    if observed.ndim != 1 or not all(math.isfinite(value) for value in forecasts.values()):
        raise ValueError("a signal or a forecast is not a number")
    return _Session(str(row["query"]), shared.setdefault(names, names), observed, forecasts)


def _log_of(sessions: list[_Session]) -> ServedLog:
    listed = [list(dict.fromkeys(each.items)) for each in sessions]
    items, item = Ids.encode([name for own in listed for name in own])
    offsets = offsets_of(np.array([len(own) for own in listed]))
    queries = Ids.of([each.query for each in sessions])
    run = Run(queries, items, offsets, item, -np.arange(len(item), dtype=np.float64))
    measures = set.intersection(*(set(each.forecasts) for each in sessions))
    forecasts = {m: np.array([each.forecasts[m] for each in sessions]) for m in measures}
    observed = np.array([each.observed for each in sessions])
    return ServedLog(run, list(sessions[0].names), observed, forecasts)
