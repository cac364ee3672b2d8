"""Excel workbooks, read as CSV and written with cells that keep their types."""

import io
import re
from typing import Any

import polars as pl

from rankwise.core.errors import InputError, OutputError, warn
from rankwise.data.tables.columns import Kind
from rankwise.io.layout import header_of
from rankwise.io.source import Source
from rankwise.io.typed import explained

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 2**20 - 1, 2**14, 2**15 - 1  # Excel's limits
_MOST_DIGITS = 15


def as_text(source: Source, kind: Kind) -> Source:
    """Return a workbook as CSV, so that the rules for text apply to it. Text stays as it is.

    That is the first visible sheet with this kind's header, and any others with the same one.
    """
    if source.form != "workbook":
        return source
    import fastexcel

    with explained(source.name, "an Excel workbook", fastexcel.FastExcelError):
        book = fastexcel.read_excel(source.read())
        sheets = {name: text for name in book.sheet_names if (text := _visible_text(book, name))}
    if not sheets:
        return Source(source.name, b"", "utf-8")
    headers = {
        name: header_of(Source(source.name, sheets[name], "utf-8"), kind, ",") for name in sheets
    }
    first = next((name for name in sheets if headers[name]), next(iter(sheets)))
    alike = [name for name in sheets if name == first or headers[name] == headers[first] != []]
    if {"train", "test"} <= {re.sub(r"ing$", "", name.lower()) for name in alike}:
        raise InputError(f"{source.name} has sheets for both train and test. Save each by itself.")
    if rivals := [name for name in sheets if headers[name] and name not in alike]:
        warn(f"Of {source.name}, only {first} is read, since {rivals[0]} has other columns.")
    name = source.name
    if others := [each for each in book.sheet_names if each not in alike]:
        name += f" (sheet {', '.join(alike)}, and not {', '.join(others)})"
    elif alike[1:]:
        name += f" (sheets {', '.join(alike)})"
    return Source(name, b"".join(sheets[each] for each in alike), "utf-8")


def _visible_text(book: Any, name: str) -> bytes:
    def cells(dtype: str) -> Any:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    sheet = cells("string")
    if sheet.visible != "visible" or not sheet.height:
        return b""
    # As text, a number keeps nine decimals. A cell that is text reads as the same number both ways.
    exact = [
        number.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != number).fill_null(False), text
        )
        for text, number in zip(pl.DataFrame(sheet), pl.DataFrame(cells("float")), strict=True)
    ]
    return pl.DataFrame(exact).write_csv(include_header=False).encode()


def workbook_bytes(frame: pl.DataFrame) -> bytes:
    """Return a workbook of one sheet. No text becomes a formula, a link, a date or a number."""
    import xlsxwriter

    if frame.height > _MOST_ROWS or frame.width > _MOST_COLUMNS:
        raise OutputError(
            f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, and this table has "
            f"{frame.height:,} and {frame.width:,}. Write a .csv or .parquet file."
        )
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        for column, cells in enumerate(map(_for_a_sheet, frame)):
            sheet.write_string(0, column, cells.name, as_text)
            for row, cell in enumerate(cells.to_list(), 1):
                if isinstance(cell, str):
                    sheet.write_string(row, column, cell, as_text)
                elif cell is not None:
                    sheet.write(row, column, cell)
    return buffer.getvalue()


def _for_a_sheet(cells: pl.Series) -> pl.Series:
    """Make text of whatever a spreadsheet's numbers cannot hold, such as an id of 16 digits."""
    if cells.dtype.is_float() and not cells.is_infinite().any():
        return cells.fill_nan(None)
    if cells.dtype == pl.Boolean:
        return cells
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() < 10**_MOST_DIGITS).all():
        return cells
    text = cells.cast(pl.String)
    if (text.str.len_chars() > _LONGEST_TEXT).any():
        raise OutputError(f"A cell of {cells.name} is too long for a sheet. Write a .csv file.")
    return text
