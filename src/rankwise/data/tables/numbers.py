"""Numbers as people and spreadsheets write them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import Doubles, Singles
from rankwise.data.tables.table import Table, is_compound

MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "?"]

_WITH_POINT = r"^[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?$"
_WITH_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?$"


def present_text(cells: pl.Series) -> pl.Series:
    """Return trimmed text, with null for each way of writing that a value is missing."""
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)


def numbers(table: Table, column: str, remedy: str = "Correct it.") -> Doubles:
    """Return a column in double precision, with NaN where a cell is missing."""
    cells = table.frame[column]
    if is_compound(cells) or cells.dtype.is_temporal():
        raise InputError(
            f"{table.source} has {cells.dtype} values in its column {column}, not numbers. {remedy}"
        )
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64).to_numpy()
    if cells.dtype == pl.String and not (whole := cells.cast(pl.Int64, strict=False)).has_nulls():
        return whole.cast(pl.Float64).to_numpy()
    text = present_text(cells)
    values = _parse(table, text)
    problem = f"{{}} in the column {column} is not a number. {remedy}"
    table.refuse(values.is_null() & text.is_not_null(), cells, problem)
    return values.to_numpy()


def prices(table: Table, column: str) -> Singles:
    """Return numbers that may have a currency's sign, with NaN for a blank or an infinite one."""
    cells = table.frame[column]
    if cells.dtype == pl.String:
        cells = cells.str.replace(r"^(\s*[-−]?)\p{Sc}\s*|\s*\p{Sc}\s*$", "${1}")
    with np.errstate(over="ignore"):
        values = numbers(replace(table, frame=cells.to_frame()), column).astype(np.float32)
    return np.where(np.isfinite(values), values, np.float32(np.nan))


def may_be_prices(table: Table, column: str) -> bool:
    """Whether a column starts as numbers do, with either decimal mark."""
    start = table.frame[column].head(200).to_frame()
    for mark in ("point", "comma"):
        with suppress(InputError):
            prices(replace(table, frame=start, decimal=mark), column)
            return True
    return False


def finite_numbers(table: Table, role: str) -> Doubles:
    """Return a role's column, which may have no gaps."""
    values = numbers(table, table.roles[role])
    problem = f"the {role} is missing or infinite. Fill it in, or remove the row."
    table.refuse(~np.isfinite(values), table[role], problem)
    return values


def _parse(table: Table, text: pl.Series) -> pl.Series:
    text = text.str.replace_all(r"\b[ '’\u00a0\u202f](\d{3})", "${1}")
    text = text.str.replace("−", "-", literal=True).str.replace(r"^(?i)true$", "1")
    text = text.str.replace(r"^(?i)false$", "0")
    if (table.decimal or _decimal_mark(table, text)) == "comma":
        spelt = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        fits = text.str.contains(_WITH_COMMA)
    else:
        spelt, fits = text.str.replace_all(",", "", literal=True), text.str.contains(_WITH_POINT)
    fits |= ~text.str.contains("[.,]")
    return spelt.set(~fits.fill_null(True), None).cast(pl.Float64, strict=False)


def _decimal_mark(table: Table, text: pl.Series) -> str:
    """In 1,234 alone, the comma could mark either thing."""
    doubtful = text.str.contains("[.,]" if table.semicolons else ",")
    if not doubtful.any():
        return "point"
    point, comma = _proofs(text)
    if not point and not comma:
        problem = (
            f"the mark in {{}} (column {text.name}) may be for decimals or for thousands. "
            "Give the decimal mark with --decimal comma or --decimal point."
        )
        table.refuse(doubtful & text.str.contains(_WITH_POINT), text, problem)
    return "comma" if comma > point else "point"


def proven_mark(text: pl.Series) -> str | None:
    """Return the decimal mark that some cell proves and none contradicts.

    >>> proven_mark(pl.Series(["1.234", "4,5"])), proven_mark(pl.Series(["1.234", "4"]))
    ('comma', None)
    """
    point, comma = _proofs(text)
    return None if bool(point) == bool(comma) else "point" if point else "comma"


def _proofs(text: pl.Series) -> tuple[int, int]:
    """Count the cells that are numbers only with a decimal point, and only with a comma."""
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    return int((point & ~comma).sum()), int((comma & ~point).sum())
