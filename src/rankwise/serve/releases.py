"""Versions of a model file: the copy that is served, when to look for another, and the swap."""

import hashlib
import math
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rankwise.core.errors import ModelFileError

if TYPE_CHECKING:
    from rankwise.data.catalogue.items import Items

RELOAD_MARK = "reload"

_NAME_DIGITS = 12
_SETTLE_SECONDS = 0.2
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2, 600


@dataclass(frozen=True)
class Release:
    """Which model is served.

    Attributes:
        name: What answers call it. For a file, the start of its SHA-256.
        written_at: When it was written, in seconds since 1970.
        file: Where it was read from.
        reload_mark: A file whose presence has the supervisor read the model again.
    """

    name: str
    written_at: float
    file: Path | None = None
    reload_mark: Path | None = None

    def ask_for_reload(self) -> None:
        """Have every worker take up the file anew, and let go of the copy in use."""
        if self.reload_mark is not None:
            with suppress(OSError):
                self.reload_mark.touch()


@dataclass(frozen=True)
class Reloads:
    """How the attempts to take up a new file went. `error` is that of the latest, if it failed."""

    swapped: int = 0
    failed: int = 0
    error: str | None = None


@dataclass(frozen=True)
class Load:
    """An order to load and warm a model beside the one in use. The reply is a `Loaded`.

    `models` has the file and release of the control, and of each other arm that has its own. With
    `refuses_collapse`, none may have been trained on far less than the one that it replaces.
    """

    models: dict[str, tuple[Path, Release]]
    items: "Items | None"
    refuses_collapse: bool


@dataclass(frozen=True)
class Loaded:
    """How a `Load` went."""

    error: str | None
    warnings: list[str]


@dataclass(frozen=True)
class Settle:
    """An order to serve the model just loaded, or else to drop it."""

    swap: bool
    reloads: Reloads


class PrivateCopy:
    """A copy of a model file, for workers to map into memory.

    If they mapped the file itself, a `cp` over it would change their arrays under them. The copy is
    held open, so that it outlasts whatever cleans the temporary folder.

    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "model.rw").write_text("abc")
    >>> copy = PrivateCopy(folder / "model.rw", folder)
    >>> copy.path.unlink()
    >>> copy.restore(folder)
    >>> copy.path.read_text(), copy.release.name
    ('abc', 'ba7816bf8f01')
    >>> copy.discard()
    """

    def __init__(self, model: Path, folder: Path) -> None:
        self.name = model.name
        try:
            written_at, self.file = model.stat().st_mtime, model.open("rb")
        except OSError as error:
            raise ModelFileError(f"Cannot read {model}: {error.strerror}.") from error
        with self.file:  # the original, whose place the copy then takes
            self._copy_into(folder)
        digest = hashlib.file_digest(self.file, "sha256").hexdigest()
        self.release = Release(digest[:_NAME_DIGITS], written_at, model, folder / RELOAD_MARK)

    def restore(self, folder: Path) -> None:
        """Write the copy again, if it has been removed."""
        if not self.path.exists():
            self.file.seek(0)
            self._copy_into(folder)

    def discard(self) -> None:
        """Remove the copy."""
        self.file.close()
        shutil.rmtree(self.path.parent, ignore_errors=True)

    def _copy_into(self, folder: Path) -> None:
        try:
            with ExitStack() as on_failure:
                path = Path(tempfile.mkdtemp(dir=folder), self.name)
                on_failure.callback(shutil.rmtree, path.parent)
                with path.open("wb") as copy:
                    shutil.copyfileobj(self.file, copy)
                on_failure.pop_all()
        except OSError as error:
            problem = f"Cannot copy {self.name} to {folder}: {error.strerror}."
            raise ModelFileError(problem) from error
        self.file.close()
        self.path, self.file = path, path.open("rb")


def locked(folder: Path) -> Path:
    """Lock a temporary folder, which systemd-tmpfiles then leaves alone however old it gets."""
    if sys.platform == "linux":
        import fcntl

        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
    return folder


class Watcher:
    """Tells when to read some files again.

    Args:
        paths: The files.
        follows_changes: Whether a change is a reason. A read that failed always is, after a pause.

    >>> path = getfixture("tmp_path") / "model.rw"
    >>> watcher = Watcher([path], follows_changes=True)
    >>> before = watcher.is_due()
    >>> path.touch()
    >>> before, watcher.is_due()
    (False, True)
    """

    def __init__(self, paths: Sequence[Path], follows_changes: bool) -> None:
        self.paths, self.follows_changes = paths, follows_changes
        self.known: list[tuple[int, ...]] = []
        self.catch_up()

    def catch_up(self) -> None:
        """Take the files as they are now to be read."""
        now = self._look()
        if now != self.known:
            self.known, self.pause = now, _FIRST_RETRY_SECONDS
        self.retry_at = math.inf

    def retry_later(self) -> None:
        """Note that they could not be used. The cause, such as a full disk, may pass."""
        self.retry_at = time.monotonic() + self.pause
        self.pause = min(2 * self.pause, _LAST_RETRY_SECONDS)

    def is_due(self) -> bool:
        """Whether they have changed and then stayed the same, or another try is due."""
        now = self._look()
        if now == self.known:
            return time.monotonic() >= self.retry_at
        if not self.follows_changes:
            return False
        time.sleep(_SETTLE_SECONDS)
        return self._look() == now

    def _look(self) -> list[tuple[int, ...]]:
        return [_signature(path) for path in self.paths]


def _signature(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
