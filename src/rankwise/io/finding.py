"""From what the caller typed to the files that it means, and what those files hold."""

import os
from collections.abc import Iterable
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


def sources_of(
    paths: Paths, encoding: str | None, part: Literal["ratings", "items"] | None = None
) -> list[Source]:
    """A data set's name stands for its `part`, and the Netflix Prize's folder for its files."""
    one = isinstance(paths, str | os.PathLike) or not isinstance(paths, list | tuple | Iterable)
    given = [paths] if one or hasattr(paths, "columns") else list(paths)  # type: ignore[arg-type]
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError("Expected the path of a file. For a frame, use the from_frame methods.")
    files: list[PathLike] = []
    for path in map(os.fspath, given):  # type: ignore[arg-type]
        if part is not None and path in DATASETS and not os.path.isfile(path):  # noqa: PTH113
            files.append(getattr(fetch_dataset(path), part))
        else:
            netflix = sorted(Path(path).glob("mv_*.txt")) if os.path.isdir(path) else []  # noqa: PTH112
            files += netflix or [path]
    return [Source.at(file, encoding) for file in files]


def source_of(
    path: PathLike, encoding: str | None, part: Literal["ratings", "items"] | None = None
) -> Source:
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
    if (typed := typed_frame(source)) is not None:
        names = typed.collect_schema().names()
    else:
        names = header_of(as_text(source, DOCUMENTS, own), DOCUMENTS, own, style.separator)
    roles = match_roles(names, DOCUMENTS, own)
    users = match_roles(names, INTERACTIONS, {r: n for r, n in named.items() if r != "query"})
    if "query" not in roles or ("user" in named and "user" in users):
        return False
    return "query" in named or "grade" in roles or "user" not in users
