"""The quick way through a column of times that a program wrote in one ISO form."""

import re

import polars as pl

_ZONE = r" ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_FORM = re.compile(rf"\d{{4}}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d(?:\.(\d+))?)?({_ZONE})?")
_FRACTIONS = {0: "", 3: ".%3f", 6: ".%6f", 9: ".%9f"}


def iso_moments(text: pl.Series) -> tuple[pl.Series, pl.Series | None] | None:
    """Return UTC datetimes and their offsets, or None unless every time has the form of the first.

    >>> iso_moments(pl.Series(["2024-03-09 14:05:00+01"]))[0].to_list()
    [datetime.datetime(2024, 3, 9, 13, 5)]
    """
    form = _FORM.fullmatch(text.drop_nulls()[0]) if text.count() else None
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
        return moments, None
    offsets = _offsets(text.str.tail(len(zone)))
    return None if offsets is None else (moments - offsets, offsets)


def _fraction_format(local: pl.Series, digits: int) -> str:
    """Polars parses a fixed number of digits five times as fast as any number."""
    widths = local.str.len_bytes()
    return _FRACTIONS.get(digits, "%.f") if widths.min() == widths.max() else "%.f"


def _offsets(zones: pl.Series) -> pl.Series | None:
    """Return how far each zone is ahead of UTC, or None if one is no zone."""
    distinct = zones.unique().drop_nulls()
    midnights = "1970-01-01 00:00 " + distinct.str.replace("Z|UTC", "+00")
    in_utc = midnights.str.to_datetime("%F %R %#z", strict=False, time_unit="us")
    if in_utc.has_nulls() or not distinct.str.contains(f"^{_ZONE}$").all():
        return None
    return zones.replace_strict(distinct, (-in_utc.cast(pl.Int64)).cast(pl.Duration("us")))
