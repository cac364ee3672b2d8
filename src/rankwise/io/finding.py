"""From what the caller typed to the files that it means: data sets, folders, globs and archives."""

import glob
import io
import os
import re
import zipfile
from collections.abc import Iterable, Sized
from fnmatch import fnmatch
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import Literal, TypeAlias

from rankwise.core import limits
from rankwise.core.errors import InputError, warn
from rankwise.core.forking import require_working_tables
from rankwise.core.types import PathLike
from rankwise.io.databases import database_source
from rankwise.io.datasets import DATASETS, fetch_dataset
from rankwise.io.source import ZIP, Source, opening, require_unpacked_size
from rankwise.store.location import Location, is_database

Paths: TypeAlias = PathLike | Iterable[PathLike]
Part: TypeAlias = Literal["ratings", "items"] | None

# Spark and Hive keep markers and unfinished parts under names that start with _ or a dot.
_NOT_DATA = re.compile(
    r"(^|/)([._]|(readme|licen[cs]e|success|schema)[^/]*$)|(manifest|metadata)(\.json)?$"
    r"|(\.(crc|md|rw|log|ya?ml|query|group)|\$folder\$)$",
    re.IGNORECASE,
)
_MARKER = re.compile(r"_SUCCESS|_\w*metadata|_(started|committed)_\d+|.*\.crc")
# The files of such a table include rows that its log says were deleted or replaced.
_LOGGED_TABLES = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json*": "Iceberg"}


def files_of(paths: Paths, part: Part = None) -> list[PathLike]:
    """A data set's name stands for its `part`, and a folder or a glob for the data files in it."""
    several = isinstance(paths, Iterable) and not isinstance(paths, str)
    given = list(paths) if several and not hasattr(paths, "columns") else [paths]  # type: ignore[arg-type]
    files: list[PathLike] = []
    for path in given or [None]:
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                "Expected the path of a file. For a frame, use the from_frame methods."
            )
        name = os.fspath(path)
        if is_database(name):
            files.append(name)
            continue
        with opening(name):
            if part is not None and name in DATASETS and not Path(name).is_file():
                files.append(getattr(fetch_dataset(name), part))
            elif Path(name).is_dir() or (re.search(r"[*?[]", name) and not Path(name).exists()):
                files += _parts(name)
            elif len(given) == 1 or not _MARKER.fullmatch(Path(name).name):
                files.append(name)
    for folder in {Path(file).absolute().parent for file in files if str(file).endswith("parquet")}:
        _refuse_logged_table(folder)
    if not files:
        raise _no_data(str(given[0]))
    return files


def sources_of(paths: Paths, encoding: str | None, part: Part = None) -> list[Source]:
    """Open each file that is meant. A zip archive stands for the data files in it."""
    require_working_tables()
    sources = []
    for file in files_of(paths, part):
        if is_database(file):
            sources.append(database_source(Location.of(file), wants_log=part == "ratings"))
        else:
            sources += _members(Source.at(file, encoding))
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    sources[0].is_part = isinstance(given, Sized) and len(given) == 1
    for earlier, source in pairwise(sources):
        source.first_query = earlier.first_query + len(earlier.query_sizes)
    return sources


def _parts(name: str) -> list[str]:
    """Return the data files below a folder, or among and below what a glob matches."""
    steps = Path(name).parts
    fixed = steps if Path(name).is_dir() else [*takewhile(lambda s: glob.escape(s) == s, steps)]
    root, pattern = Path(*fixed), "/".join(steps[len(fixed) :] or ["*"])
    found: set[str] = set()
    for each in (pattern, f"{pattern}/**"):
        matches = glob.iglob(each, root_dir=root, recursive=True)  # noqa: PTH207
        found.update(Path(match).as_posix() for match in islice(matches, limits.MAX_PARTS + 1))
        _require_few_parts(name, len(found))
    files = [str(root / file) for file in _data(found) if (root / file).is_file()]
    chosen = [file for file in files if re.search(r"\.parquet$|\bmv_\d+\.txt$", file)] or files
    if not chosen:
        raise _no_data(name)
    if others := sorted(set(files) - set(chosen)):
        warn(f"{name} has files of another format, such as {others[0]}, which were left out.")
    if {"train", "test"} <= {Path(file).name.partition(".")[0] for file in chosen}:
        raise InputError(f"{name} holds both train and test. Give one, or name both files.")
    return chosen


def _data(names: Iterable[str]) -> list[str]:
    """Sorted as people count, since among repeated rows the later file's is the last."""
    kept = [name for name in names if not _NOT_DATA.search(name)]
    return sorted(kept, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def _members(source: Source) -> list[Source]:
    if not source.magic.startswith(ZIP):
        return [source]
    with opening(source.name):
        archive = zipfile.ZipFile(source.file or io.BytesIO(source.read()))
    members = archive.infolist()
    _require_few_parts(source.name, len(members))
    packed = source.file.stat().st_size if source.file else len(source.read())
    require_unpacked_size(source.name, sum(member.file_size for member in members), packed)
    if any(member.filename.startswith("xl/") for member in members):
        return [source]  # a workbook
    for marker, what in _LOGGED_TABLES.items():
        if any(fnmatch(f"/{member.filename}", f"*/{marker}*") for member in members):
            raise _logged_table(source.name, what)
    names = _data(member.filename for member in members if not member.filename.endswith("/"))
    if not names:
        raise _no_data(source.name)
    return [Source(f"{source.name}/{n}", zipfile.Path(archive, n), source.encoding) for n in names]


def _no_data(name: str) -> InputError:
    return InputError(f"There is no data file in {name}. Check the path.")


def _require_few_parts(name: str, count: int) -> None:
    if count > limits.MAX_PARTS:
        raise InputError(
            f"{name} holds more than the limit of {limits.MAX_PARTS:,} files. Join them into fewer."
        )


def _refuse_logged_table(folder: Path) -> None:
    """A table's partitions may lie any number of folders below its log."""
    for home in (folder, *folder.parents):
        for marker, what in _LOGGED_TABLES.items():
            if any(home.glob(marker)):
                raise _logged_table(str(home), what)


def _logged_table(name: str, what: str) -> InputError:
    return InputError(
        f"{name} is a table in {what} format, and its files may hold deleted rows. Export it to "
        "Parquet, or read it with its own library and pass the frame."
    )
