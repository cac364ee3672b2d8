"""Times: numbers, ISO dates, and the dates that spreadsheets and programs write."""

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables.iso_times import iso_moments
from rankwise.data.tables.names import DAY, plain
from rankwise.data.tables.numbers import numbers, present_text
from rankwise.data.tables.table import Table

_NUMBER = r"^[-+]?\d+([\s.,'’]\d{3})*([.,]\d*)?([eE][-+]?\d+)?$"
_PARTS = (
    r"^(?P<day>.+?)(?:(?:t|,?\s+|:)(?P<clock>\d\d?:\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)?\s*"
    r"(?P<half>[ap]m)?\s*(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?\s*(?P<zone>[a-z(\[].*)?)?$"
)
_YEAR_LAST = r"^(\d\d?)-(\d\d?)-\d+$"
_SERIAL_OF_1970 = 25_569
_DAYS = ["%Y-%m-%d", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d", "%Y%m%d"]
# Dates as whole numbers, and what one year adds to each. No Unix time since 1979 has these sizes.
_PACKED = {"%Y%m%d": 10**4, "%Y%m%d%H%M%S": 10**10}
_CLOCKS = ["%F %H:%M:%S%.f %#z", "%F %I:%M:%S%.f%p %#z"]


class UnclearTimesError(InputError):
    """A whole column cannot be read as times, which matters only to a job that needs them."""


def times(table: Table) -> pl.Series:
    """Return the time column as numbers or UTC datetimes, with null where a cell is missing."""
    cells = table["time"]
    if cells.dtype.is_temporal():
        return cells
    if cells.dtype.is_integer():
        return _numbered(table, cells.cast(pl.Int64, strict=False))
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64)
        return _numbered(table, values.set(~values.is_finite().fill_null(False), None))
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise UnclearTimesError(f"{table.source} has {cells.dtype} values for times.")
    if (moments := iso_moments(cells.cast(pl.String))) is not None:
        return moments
    text = present_text(cells)
    filled = text.drop_nulls()
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return _numbered(table, whole)
    if 2 * filled.head(100).str.contains(_NUMBER).sum() > len(filled.head(100)):
        return _numbered(table, pl.Series(numbers(table, cells.name), nan_to_null=True))
    distinct = filled.unique(maintain_order=True)
    parsed = text.replace_strict(distinct, _moments(table, distinct), default=None)
    problem = "{} is not a time. Write times as numbers, or as ISO dates such as 2024-03-09."
    try:
        table.refuse(parsed.is_null() & text.is_not_null(), cells, problem)
    except InputError as error:
        if parsed.null_count() == len(parsed):
            raise UnclearTimesError(str(error)) from None
        raise
    return parsed


def _numbered(table: Table, values: pl.Series) -> pl.Series:
    """20240309 is a day. In a column called date, so is a spreadsheet's serial 45360."""
    if not values.count():
        return values
    for form, year in _PACKED.items():
        if values.is_between(1900 * year, 2100 * year).all() and (values % 1 == 0).all():
            digits = values.cast(pl.Int64).cast(pl.String)
            moments = digits.str.to_datetime(form, strict=False, time_unit="us")
            if moments.count() == values.count():
                return moments
    is_day = plain(table.roles["time"]) in DAY
    if is_day and values.is_between(32874, 73050).all():  # from 1990 to 2099
        table.note("dates from a spreadsheet's serial numbers")
        seconds = ((values - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
        return (seconds * 10**6).cast(pl.Datetime("us"))
    return values


def _moments(table: Table, text: pl.Series) -> pl.Series:
    """Bring each part of a time into one spelling, for Polars to parse."""
    spelt = text.str.to_lowercase().str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    spelt = spelt.str.replace(r"^([a-z]+ +\d+) (\d\d:.*) (\d{4})$", "${1} ${3} ${2}")  # as C prints
    parts = spelt.str.extract_groups(_PARTS).struct.unnest()
    if len(zones := parts.filter(pl.col("offset").is_null())["zone"].drop_nulls().unique()) > 1:
        raise UnclearTimesError(
            f"{table.source} names time zones such as {zones.min()!r} and gives no offsets. "
            "Write times with offsets, such as 2024-03-09 14:00 -05:00."
        )
    if len(zones):
        table.note(f"times as the clock showed them in {zones[0].upper()}")
    days, clock = parts["day"].unique(), pl.col("clock").fill_null("0:00")
    written = pl.concat_str(
        pl.col("day").replace_strict(days, _days(table, days)) + " ",
        clock.replace("24:00", "23:59"),
        pl.col("seconds").fill_null(":00").str.replace(",", "."),
        pl.col("half").fill_null(""),
        " " + pl.col("offset").fill_null("+00"),
    )
    moment = pl.coalesce(written.str.to_datetime(f, strict=False, time_unit="us") for f in _CLOCKS)
    midnight = pl.duration(minutes=(clock == "24:00").cast(pl.Int32))
    return parts.select(moment.dt.replace_time_zone(None) + midnight).to_series()


def _days(table: Table, text: pl.Series) -> pl.Series:
    """Return each day in ISO form, or null if there is no such day."""
    day = text.str.replace_all(r"[-/., ]+", "-").str.replace(r"(\d)(st|nd|rd|th)\b", "${1}")
    day = day.str.replace(r"sept\b", "sep")
    first, second = (
        day.str.extract(_YEAR_LAST, group).cast(pl.Int32, strict=False) for group in (1, 2)
    )
    order = (
        table.dates or ("day" if (first > 12).sum() >= (second > 12).sum() else "month") + "-first"
    )
    if table.dates is None and (first != second).any():
        if not ((first > 12) | (second > 12)).any():
            example = str(text.filter(first != second).min())
            row = table["time"].cast(pl.String).str.contains(example, literal=True).arg_max()
            problem = (
                f"the date {example!r} may have the day or the month first. "
                "Say which with --dates day-first or --dates month-first."
            )
            raise UnclearTimesError(str(table.error(row or 0, problem)))
        table.note(f"dates {order}")
    local = "%d-%m" if order == "day-first" else "%m-%d"
    forms = [f"{local}-%y", f"{local}-%Y", *_DAYS]
    date = pl.coalesce(pl.col("day").str.to_date(form, strict=False) for form in forms)
    return day.to_frame("day").select(pl.when(date.dt.year() > 999).then(date).cast(pl.String))[
        "day"
    ]
