"""The record of finished trials, from which a killed search resumes."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import PathLike
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import is_sparse
from rankwise.io.atomic import check_output, write_text, writing

_HEADER = '{"rankwise_journal": 1}'


class FinishedTrial(NamedTuple):
    """One trial. `rungs` holds [step, least loss so far] wherever the pruner was asked."""

    number: int
    settings: dict[str, Any]
    state: str  # complete, pruned or failed
    loss: float | None
    rungs: list[list[float]]
    seconds: float


class Journal:
    """One JSON line a trial, marked with its search, so that searches can share a file.

    Optuna's own journal waits on the lock of a killed process and cannot pass a torn line.
    """

    def __init__(self, path: PathLike | None, search: str) -> None:
        self.path, self.search = None if path is None else Path(path), search
        self.outcomes: dict[int, FinishedTrial] = {}
        if self.path is None:
            return
        check_output(self.path)
        if not self.path.exists() or not self.path.stat().st_size:
            write_text(self.path, _HEADER)
        with self.path.open("rb") as file:
            if file.readline(100).strip() != _HEADER.encode():
                raise InputError(f"{path} is not a tuning journal. Choose another path for it.")
            for line in file:
                # A line may be torn by a kill. Its trial then runs again.
                with suppress(ValueError, TypeError, LookupError, AttributeError):
                    entry = json.loads(line)
                    if entry.pop("search") == search:
                        self.outcomes[entry["number"]] = FinishedTrial(**entry)

    def add(self, outcome: FinishedTrial) -> None:
        if self.path is None:
            return
        with writing(self.path), self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({"search": self.search} | outcome._asdict()))
            file.flush()
            os.fsync(file.fileno())


def fingerprint(*parts: Any) -> str:
    """Return a digest of arrays, columns, nouns, models and plain values, `threads` aside.

    >>> fingerprint(np.zeros(2), "a") == fingerprint(np.zeros(2), "a") != fingerprint(np.ones(2))
    True
    """
    digest = hashlib.sha256()
    for piece in _pieces(parts):
        digest.update(len(piece).to_bytes(8, "little"))
        digest.update(piece)
    return digest.hexdigest()


def _pieces(part: Any) -> Iterator[bytes | memoryview]:
    yield type(part).__name__.encode()
    if dataclasses.is_dataclass(part):
        held = vars(part) | ({"values": part.stored} if isinstance(part, Documents) else {})
        yield from _pieces({field.name: held.get(field.name) for field in dataclasses.fields(part)})
    elif isinstance(part, Mapping):
        yield from _pieces([[key, part[key]] for key in sorted(part) if key != "threads"])
    elif isinstance(part, list | tuple):
        for inner in [len(part), *part]:
            yield from _pieces(inner)
    elif isinstance(part, np.ndarray):
        yield f"{part.dtype}{part.shape}".encode()
        yield np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
    elif isinstance(part, pl.Series):
        yield str(part.dtype).encode()
        yield part.cast(pl.String).to_frame("cell").write_csv(quote_style="non_numeric").encode()
    elif is_sparse(part):
        yield from _pieces([part.indptr, part.indices, part.data])
    else:
        yield repr(part).encode()
