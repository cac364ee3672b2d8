"""Versions of a model file, each kept as a private copy while it is served."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rankwise.core.errors import ModelFileError

_NAME_DIGITS = 12


@dataclass(frozen=True)
class Release:
    """Which model is served.

    Attributes:
        name: What answers call it. For a file, the start of its SHA-256.
        written_at: When it was written, in seconds since 1970.
    """

    name: str
    written_at: float


@dataclass(frozen=True)
class Reloads:
    """How the attempts to take up a new file went. `error` is that of the latest, if it failed."""

    swapped: int = 0
    failed: int = 0
    error: str | None = None


def private_copy(path: Path, folder: Path) -> tuple[Path, Release]:
    """Copy a model file into a new folder inside `folder`, and return the copy and its release.

    Workers map the copy into memory. If they mapped the file itself, a `cp` over it would change
    their arrays under them.

    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "model.rw").write_text("abc")
    >>> copy, release = private_copy(folder / "model.rw", folder)
    >>> copy.read_text(), release.name
    ('abc', 'ba7816bf8f01')
    """
    try:
        written_at = path.stat().st_mtime
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from error
    copy = Path(tempfile.mkdtemp(dir=folder), path.name)
    try:
        shutil.copyfile(path, copy)
    except OSError as error:
        shutil.rmtree(copy.parent)
        raise ModelFileError(f"Cannot copy {path} to {folder}: {error.strerror}.") from error
    with copy.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return copy, Release(digest[:_NAME_DIGITS], written_at)


class Watcher:
    """Tells when some files have changed, and then stayed the same from one look to the next.

    >>> path = getfixture("tmp_path") / "model.rw"
    >>> watcher = Watcher([path])
    >>> path.touch()
    >>> watcher.has_news(), watcher.has_news(), watcher.has_news()
    (False, True, False)
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.catch_up()

    def catch_up(self) -> None:
        """Take the files as they are now to be known."""
        self.known = self.previous = [_signature(path) for path in self.paths]

    def has_news(self) -> bool:
        """Look at the files once."""
        now = [_signature(path) for path in self.paths]
        settled, self.previous = now == self.previous, now
        if not settled or now == self.known:
            return False
        self.known = now
        return True


def _signature(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
