"""Writing a file so that its path holds either the old content or the new, never a part."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), *, folder: bool = False) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    target = Path(path)
    try:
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
    except OutputError:
        raise
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path to write, and move it onto `path` once the block ends without error.

    Only a kill can leave the hidden file behind, and its name ends in `.partial`.
    """
    if (descriptor := _descriptor(Path(path))) is not None and Path(path).is_file():
        # Opening the file again would empty it, though the shell may have opened it to append.
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "output")
            try:
                with (
                    Path(folder, "output").open("rb") as whole,
                    open(descriptor, "wb", closefd=False) as out,
                ):
                    shutil.copyfileobj(whole, out)
            except OSError as error:
                raise _cannot_write(path, error) from error
        return
    if is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        partial.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, partial)
        mode = partial.stat().st_mode
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.chmod(mode)  # a writer may have replaced the file with a private one
        partial.replace(target)
    except OutputError:
        raise
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        if partial.exists():
            partial.unlink()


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


def _cannot_write(path: PathLike, error: OSError) -> OutputError:
    return OutputError(f"Cannot write {path}: {error.strerror or error}.")
