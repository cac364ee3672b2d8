"""A table from a file of any supported format, with the roles of its columns found."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from rankwise.core import limits
from rankwise.core.errors import InputError
from rankwise.data.ids import typed_ids
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.documents import require_dense_size
from rankwise.data.tables.table import Table
from rankwise.io.delimited import read_rows
from rankwise.io.known_layouts import Form, form_of
from rankwise.io.layout import layout_of
from rankwise.io.source import Source, too_large_unpacked
from rankwise.io.style import Style

_NUMERIC_ROLES = ["rating", "weight", "grade", "rank", "score"]
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: Source, kind: Kind, named: Mapping[str, str], style: Style, *, verbatim: bool = False
) -> Table:
    """Read the columns that this kind of table uses, or with `verbatim` every cell as typed."""
    if (typed := typed_frame(source)) is not None:
        with _explained(source.name, "a table"):
            table = Table.of(pl.DataFrame(schema=typed.collect_schema()), kind, named, source.name)
            used = list(dict.fromkeys(table.roles.values()))
            every = verbatim or kind.uses_other_columns
            frame = (typed if every else typed.select(pl.selectors.by_name(used))).collect()
        return replace(table, frame=frame, decimal=style.decimal, dates=style.dates)

    source = as_text(source)
    layout = layout_of(source, kind, named, style.separator)
    require_dense_size(source.name, 0, len(layout.names) - len(layout.roles))
    used = set(layout.roles.values())
    wanted = [n for n in layout.names if verbatim or kind.uses_other_columns or n in used]
    textual = {name for role, name in layout.roles.items() if role not in _NUMERIC_ROLES}
    frame, lines = read_rows(source, layout, wanted, set() if verbatim else set(wanted) - textual)
    headed = layout.header is not None
    return Table(frame, layout.roles, source.name, lines, headed, style.decimal, style.dates)


def text_form(source: Source) -> Form | None:
    """Return the form of a text file, or None for Parquet, Arrow and workbooks."""
    binary = _is_folder(source) or source.magic.startswith((b"PAR1", b"ARROW1", *_WORKBOOK))
    return None if binary else form_of(source.head)


def typed_frame(source: Source) -> pl.LazyFrame | None:
    """Return the contents of a format that keeps its columns' types, or else None."""
    if _is_folder(source):
        return _partitioned(Path(source.name))
    if source.magic.startswith(b"PAR1"):
        plain = isinstance(source.content, Path) and not source.is_packed
        with _explained(source.name, "Parquet"):
            content = source.content if plain else source.read()
            lazy = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            lazy.collect_schema()
            return lazy
    if source.magic.startswith(b"ARROW1"):
        with _explained(source.name, "Arrow"):
            return pl.read_ipc(source.read()).lazy()
    return _json(source).lazy() if text_form(source) == "JSON" else None


def as_text(source: Source) -> Source:
    """Return a workbook's first sheet as CSV, so that the rules for text apply to it."""
    if not source.magic.startswith(_WORKBOOK):
        return source
    import fastexcel

    content = source.read()
    with _explained(source.name, "an Excel workbook", fastexcel.FastExcelError, zipfile.BadZipFile):
        if content.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if not any(member.filename.startswith("xl/") for member in members):
                raise InputError(f"{source.name} is a zip archive. Unpack it, and give one file.")
            if sum(member.file_size for member in members) > limits.MAX_DECOMPRESSED_BYTES:
                raise too_large_unpacked(source.name)
        book = fastexcel.read_excel(content)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        )
        sheet = next((pl.DataFrame(sheet) for sheet in sheets if sheet.height), pl.DataFrame())
    return Source(source.name, sheet.write_csv(include_header=False).encode(), "utf_8")


def _is_folder(source: Source) -> bool:
    return isinstance(source.content, Path) and source.content.is_dir()


def _partitioned(folder: Path) -> pl.LazyFrame:
    """Read every Parquet file below a folder. A name such as day=3 on the way is a column."""
    parts = []
    for file in sorted(folder.rglob("*")):
        steps = file.relative_to(folder).parts
        hidden = any(step.startswith(("_", ".")) for step in steps)
        if hidden or not file.is_file() or file.suffix.lower() not in (".parquet", ".pq", ""):
            continue
        with _explained(str(file), "Parquet"):
            part = pl.scan_parquet(file, glob=False, hive_partitioning=False)
            stored = part.collect_schema().names()
        keys = dict(step.split("=", 1) for step in steps[:-1] if "=" in step)
        parts.append(
            part.with_columns(
                pl.lit(typed_ids(pl.Series([unquote(value)]))).first().alias(key)
                for key, value in keys.items()
                if key not in stored
            )
        )
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet files in it. Give a file.")
    return pl.concat(parts, how="diagonal_relaxed")


def _json(source: Source) -> pl.DataFrame:
    text = b"".join(source.blocks())
    try:
        if text.lstrip().startswith(b"["):
            return pl.read_json(text, infer_schema_length=None)
        return pl.read_ndjson(text, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, RuntimeError) as error:
        place = "" if text.lstrip().startswith(b"[") else _first_bad_line(text)
        raise InputError(
            f"{source.name}{place} cannot be read as JSON Lines, and may be cut off. "
            "Give one whole object a line, with one type of value under each key."
        ) from error


def _first_bad_line(text: bytes) -> str:
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            if line.strip() and not isinstance(json.loads(line), dict):
                return f", line {number}:"
        except (ValueError, RecursionError):
            return f", line {number}:"
    return ""


@contextmanager
def _explained(name: str, what: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, *errors) as error:
        raise InputError(
            f"{name} cannot be read as {what}. It may be cut off or damaged: copy or export it "
            f"again. ({str(error).partition(chr(10))[0][:200]})"
        ) from error
