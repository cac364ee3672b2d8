"""The formats whose columns have types: Parquet, Arrow and JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables.columns import Kind
from rankwise.data.tables.frames import with_named_zones
from rankwise.data.tables.nested import frame_of, records_in, unnested
from rankwise.io.source import Source

_POLARS_ERRORS: list[Any] = [pl.exceptions.PolarsError, pl.exceptions.PanicException, RuntimeError]
_NEXT_VALUE = re.compile(r"\S")


def typed_frame(source: Source, kind: Kind) -> pl.LazyFrame | None:
    """Return the contents of a format that keeps its columns' types, or else None."""
    if source.form == "JSON":
        with explained(source.name, "rows of JSON", TypeError, ValueError, OverflowError):
            return unnested(_json(source, kind).lazy(), kind)
    with explained(source.name, source.form):
        if source.form == "Parquet":
            content = source.file or source.read()
            frame = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        elif source.form == "Arrow":
            read = pl.read_ipc if source.magic.startswith(b"ARROW") else pl.read_ipc_stream
            frame = read(source.read()).lazy()
        else:
            return None
        return unnested(with_named_zones(frame), kind)


def first_records(source: Source) -> Source:
    """Return the start of JSON Lines, which shows its columns. Any other file stays whole."""
    start = next(source.utf8(2**20)) if source.form == "JSON" else b""
    is_lines = re.match(rb"\{.*\}\r?\n\{", start)
    return Source(source.name, start[: start.rindex(b"\n")], "utf-8") if is_lines else source


def _json(source: Source, kind: Kind) -> pl.DataFrame:
    """Polars reads plain records. Python reads any other shape, and can say where one is wrong."""
    text = b"".join(source.utf8())
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    with suppress(ValueError, TypeError, *_POLARS_ERRORS):
        start = text[: 2**18].decode(errors="ignore").lstrip("[ \t\n")
        first = dict(json.JSONDecoder().raw_decode(start)[0])
        scalars = [key for key in first if not isinstance(first[key], list | dict)]
        if kind.roles_in(scalars).keys() >= set(kind.needed):
            read = pl.read_json if text[:99].lstrip().startswith(b"[") else pl.read_ndjson
            return read(text, infer_schema_length=None)
    records = list(records_in(list(_values(source, text.decode())), kind))
    return frame_of(records) if records else pl.DataFrame()


def _values(source: Source, text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_constant=lambda _: None), 0
    while start := _NEXT_VALUE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{source.name}, line {error.lineno}: this cannot be read as JSON, and may be cut "
                f"off ({error.msg}). Copy or export it again."
            ) from None
        yield value


@contextmanager
def explained(name: str, what: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's error into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except (*_POLARS_ERRORS, OSError, *errors) as error:
        raise InputError(
            f"{name} cannot be read as {what}. It may be cut off or damaged: copy or export it "
            f"again. ({str(error).partition(chr(10))[0][:200]})"
        ) from error
