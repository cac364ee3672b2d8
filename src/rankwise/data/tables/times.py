"""Times: numbers, ISO dates, and the dates that spreadsheets write."""

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables.numbers import numbers, present_text
from rankwise.data.tables.table import Table

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?:(?:t|,?\s+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<ahead>\d\d):?(?P<more>\d\d)?)?)?$"
)
_YEAR_FIRST = r"^(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})"
_YEAR_LAST = r"^(?P<day>\d{1,2})[-/.](?P<month>\d{1,2})[-/.](?P<year>\d{4}|\d\d)"
_NUMBER = r"^[-+]?\d+([\s.,'’]\d{3})*([.,]\d*)?([eE][-+]?\d+)?$"
_NAME = rf"({'|'.join(_MONTHS)})[a-z]*\.?"


class UnclearTimesError(InputError):
    """A whole column cannot be read as times, which matters only to a job that needs them."""


def times(table: Table) -> pl.Series:
    """Return the time column as numbers or datetimes, with null where a cell is missing."""
    cells = table["time"]
    if cells.dtype.is_temporal():
        return cells
    if cells.dtype.is_integer():
        return cells.cast(pl.Int64, strict=False)
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).fill_nan(None)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise UnclearTimesError(f"{table.source} has {cells.dtype} values for times.")
    text = present_text(cells)
    filled = text.drop_nulls()
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole
    if 2 * filled.head(100).str.contains(_NUMBER).sum() > len(filled.head(100)):
        return pl.Series(numbers(table, cells.name), nan_to_null=True)
    distinct = filled.unique(maintain_order=True)
    parsed = text.replace_strict(distinct, _dates(table, distinct), default=None)
    problem = "{} is not a time. Write times as numbers, or as ISO dates such as 2024-03-09."
    try:
        table.refuse(parsed.is_null() & text.is_not_null(), cells, problem)
    except InputError as error:
        if parsed.null_count() == len(parsed):
            raise UnclearTimesError(str(error)) from None
        raise
    return parsed


def _dates(table: Table, text: pl.Series) -> pl.Series:
    spelt = _with_numbered_months(text.str.to_lowercase())
    parts = spelt.str.extract_groups(_YEAR_FIRST + _CLOCK).struct.unnest()
    local = spelt.str.extract_groups(_YEAR_LAST + _CLOCK).struct.unnest()
    if local["year"].is_not_null().any() and not _is_day_first(table, text, local):
        local = local.rename({"day": "month", "month": "day"})
    return _datetimes(parts).fill_null(_datetimes(local))


def _with_numbered_months(text: pl.Series) -> pl.Series:
    """Turn `9 mar 2024`, `09-mar-24` and `march 9, 2024` into `2024-3-9`."""
    text = text.str.replace(rf"^(\d\d?)[- ]{_NAME}[- ](\d\d)\b", "${1} ${2} 20${3}")
    text = text.str.replace(rf"^(\d\d?)\.?[- ]{_NAME},?[- ](\d{{4}})", "${3}-${2}-${1}")
    text = text.str.replace(rf"^{_NAME} (\d\d?),? (\d{{4}})", "${3}-${1}-${2}")
    return text.str.replace_many(_MONTHS, [str(month) for month in range(1, 13)])


def _is_day_first(table: Table, text: pl.Series, parts: pl.DataFrame) -> bool:
    if table.dates is not None:
        return table.dates == "day-first"
    first, second = parts["day"].cast(pl.Int32), parts["month"].cast(pl.Int32)
    if (first > 12).any() or (second > 12).any() or not (first != second).any():
        return (first > 12).sum() >= (second > 12).sum()
    example = text.filter(first != second)[0]
    row = int((present_text(table["time"]) == example).arg_true()[0])
    problem = (
        f"the date {example!r} may have the day or the month first. "
        "Say which with --dates day-first or --dates month-first."
    )
    raise UnclearTimesError(str(table.error(row, problem)))


def _datetimes(parts: pl.DataFrame) -> pl.Series:
    """Return UTC datetimes, with null for a date or clock time that does not exist."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    short = pl.col("year").str.len_bytes() == 2
    century = pl.when(~short).then(pl.lit("")).when(number("year") < 69).then(pl.lit("20"))
    year = century.otherwise(pl.lit("19")) + pl.col("year")
    day = pl.concat_str(year, "month", "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    half, hour = pl.col("half"), number("hour")
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    ahead = (number("ahead") * 60 + number("more")) * (1 - 2 * pl.col("sign").eq_missing("-"))
    seconds = (hours * 60 + number("minute") - ahead) * 60 + number("second")
    moment = day.cast(pl.Datetime("us")) + (seconds * 1e6).round().cast(pl.Int64).cast(
        pl.Duration("us")
    )
    exists = (hour <= 24) & (number("minute") < 60) & (number("second") < 61)
    return parts.select(pl.when(exists).then(moment)).to_series()
