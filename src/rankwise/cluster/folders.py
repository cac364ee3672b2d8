"""A folder of lists, which workers write in parts and which appears whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike
from rankwise.io.atomic import check_output, writing


def part_in(folder: Path, number: int) -> Path:
    return folder / f"lists-{number:06}.parquet"


def check_folder(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that holds an input, or anything but the parts of earlier lists."""
    check_output(path, folder=True)
    folder = Path(path).resolve()
    if any(Path(each).resolve().is_relative_to(folder) for each in filter(None, inputs)):
        raise OutputError(f"{path} holds an input. Choose another folder for the lists.")
    held = set(folder.iterdir()) if folder.exists() else set()
    if held != {part_in(folder, at) for at in range(len(held))} or not all(map(Path.is_file, held)):
        raise OutputError(f"{path} holds more than earlier lists. Give a new or empty folder.")


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """Yield a draft, which takes the folder's place if the block ends well."""
    check_folder(path)
    folder = Path(path).resolve()
    draft, old = (folder.with_name(f".{folder.name}.{uuid4().hex}") for _ in range(2))
    try:
        with writing(path):
            draft.mkdir(parents=True)
            if folder.exists():
                shutil.copymode(folder, draft)
        yield draft
        check_folder(path)
        with writing(path):
            if folder.exists():
                folder.rename(old)
            draft.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
