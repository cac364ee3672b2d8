"""Erasing people from stores and from model files."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, OutputError, SettingError
from rankwise.core.progress import note
from rankwise.core.types import Array, PathLike
from rankwise.data.log.clock import Clock, Horizon
from rankwise.data.log.crowd import Crowd, user_keys
from rankwise.data.log.histories import Histories
from rankwise.formats.loading import load
from rankwise.io.atomic import atomic_path
from rankwise.model.base import Model
from rankwise.model.state import Fields, decode, encode
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.store.location import is_database, shown
from rankwise.store.records import GUEST

REMAINS = (
    "Until the next training, their share in what was learned of items remains, such as item "
    "factors and counts. So does a digest of their id in the store, which keeps them out of that "
    "training. Your own files, a --log, backups and PostgreSQL's write-ahead log are not changed."
)
_TRIES = 5


def forget(
    targets: PathLike | Iterable[PathLike],
    users: Iterable[int | str] | int | str = (),
    *,
    sessions: Iterable[str] | str = (),
) -> None:
    """Erase people from stores and from model files.

    Args:
        targets: Each is a store or a model file.
        users: Their ids.
        sessions: Those of guests.
    """
    from rankwise.store.store import Store

    paths: Sequence[PathLike] = _listed(targets)
    people = {*map(str, _listed(users)), *(GUEST + session for session in _listed(sessions))}
    if not people:
        raise SettingError("Name a user or a session to forget.")
    # Stores come first, since they know the sessions that each user had as a guest.
    for path in filter(is_database, paths):
        with Store(path) as store:
            erased = store.erase(people)
            store.scrub()
        people |= erased.people
        note(f"Erased {erased.events:,} event(s) and {erased.lists:,} list(s) from {shown(path)}.")
    for path in paths:
        if not is_database(path):
            note(f"Erased {forget_in_file(Path(path), people):,} user(s) from {path}.")
    note(REMAINS)


def prune(targets: PathLike | Iterable[PathLike], older_than: str) -> None:
    """Delete from stores the events and lists that are older than a span, such as "90d"."""
    from rankwise.store.store import Store

    age = Horizon.parse(older_than)
    if age.unit is None:
        raise SettingError(f"An age is a span with its unit, such as 90d, not {older_than!r}.")
    before = time.time() - Clock(dated=True, per_second=1.0).span(age)
    stores = [path for path in _listed(targets) if is_database(path)]
    if not stores:
        raise SettingError("Only a store can be pruned. Name one.")
    for path in stores:
        with Store(path) as store:
            events, lists = store.prune(before)
        note(f"Pruned {events:,} event(s) and {lists:,} list(s) from {shown(path)}.")


def forget_in_file(path: Path, people: Collection[str]) -> int:
    """Write a model's file again without these users. Return how many of them it had."""
    for _ in range(_TRIES):
        version = _version(path)
        model = load(path, threads=1)
        stage = pipeline_of(model).stage
        rows = stage.histories.users.find(list(people)) if stage.serves == "users" else np.array([])
        if not (rows >= 0).any():
            return 0
        smaller = _without(model, stage.histories, rows[rows >= 0], people)
        with suppress(_Replaced):
            with atomic_path(path) as partial:
                smaller.save(partial)
                if _version(path) != version:
                    raise _Replaced
            return int((rows >= 0).sum())
    raise OutputError(f"{path} keeps being replaced. Try again once its training has finished.")


class _Replaced(Exception):
    """Another process wrote the file meanwhile, and its model must not be lost."""


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _without(model: Model, training: Histories, rows: Array, people: Collection[str]) -> Model:
    """Take the model apart as for its file, and put it together without these rows."""
    kept = np.delete(np.arange(len(training)), rows)
    if not len(kept):
        raise InputError("The model has no other users. Delete its file instead.")

    def rebuilt(kind: str, fields: Fields) -> Any:
        if kind == Histories.kind:
            others = replace(Histories(**fields).take(kept), trained=None)
            if others.limits is None:
                return others
            outliers = [name for name in others.limits.outliers if name not in people]
            return replace(others, limits=replace(others.limits, outliers=outliers))
        if kind == Crowd.kind:
            return Crowd(**fields).without(user_keys(people))
        if "user_factors" in fields:
            return fields | {"user_factors": fields["user_factors"][kept]}
        return fields

    arrays: dict[str, Array] = {}
    smaller: Model = decode(encode(model, arrays), arrays, rebuilt)
    return smaller


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
