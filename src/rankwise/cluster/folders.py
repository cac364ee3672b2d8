"""A folder of lists, which workers write in parts and which appears whole or not at all."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike
from rankwise.io.atomic import check_output

_PART = re.compile(r"lists-\d+\.parquet")


def part_in(folder: Path, number: int) -> Path:
    return folder / f"lists-{number:06}.parquet"


def check_folder(path: PathLike) -> None:
    """Refuse a path that holds anything but earlier lists, since it is to be replaced."""
    folder = Path(path)
    check_output(folder, folder=True)
    if folder.exists() and not all(_PART.fullmatch(each.name) for each in folder.iterdir()):
        raise OutputError(f"{path} holds more than earlier lists. Give a new or empty folder.")


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """Yield a draft, which takes the folder's place if the block ends well."""
    check_folder(path)
    folder = Path(path).resolve()
    draft, old = (folder.with_name(f".{folder.name}.{uuid4().hex}") for _ in range(2))
    try:
        draft.mkdir(parents=True)
        if folder.exists():
            shutil.copymode(folder, draft)
        yield draft
        check_folder(folder)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
