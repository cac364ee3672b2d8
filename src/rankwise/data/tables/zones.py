"""Zones, which are given by name or by their offset from UTC."""

import polars as pl

# Hours ahead of UTC.
_WEST_EUROPEAN = {"UT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
_EAST_EUROPEAN = {"EET": 2, "EEST": 3, "MSK": 3}
_ASIAN = {"SGT": 8, "HKT": 8, "JST": 9, "KST": 9}
_AUSTRALIAN = {"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11}
_OTHER = {"NZST": 12, "NZDT": 13, "SAST": 2, "BRT": -3, "HST": -10, "AKST": -9, "AKDT": -8}
_AMERICAN = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_KNOWN = _WEST_EUROPEAN | _EAST_EUROPEAN | _ASIAN | _AUSTRALIAN | _OTHER | _AMERICAN


def ahead_of_utc(local: pl.Series, zone: str, others: list[str]) -> pl.Series | None:
    """Return how far ahead of UTC these times are in a zone, or None if its name is not clear.

    CST is also China's, so it is known only among `others` of North America.
    """
    known = _KNOWN | ({"CST": -6} if _AMERICAN.keys() & set(others) else {})
    if zone.upper() in known:
        ahead = pl.duration(minutes=round(60 * known[zone.upper()]), time_unit="us")
        return pl.select(pl.repeat(ahead, len(local))).to_series()
    if "/" not in zone:
        return None
    try:
        zoned = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    except pl.exceptions.PolarsError:
        return None
    return offsets_of(zoned)


def offsets_of(zoned: pl.Series) -> pl.Series:
    """Return how far ahead of UTC each time is in the column's own zone."""
    return (zoned.dt.base_utc_offset() + zoned.dt.dst_offset()).cast(pl.Duration("us"))


def written_offsets(text: pl.Series) -> pl.Series:
    """Return how far ahead of UTC each offset such as +05:30 is, or null if it is none."""
    in_utc = ("1970-01-01 00:00 " + text).str.to_datetime("%F %R %#z", strict=False, time_unit="us")
    return (-in_utc.cast(pl.Int64)).cast(pl.Duration("us"))
