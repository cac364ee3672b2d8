"""From what the caller typed to the files that it means, and what those files hold."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from rankwise.core.errors import InputError
from rankwise.core.types import PathLike
from rankwise.data.tables.columns import (
    DOCUMENTS,
    INTERACTIONS,
    Columns,
    match_roles,
    parse_columns,
)
from rankwise.io.datasets import DATASETS, fetch_dataset
from rankwise.io.layout import header_of
from rankwise.io.source import Source
from rankwise.io.style import Style
from rankwise.io.tables import as_text, text_form, typed_frame

Paths: TypeAlias = PathLike | Iterable[PathLike]
Part: TypeAlias = Literal["ratings", "items"] | None


def files_of(paths: Paths, part: Part = None) -> list[PathLike]:
    """A data set's name stands for its `part`, and a folder for its Parquet or Netflix files."""
    several = isinstance(paths, Iterable) and not isinstance(paths, str)
    given = list(paths) if several and not hasattr(paths, "columns") else [paths]  # type: ignore[arg-type]
    files: list[PathLike] = []
    for path in given or [None]:
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                "Expected the path of a file. For a frame, use the from_frame methods."
            )
        name = os.fspath(path)
        if part is not None and name in DATASETS and not os.path.isfile(name):  # noqa: PTH113
            files.append(getattr(fetch_dataset(name), part))
        else:
            files += _files_in(Path(name)) if os.path.isdir(name) else [name]  # noqa: PTH112
    return files


def _files_in(folder: Path) -> list[Path]:
    """Sorted as people count, since among repeated rows the later file's is the last."""
    # Spark and Hive keep unfinished parts under names that start with an underscore or a dot.
    found = list(folder.glob("mv_*.txt")) or [
        file
        for file in folder.rglob("*.parquet")
        if file.is_file() and not any(name[0] in "._" for name in file.relative_to(folder).parts)
    ]
    padded = {file: re.sub(r"\d+", lambda run: run[0].zfill(20), str(file)) for file in found}
    return sorted(found, key=padded.__getitem__) or [folder]


def sources_of(paths: Paths, encoding: str | None, part: Part = None) -> list[Source]:
    return [Source.at(file, encoding) for file in files_of(paths, part)]


def source_of(path: PathLike, encoding: str | None, part: Part = None) -> Source:
    first, *others = sources_of(path, encoding, part)
    if others:
        raise InputError(f"Expected one file here, not {len(others) + 1:,}.")
    return first


def holds_documents(
    path: PathLike, *, columns: Columns = None, encoding: str | None = None
) -> bool:
    """Whether a file is LETOR, or a table with a query column, and so not interactions."""
    style, named = Style.of(encoding), parse_columns(columns)
    source = sources_of(path, style.encoding, "ratings")[0]
    if (form := text_form(source)) not in (None, "table", "MovieLens", "JSON"):
        return form == "LETOR"
    own = {role: name for role, name in named.items() if role != "user"}
    names = _names_as_documents(source, own, style)
    roles = match_roles(names, DOCUMENTS, own)
    users = match_roles(names, INTERACTIONS, {r: n for r, n in named.items() if r != "query"})
    if "query" not in roles or ("user" in named and "user" in users):
        return False
    return "query" in named or "grade" in roles or "user" not in users


def has_features_and_no_item(source: Source, named: Mapping[str, str], style: Style) -> bool:
    """Whether a table has a query, a grade and features. One other column may be an item's."""
    if text_form(source) not in (None, "table", "JSON") or named.get("item"):
        return False
    names = _names_as_documents(source, named, style)
    return list(match_roles(names, DOCUMENTS, named)) == ["query", "grade"] and len(names) > 3


def _names_as_documents(source: Source, named: Mapping[str, str], style: Style) -> Sequence[str]:
    if (typed := typed_frame(source)) is not None:
        return typed.collect_schema().names()
    return header_of(as_text(source, DOCUMENTS, named), DOCUMENTS, named, style.separator)
