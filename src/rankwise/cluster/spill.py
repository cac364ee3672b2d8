"""Arrays that grow on disk, so that the client need not hold them in memory."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import numpy as np

from rankwise.core.errors import OutputError
from rankwise.core.types import Array, PathLike


def joined_on_disk(parts: Iterable[Sequence[Array]], folder: PathLike | None) -> list[Array]:
    """Join the parts' first arrays end to end, and their second, and so on.

    The results are mapped from nameless files, which go when the arrays do.
    """
    try:
        with ExitStack() as opened:
            first, files = None, []
            for part in parts:
                if first is None:
                    first = [array[:0].copy() for array in part]
                    files = [opened.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in part]
                for file, array in zip(files, part, strict=True):
                    file.write(np.ascontiguousarray(array).data)
                    file.flush()
            return [
                np.asarray(np.memmap(file, like.dtype)).reshape(-1, *like.shape[1:])
                for file, like in zip(files, first or [], strict=True)
            ]
    except OSError as error:
        where = folder or tempfile.gettempdir()
        raise OutputError(f"Cannot write scratch files in {where}: {error.strerror}.") from error
