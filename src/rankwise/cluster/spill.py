"""Arrays that grow on disk, so that the client need not hold them in memory."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack

import numpy as np

from rankwise.core.types import Array, PathLike
from rankwise.io.atomic import writing


def joined_on_disk(
    parts: Iterable[Mapping[str, Array | None]], folder: PathLike | None
) -> dict[str, Array]:
    """Join the parts' arrays of each name end to end. A name with None is left out.

    The results are mapped from nameless files, which go when the arrays do.
    """
    files, empty = {}, {}
    with writing(f"scratch files in {folder or tempfile.gettempdir()}"), ExitStack() as opened:
        for name, array in (each for part in parts for each in part.items()):
            if array is None:
                continue
            if name not in files:
                files[name] = opened.enter_context(tempfile.TemporaryFile(dir=folder))
                empty[name] = array[:0].copy()
            files[name].write(np.ascontiguousarray(array).data)
            files[name].flush()
        return {
            name: np.asarray(np.memmap(files[name], like.dtype)).reshape(-1, *like.shape[1:])
            for name, like in empty.items()
        }
