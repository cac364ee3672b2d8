"""pandas, Arrow and Polars frames as Polars frames."""

import os
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.forking import require_working_tables
from rankwise.core.types import Frame
from rankwise.data.ids import as_series, typed_ids

# Polars would panic at a zone such as +05:30, which Arrow allows. See `with_named_zones`.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def is_frame(data: object) -> bool:
    # A pandas Series answers to its own labels, so ask the type.
    return isinstance(data, Mapping) or hasattr(type(data), "columns")


def to_polars(frame: Frame, what: str = "a table") -> pl.DataFrame:
    require_working_tables()
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    try:
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            return _from_pandas(frame)
        if hasattr(frame, "__arrow_c_stream__"):
            return with_named_zones(pl.DataFrame(frame).lazy()).collect()
        if isinstance(frame, Mapping):
            return pl.DataFrame(frame, strict=False)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"The frame cannot be read: {str(error).splitlines()[0]}") from error
    raise InputError(
        f"Expected {what}, or a pandas, Polars or Arrow frame, not {type(frame).__name__}. "
        "To read a file, use one of rankwise's read_ functions."
    )


def with_named_zones(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Put times whose zone is only an offset in UTC. They stay the same moments."""
    offset = [
        name
        for name, dtype in frame.collect_schema().items()
        if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))
    ]
    return frame.with_columns(pl.selectors.by_name(offset).dt.convert_time_zone("UTC"))


def plain_ids(cells: pl.Series) -> pl.Series:
    """Return a database's decimal or binary ids as its own CSV export would spell them.

    >>> plain_ids(pl.Series([Decimal("70.00")])).to_list(), plain_ids(pl.Series([b"a7"])).to_list()
    ([70], ['a7'])
    """
    if isinstance(cells.dtype, pl.Decimal):
        return typed_ids(cells.cast(pl.String).str.replace(r"\.0*$", ""))
    if cells.dtype != pl.Binary:
        return cells
    distinct = cells.drop_nulls().unique()
    spelt = pl.Series([_spelt(value) for value in distinct], dtype=pl.String)
    return cells.replace_strict(distinct, spelt, default=None, return_dtype=pl.String)


def _spelt(value: bytes) -> str:
    """Sixteen bytes of a UUID are all but never printable text."""
    text = value.decode(errors="surrogateescape")
    if text.isprintable():
        return text
    return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert column by column, which needs no pyarrow. An index counts as a column."""
    index = frame.index
    columns = [
        _column("" if name is None else str(name), index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name not in frame.columns
        and (name is not None or (index.nlevels == 1 and type(index).__name__ != "RangeIndex"))
    ]
    columns += [_column(str(name), cells) for name, cells in frame.items()]
    return pl.DataFrame(columns)


def _column(name: str, cells: Any) -> pl.Series:
    if getattr(cells.dtype, "tz", None) is not None:
        return pl.Series(name, cells.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    if cells.dtype.kind == "M":
        return pl.Series(name, cells.to_numpy("datetime64[us]"))
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O":
        return pl.Series(name, cells.to_numpy(), nan_to_null=True)
    values = cells.astype(object).where(cells.notna(), None).tolist()
    first = next((value for value in values if value is not None), "")
    if isinstance(first, list | tuple | set | np.ndarray):
        return pl.Series(name, [_listed(value) for value in values], strict=False)
    if isinstance(first, int | float | Decimal | bytes) or hasattr(first, "isoformat"):
        kinds = {type(value) for value in values} - {type(None)}
        if len(kinds) == 1:
            return pl.Series(name, values, strict=False)
    return as_series(values).alias(name)


def _listed(cell: Any) -> list[Any] | None:
    if isinstance(cell, np.ndarray):
        return list(cell.tolist())
    if isinstance(cell, list | tuple | set):
        return list(cell)
    return None if cell is None else [cell]
