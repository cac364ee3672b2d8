"""A table from a file of any supported format, with the roles of its columns found."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from rankwise.core import limits
from rankwise.core.errors import InputError, warn
from rankwise.data.ids import typed_ids
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.documents import require_dense_size
from rankwise.data.tables.numbers import proven_mark
from rankwise.data.tables.table import Table
from rankwise.io.delimited import read_rows
from rankwise.io.dialect import cells_of
from rankwise.io.known_layouts import Form, form_of
from rankwise.io.layout import Layout, header_of, layout_of
from rankwise.io.source import Source, too_large_unpacked, unpacks_too_far
from rankwise.io.style import Style

_NUMERIC_ROLES = ["rating", "weight", "grade", "rank", "score"]
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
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
            typed = typed if every else typed.select(pl.selectors.by_name(used))
            rows = typed.select(pl.len()).collect().item()
            if 4 * rows * len(typed.collect_schema()) > limits.MAX_DECOMPRESSED_BYTES:
                raise too_large_unpacked(source.name, "Give fewer rows or columns.")
            frame = typed.collect()
        return replace(table, frame=frame, decimal=style.decimal, dates=style.dates)

    source = as_text(source, kind, named)
    layout = layout_of(source, kind, named, style.separator)
    require_dense_size(source.name, 0, len(layout.names) - len(layout.roles))
    in_roles = set(layout.roles.values())
    wanted = [n for n in layout.names if verbatim or kind.uses_other_columns or n in in_roles]
    textual = {name for role, name in layout.roles.items() if role not in _NUMERIC_ROLES}
    numeric = set(wanted) - textual
    decimal = style.decimal or _decimal_mark(source, layout, numeric)
    semicolons = layout.separator == ";"
    as_doubles = not verbatim and (decimal == "point" or (decimal is None and not semicolons))
    frame, lines = read_rows(source, layout, wanted, numeric if as_doubles else set())
    headed = layout.header is not None
    table = Table(frame, layout.roles, source.name, lines, headed, decimal, style.dates, semicolons)
    return _without_totals(table, kind)


def _decimal_mark(source: Source, layout: Layout, numeric: set[str]) -> str | None:
    """A file has one decimal mark, so 4,5 in one column settles 1.234 in another."""
    rows = (cells_of(row[:4000], layout.separator) for row in source.head[layout.skip :][:200])
    cells = [
        c for row in rows for name, c in zip(layout.names, row, strict=False) if name in numeric
    ]
    return proven_mark(pl.Series(cells, dtype=pl.String))


def _without_totals(table: Table, kind: Kind) -> Table:
    """A last row that starts with Total is a spreadsheet's sum if it lacks an id."""
    if len(table) < 3 or len(kind.needed) < 2 or table.lines is None:
        return table
    above, last = table.frame.tail(2).select(table.roles[role] for role in kind.needed).rows()
    if not any(_TOTAL.fullmatch(str(cell)) and cell not in above for cell in last):
        return table
    place = f"{table.source}, {table.place(-1)}"
    if None not in last:
        warn(f"{place} was read as data. If it is a row of totals, remove it.")
        return table
    warn(f"{place} is a row of totals, and was left out.")
    return replace(table, frame=table.frame.head(-1), lines=table.lines[:-1])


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


def as_text(source: Source, kind: Kind, named: Mapping[str, str]) -> Source:
    """Return a workbook's sheet as CSV, so that the rules for text apply to it.

    It is the first sheet with the header that this kind needs, or else the first with any cells.
    """
    if not source.magic.startswith(_WORKBOOK):
        return source
    import fastexcel

    content = source.read()
    with _explained(source.name, "an Excel workbook", fastexcel.FastExcelError, zipfile.BadZipFile):
        if content.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if not any(member.filename.startswith("xl/") for member in members):
                raise InputError(f"{source.name} is a zip archive. Unpack it, and give one file.")
            if unpacks_too_far(sum(member.file_size for member in members), len(content)):
                raise too_large_unpacked(source.name, "Save it as CSV.")
        book = fastexcel.read_excel(content)
        sheets = [
            pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            for name in book.sheet_names
        ]
    texts = [
        Source(source.name, sheet.write_csv(include_header=False).encode(), "utf_8")
        for sheet in [sheet for sheet in sheets if sheet.height] or [pl.DataFrame()]
    ]
    return next((text for text in texts if header_of(text, kind, named, ",")), texts[0])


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
            "Give one whole object a line, with null for NaN and one type of value under each key."
        ) from error


def _first_bad_line(text: bytes) -> str:
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            if line.strip() and not isinstance(json.loads(line, parse_constant=int), dict):
                return f", line {number}:"
        except (ValueError, RecursionError):
            return f", line {number}:"
    return ""


@contextmanager
def _explained(name: str, what: str, *errors: type[Exception]) -> Iterator[None]:
    polars: tuple[Any, ...] = pl.exceptions.PolarsError, pl.exceptions.PanicException
    try:
        yield
    except (*polars, OSError, *errors) as error:
        raise InputError(
            f"{name} cannot be read as {what}. It may be cut off or damaged: copy or export it "
            f"again. ({str(error).partition(chr(10))[0][:200]})"
        ) from error
