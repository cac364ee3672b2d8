"""The record of finished trials, from which a killed search resumes."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, OutputError
from rankwise.core.types import PathLike
from rankwise.io.atomic import check_output, write_text
from rankwise.model.base import Model

_HEADER = '{"rankwise_journal": 1}'


@dataclass(frozen=True)
class FinishedTrial:
    """One trial. `rungs` holds [step, least loss so far] wherever the pruner was asked."""

    number: int
    settings: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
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
                self._recall(line)

    def _recall(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            if entry.pop("search") == self.search:
                self.outcomes[entry["number"]] = FinishedTrial(**entry)
        except (ValueError, TypeError, LookupError, AttributeError):
            return  # torn by a kill; its trial runs again

    def add(self, outcome: FinishedTrial) -> None:
        if self.path is None:
            return
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"search": self.search} | dataclasses.asdict(outcome)))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OutputError(f"Cannot write {self.path}: {error.strerror}.") from error


def fingerprint(*parts: Any) -> str:
    """Return a digest of arrays, columns, nouns, models' settings and plain values.

    >>> fingerprint(np.zeros(2), "a") == fingerprint(np.zeros(2), "a") != fingerprint(np.ones(2))
    True
    """
    digest = hashlib.sha256()

    def add(part: Any) -> None:
        digest.update(f"<{type(part).__name__}>".encode())
        if isinstance(part, Model):
            add({name: value for name, value in part.get_params().items() if name != "threads"})
        elif dataclasses.is_dataclass(part):
            add({field.name: getattr(part, field.name) for field in dataclasses.fields(part)})
        elif isinstance(part, Mapping):
            add(sorted(part.items()))
        elif isinstance(part, list | tuple):
            add(len(part))
            for inner in part:
                add(inner)
        elif isinstance(part, pl.Series):
            digest.update(part.cast(pl.String).to_frame("cells").write_csv().encode())
        elif isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(repr(part).encode())

    add(parts)
    return digest.hexdigest()[:32]
