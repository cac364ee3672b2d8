"""The folders that a study writes."""

from pathlib import Path

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike


def make_folder(path: PathLike) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make the folder {path}: {error.strerror}.") from error
    return Path(path)
