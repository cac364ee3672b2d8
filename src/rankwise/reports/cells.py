"""A study's work, cut into cells that are each kept as soon as they finish.

A cell's file is named by a hash of its function, its settings, the data and the release. So a
study that was killed does only what is left, and a changed input never finds an old result.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from rankwise.core.errors import ModelFileError
from rankwise.core.progress import muted, note, track
from rankwise.core.types import Array, PathLike
from rankwise.core.version import __version__
from rankwise.io.container import read_container, write_container
from rankwise.model.state import decode, encode
from rankwise.reports.folders import make_folder
from rankwise.tuning.journal import fingerprint

Result: TypeAlias = dict[str, Any]
Key = TypeVar("Key")


class Cells:
    """Runs `work(data, **settings)` for each cell that `folder` does not hold yet.

    A result is a dict of whatever a model file can hold. For an executor that uses other
    processes, `work` is a module's own function, and the data and settings can be pickled.
    With no folder, every cell is run and nothing is kept.
    """

    def __init__(
        self, folder: PathLike | None, data: Any, executor: Executor | None = None
    ) -> None:
        self.folder = None if folder is None else Path(folder)
        self.data = data
        self.executor = executor
        self.fingerprint = None if folder is None else fingerprint(data)

    def run(
        self,
        work: Callable[..., Result],
        cells: Sequence[Mapping[str, Any]],
        description: str = "Running the study",
    ) -> list[Result]:
        """Return each cell's result, in order. `threads` is no part of a cell's identity."""
        if self.folder is None:
            done = dict(track(self._finish(work, dict(enumerate(cells))), description, len(cells)))
            return [done[number] for number in range(len(cells))]
        make_folder(self.folder)
        identity = __version__, work.__module__, work.__qualname__, self.fingerprint
        paths = [self.folder / f"{fingerprint(identity, cell)[:32]}.cell" for cell in cells]
        results: dict[Path, Result] = {}
        for path in filter(Path.exists, paths):
            with suppress(ModelFileError):  # a damaged cell is simply run again
                stored, tensors, _ = read_container(path)
                results[path] = decode(stored, tensors)
        if results:
            note(f"Reusing {len(results)} of {len(set(paths))} cells from {self.folder}.")
        left = {path: cell for path, cell in zip(paths, cells, strict=True) if path not in results}
        for path, result in track(self._finish(work, left), description, len(left)):
            arrays: dict[str, Array] = {}
            layout = encode(result, arrays)
            write_container(path, layout, arrays)
            results[path] = decode(layout, arrays)  # the very types that a resumed study sees
        return [results[path] for path in paths]

    def _finish(
        self, work: Callable[..., Result], cells: dict[Key, Mapping[str, Any]]
    ) -> Iterator[tuple[Key, Result]]:
        if self.executor is None:
            for key, settings in cells.items():
                yield key, _quietly(work, self.data, settings)
            return
        submit = self.executor.submit
        futures = {submit(_quietly, work, self.data, cell): key for key, cell in cells.items()}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()


def _quietly(work: Callable[..., Result], data: Any, settings: Mapping[str, Any]) -> Result:
    with muted():
        return work(data, **settings)
