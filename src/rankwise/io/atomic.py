"""Writing a file so that its path holds either the old content or the new, never a part."""

import glob
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike

_OWNER_ONLY, _USUAL = 0o600, 0o666  # less the umask
_CREATE = os.O_CREAT | os.O_EXCL | os.O_WRONLY
_OPEN_FILES = Path("/proc/self/fd")


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), *, folder: bool = False) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    target = Path(path)
    with writing(path):
        for source in inputs:
            if target.exists() and Path(source).exists() and target.samefile(source):
                raise OutputError(f"{path} is also an input. Choose another path for the output.")
        if target.exists() and target.is_dir() != folder:
            found, wanted = ("file", "folder") if folder else ("folder", "file")
            raise OutputError(f"{path} is a {found}. Give the path of a {wanted} to write.")
        if is_stream(target):
            return
        home = target.resolve() if folder else target.resolve().parent
        while folder and not home.exists():
            home = home.parent
        if not home.is_dir():
            raise OutputError(f"Cannot write {path}: there is no folder {home}. Create it first.")
        tempfile.TemporaryFile(dir=home).close()


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn the system's error into one that names what could not be written."""
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def atomic_path(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield a path to open and write, whose content replaces `path` if the block ends well.

    A file that is replaced keeps its mode. A new one that is `private` is its owner's alone.
    """
    if (descriptor := _descriptor(Path(path))) is not None and Path(path).is_file():
        # Opening the file again would empty it, though the shell may have opened it to append.
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "output")
            with (
                writing(path),
                Path(folder, "output").open("rb") as whole,
                open(descriptor, "wb", closefd=False) as out,
            ):
                shutil.copyfileobj(whole, out)
    elif is_stream(Path(path)):
        yield Path(path)
    else:
        mode = _OWNER_ONLY if private else _USUAL
        with writing(path), _replacing(Path(path).resolve(), mode) as draft:
            yield draft


@contextmanager
def _replacing(target: Path, mode: int) -> Iterator[Path]:
    """The draft has no name until it is whole, where the file system allows that."""
    stem = f".{target.name[:100]}."
    _remove_abandoned(target.parent, stem)
    hidden = target.with_name(f"{stem}{secrets.token_hex(4)}.partial")
    mode = _OWNER_ONLY if target.exists() else mode
    nameless = _nameless(target.parent, mode)
    descriptor = os.open(hidden, _CREATE, mode) if nameless is None else nameless
    try:
        with os.fdopen(descriptor, "wb") as held:
            _lock(descriptor)
            draft = hidden if nameless is None else _OPEN_FILES / str(nameless)
            yield draft
            os.fsync(descriptor)
            if target.exists():
                _copy_access(target, draft)
            if nameless is not None:
                os.link(draft, hidden, src_dir_fd=nameless)  # with a dir_fd, links are followed
            if sys.platform == "win32":
                held.close()  # an open file cannot be moved there
            hidden.replace(target)
    finally:
        hidden.unlink(missing_ok=True)


def _nameless(folder: Path, mode: int) -> int | None:
    """Open a file that the system removes if this process is killed."""
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):  # such as on NFS
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _lock(descriptor: int) -> bool:
    """Mark a draft as being written, and return whether no other process has."""
    if sys.platform == "win32":
        return False
    import fcntl

    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _remove_abandoned(folder: Path, stem: str) -> None:
    """Remove the drafts of this file that a killed process left. Its lock ended with it."""
    for draft in folder.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            if draft.is_file():
                with draft.open("rb+") as file:
                    if _lock(file.fileno()):
                        draft.unlink()


def _copy_access(old: Path, new: Path) -> None:
    """Let the same people read the new file, such as a server that runs as another user."""
    before = old.stat()
    mode = stat.S_IMODE(before.st_mode)
    if sys.platform != "win32":
        for owner in (-1, before.st_uid):  # the group, and then the owner, which only root may set
            with suppress(OSError):
                os.chown(new, owner, before.st_gid)
        if new.stat().st_gid != before.st_gid:
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # another group gains nothing
    new.chmod(mode)


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def is_stream(path: Path) -> bool:
    """Whether a path names a device, a pipe or an open descriptor, which cannot be replaced."""
    return path.is_char_device() or path.is_fifo() or _descriptor(path) is not None


def _descriptor(path: Path) -> int | None:
    """Return the open descriptor that a path such as /dev/stdout stands for."""
    for _ in range(8):  # links may lead to it, or go round in a circle
        if found := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", os.path.abspath(path)):  # noqa: PTH100
            return int(found[1])
        path = path.parent / path.readlink() if path.is_symlink() else path
    return None
