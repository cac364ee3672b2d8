"""Times: numbers, ISO dates, and the dates that spreadsheets and programs write."""

import re
from datetime import date

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.log.clock import UNIX_SECONDS
from rankwise.data.tables.names import DAY, plain
from rankwise.data.tables.numbers import numbers, present_text
from rankwise.data.tables.table import Table, is_compound, stacked
from rankwise.data.tables.zones import ahead_of_utc, offsets_of, written_offsets

_ZONE = r" ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d(?:\.(\d+))?)?({_ZONE})?")
_FRACTIONS = {0: "", 3: ".%3f", 6: ".%6f", 9: ".%9f"}
_NUMBER = r"^[-+]?\d+([\s.,'’]\d{3})*([.,]\d*)?([eE][-+]?\d+)?$"
_PARTS = (
    r"^(?P<day>.+?)(?:(?:t|,?\s+|:)(?P<clock>\d\d?:\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)?\s*"
    r"(?P<half>[ap]\.?m\b\.?)?\s*(?P<utc>(?:z|utc|gmt)\b)?\s*"
    r"(?P<offset>[-+]\d\d?(?::?\d\d)?)?\s*(?P<zone>[a-z(\[].*)?)?$"
)
_COMPACT = r"^(\d{4})(\d\d)(\d\d)[t _-](\d\d)(\d\d)(\d\d)"
# What databases and languages write for a time that is not known.
_ZERO_DATE = r"^(0000[-/]00[-/]00|00[-/.]00[-/.]0000|0001-01-01|0?1/0?1/0001)"
_NO_DAYS = [date(1753, 1, 1), date(1899, 12, 30), date(1900, 1, 1), date(1, 1, 1), date.max]
_UNITS = (1, 10**3, 10**6, 10**9)
_YEAR_LAST = r"^(\d\d?)-(\d\d?)-\d+$"
_SERIAL_OF_1970 = 25_569
_DAYS = ["%Y-%m-%d", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d", "%Y%m%d"]
# Dates as whole numbers, and what one year adds to each. No Unix time since 1979 has these sizes.
_PACKED = {"%Y%m%d": 10**4, "%Y%m%d%H%M%S": 10**10}
_CLOCKS = ["%F %H:%M:%S%.f", "%F %I:%M:%S%.f%p"]


class UnclearTimesError(InputError):
    """A whole column cannot be read as times, which matters only to a job that needs them."""


class AmbiguousDatesError(UnclearTimesError):
    """The day or the month may be first, which the caller can settle."""


def times(table: Table) -> pl.Series:
    """Return the time column as numbers or UTC datetimes, with null where a cell is missing."""
    time = _parsed(table)
    if not isinstance(time.dtype, pl.Date | pl.Datetime):
        return time
    day = time.dt.date()
    return time if _are_real(day) else time.set(day.is_in(_NO_DAYS).fill_null(False), None)


def in_one_unit(parts: list[pl.Series]) -> pl.Series:
    """Join columns of times. Unix times are told apart by their size, and put in the finest unit.

    >>> in_one_unit([pl.Series([1_700_000_000]), pl.Series([1_600_000_000_000])]).to_list()
    [1700000000000, 1600000000000]
    """
    if len({part.dtype.is_temporal() for part in parts}) > 1:
        parts = [part if part.dtype.is_temporal() else _as_dates(part) for part in parts]
    time = stacked([part.to_frame("time") for part in parts]).to_series()
    if time.dtype.is_temporal() or not (time > UNIX_SECONDS[1]).any():
        return time
    bands = {unit: _are_unix(time, unit) for unit in _UNITS}
    bands = {unit: rows for unit, rows in bands.items() if rows.any()}
    # A counter passes through the sizes between two units too.
    if len(bands) < 2 or sum(r.sum() for r in bands.values()) < (time >= UNIX_SECONDS[0]).sum():
        return time
    for unit, rows in bands.items():
        time = (time * (max(bands) // unit)).zip_with(rows, time)
    return time


def _are_unix(numbers: pl.Series, per_second: int) -> pl.Series:
    first, last = UNIX_SECONDS
    return numbers.is_between(first * per_second, last * per_second).fill_null(False)


def _are_real(day: pl.Series) -> bool:
    ends = pl.Series([day.min(), day.max()], dtype=pl.Date)
    return ends.dt.year().is_between(1901, 9998).all()


def _as_dates(numbers: pl.Series) -> pl.Series:
    dates = pl.Series(dtype=pl.Datetime("us")).clear(len(numbers))
    for unit in _UNITS:
        rows = _are_unix(numbers, unit)
        micros = (numbers.cast(pl.Float64) * (10**6 / unit)).cast(pl.Int64, strict=False)
        dates = micros.cast(pl.Datetime("us")).zip_with(rows, dates)
    if dates.count() < numbers.count():
        raise UnclearTimesError("Some times are dates, and some are numbers of an unknown unit.")
    return dates


def _parsed(table: Table) -> pl.Series:
    cells = table["time"]
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone not in (None, "UTC"):
        table.utc_offset = offsets_of(cells)
    if cells.dtype.is_temporal():
        return cells
    if cells.dtype.is_integer():
        return _numbered(table, cells.cast(pl.Int64, strict=False))
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64)
        return _numbered(table, values.set(~values.is_finite().fill_null(False), None))
    if is_compound(cells):
        raise UnclearTimesError(f"{table.source} has {cells.dtype} values for times.")
    if (moments := _in_one_iso_form(table, cells.cast(pl.String))) is not None:
        return moments
    text = present_text(cells)
    text = text.set(text.str.contains(_ZERO_DATE).fill_null(False), None)
    filled = text.drop_nulls()
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return _numbered(table, whole)
    is_dated = filled.str.contains(r"^\d{4}-\d\d-\d\d").any() if whole.count() else False
    if not is_dated and 2 * filled.head(100).str.contains(_NUMBER).sum() > len(filled.head(100)):
        return _numbered(table, pl.Series(numbers(table, cells.name), nan_to_null=True))
    distinct = filled.unique(maintain_order=True)
    moments, offsets = _moments(table, distinct)
    parsed = text.replace_strict(distinct, moments, default=None)
    table.utc_offset = text.replace_strict(distinct, offsets, default=None)
    if is_dated:  # two exports, one after the other
        is_unix = (whole >= UNIX_SECONDS[0]).fill_null(False) & parsed.is_null()
        parsed = parsed.fill_null(_as_dates(whole.set(~is_unix, None)))
    problem = "{} is not a time. Write times as numbers, or as ISO dates such as 2024-03-09."
    try:
        table.refuse(parsed.is_null() & text.is_not_null(), cells, problem)
    except InputError as error:
        if parsed.null_count() == len(parsed):
            raise UnclearTimesError(str(error)) from None
        raise
    return parsed


def _in_one_iso_form(table: Table, text: pl.Series) -> pl.Series | None:
    """The quick way through times that a program wrote. Return None unless all are as the first."""
    form = _ISO.fullmatch(text.drop_nulls()[0]) if text.count() else None
    if form is None:
        return None
    between, seconds, fraction, zone = form.groups("")
    local = text.str.head(-len(zone)) if zone else text
    clock = "%H:%M:%S" + _fraction_format(local, len(fraction)) if seconds else "%H:%M"
    moments = local.str.to_datetime(
        f"%Y-%m-%d{between}{clock}", strict=False, time_unit="us", cache=False
    )
    # Polars takes the 24 of 24-03-09 for the year 24.
    if moments.count() < text.count() or moments.bottom_k(1).dt.year()[0] < 1000:
        return None
    if not zone:
        return moments
    zones = text.str.tail(len(zone))
    distinct = zones.unique().drop_nulls()
    offsets = written_offsets(distinct.str.replace("Z|UTC", "+00"))
    if offsets.has_nulls() or not distinct.str.contains(f"^{_ZONE}$").all():
        return None
    table.utc_offset = zones.replace_strict(distinct, offsets)
    return moments - table.utc_offset


def _fraction_format(local: pl.Series, digits: int) -> str:
    """Polars parses a fixed number of digits five times as fast as any number."""
    widths = local.str.len_bytes()
    return _FRACTIONS.get(digits, "%.f") if widths.min() == widths.max() else "%.f"


def _numbered(table: Table, values: pl.Series) -> pl.Series:
    """20240309 is a day. In a column called date, so is a spreadsheet's 45360; 45360.5 always."""
    if not values.count():
        return values
    for form, year in _PACKED.items():
        packed = values.is_between(1900 * year, 2100 * year)
        if packed.any() and (packed | (values == 0)).all() and (values % 1 == 0).all():
            digits = values.cast(pl.Int64).replace(0, None).cast(pl.String)
            moments = digits.str.to_datetime(form, strict=False, time_unit="us")
            if moments.count() == digits.count():
                return moments
    has_fractions = values.dtype.is_float() and (values % 1 > 0).any()
    is_day = has_fractions or plain(table.roles["time"]) in DAY
    if is_day and values.is_between(32874, 73050).all():  # from 1990 to 2099
        table.note("dates from a spreadsheet's serial numbers")
        seconds = ((values - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
        return (seconds * 10**6).cast(pl.Datetime("us"))
    return values


def _moments(table: Table, text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each time in UTC, and its offset. Each part is respelt for Polars to parse."""
    spelt = text.str.to_lowercase().str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    spelt = spelt.str.replace(r"^([a-z]+ +\d+) (\d\d:.*) (\d{4})$", "${1} ${3} ${2}")  # as C prints
    spelt = spelt.str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}")
    parts = spelt.str.extract_groups(_PARTS).struct.unnest()
    days, clock = parts["day"].unique(), pl.col("clock").fill_null("0:00")
    written = pl.concat_str(
        pl.col("day").replace_strict(days, _days(table, days)) + " ",
        clock.replace("24:00", "23:59"),
        pl.col("seconds").fill_null(":00").str.replace(",", "."),
        pl.col("half").fill_null("").str.replace_all(".", "", literal=True),
    )
    local = pl.coalesce(written.str.to_datetime(f, strict=False, time_unit="us") for f in _CLOCKS)
    midnight = pl.duration(minutes=(clock == "24:00").cast(pl.Int32))
    moments = parts.select(local + midnight).to_series()
    offsets = _offsets(table, text, parts, moments)
    return moments - offsets, offsets


def _offsets(table: Table, text: pl.Series, parts: pl.DataFrame, local: pl.Series) -> pl.Series:
    """An offset settles the moment. Without one, the zone's name does."""
    given = parts["offset"].fill_null("+00").str.replace(r"^(.)(\d(:?\d\d)?)$", "${1}0${2}")
    offsets = written_offsets(given)
    is_settled = parts["offset"].is_not_null() | parts["utc"].is_not_null()
    place = text.str.extract(r"([A-Za-z]+(?:/[A-Za-z][\w+-]*)+)[\])]?$")  # whose case matters
    zone = place.fill_null(parts["zone"].str.strip_chars("()[]").str.to_uppercase())
    zone = zone.set(is_settled | parts["zone"].is_null(), None)
    names = zone.drop_nulls().unique().sort().to_list()
    for name in names:
        rows = (zone == name).arg_true()
        if (ahead := ahead_of_utc(local.gather(rows), name, names)) is not None:
            offsets.scatter(rows, ahead)
        elif len(names) == 1 and not is_settled.any():
            table.note(f"times as the clock showed them in {name[:40]}")
        else:
            raise UnclearTimesError(
                f"{table.source} has times in several zones, and {name[:40]!r} does not say which "
                "it is. Write times with offsets, such as 2024-03-09 14:00 -05:00."
            )
    return offsets


def _days(table: Table, text: pl.Series) -> pl.Series:
    """Return each day in ISO form, or null if there is no such day."""
    day = text.str.replace_all(r"[-/., ]+", "-").str.replace(r"(\d)(st|nd|rd|th)\b", "${1}")
    day = day.str.replace(r"sept\b", "sep")
    first, second = (day.str.extract(_YEAR_LAST, n).cast(pl.Int32, strict=False) for n in (1, 2))
    is_day_first = (first > 12).sum() >= (second > 12).sum()
    order = table.dates or ("day-first" if is_day_first else "month-first")
    if table.dates is None and (first != second).any():
        if not ((first > 12) | (second > 12)).any():
            example = str(text.filter(first != second).min())
            row = table["time"].cast(pl.String).str.contains(example, literal=True).arg_max()
            problem = (
                f"the date {example!r} may have the day or the month first. "
                "Say which with --dates day-first or --dates month-first."
            )
            raise AmbiguousDatesError(str(table.error(row or 0, problem)))
        table.note(f"dates {order}")
    local = "%d-%m" if order == "day-first" else "%m-%d"
    forms = [f"{local}-%y", f"{local}-%Y", *_DAYS]
    parsed = pl.coalesce(pl.col("day").str.to_date(form, strict=False) for form in forms)
    iso = pl.when(parsed.dt.year() > 999).then(parsed).cast(pl.String)
    return day.to_frame("day").select(iso).to_series()
