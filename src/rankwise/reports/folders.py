"""The folders that a study writes."""

from collections.abc import Sequence
from pathlib import Path

from rankwise.core.errors import OutputError
from rankwise.core.types import PathLike
from rankwise.io.atomic import check_output


def make_folder(path: PathLike) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make the folder {path}: {error.strerror}.") from error
    return Path(path)


def check_folder(out: PathLike, files: Sequence[str], inputs: Sequence[PathLike] = ()) -> None:
    """Refuse a folder that cannot be written, or where a result would replace an input."""
    check_output(out, folder=True)
    for file in files if Path(out).exists() else []:
        check_output(Path(out, file), inputs)
