"""Times as plain numbers, and the horizon that lists are for."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from numbers import Real
from typing import TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.stored import Stored, require
from rankwise.core.types import Doubles

Moment: TypeAlias = str | float | date

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "min": 60, "s": 1}
_UNITS = {"weeks": "w", "days": "d", "hours": "h", "minutes": "min", "seconds": "s"}
UNIX_SECONDS = (3e8, 5e9)  # 1979 to 2128


@dataclass(frozen=True)
class Horizon:
    """What lists are for: a span of time after the log ends, or each user's next step.

    `amount` is None for the next event, and `unit` is None for the time column's own unit.

    >>> Horizon.parse("28 days"), str(Horizon.parse("next")), Horizon.parse(7).unit
    (Horizon(amount=28.0, unit='d'), 'next', None)
    """

    amount: float | None = None
    unit: str | None = None

    @staticmethod
    def parse(given: str | float) -> "Horizon":
        """Read `next`, a span such as `28d`, `12h` or `2w`, or a plain number."""
        text = str(given).strip().lower()
        if text == "next":
            return Horizon()
        parts = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?)\s*([a-z]*)", text)
        if parts and 0 < float(parts[1]) < math.inf:
            unit = _UNITS.get(parts[2], _UNITS.get(parts[2] + "s", parts[2]))
            if not unit or unit in _SECONDS:
                return Horizon(float(parts[1]), unit or None)
        raise SettingError(
            f"A horizon is next, a span such as 28d, 12h, 2w or 30min, or a positive number in "
            f"the time column's own unit, not {given!r}."
        )

    @property
    def is_next(self) -> bool:
        return self.amount is None

    def __str__(self) -> str:
        return "next" if self.amount is None else f"{self.amount:.12g}{self.unit or ''}"


@dataclass(frozen=True)
class Clock(Stored, kind="clock"):
    """How a log tells time. Inside, a time is a number of ticks.

    A tick is a second where the log has dates, and otherwise the time column's own unit.
    `per_second` is None unless those numbers look like Unix times.

    >>> clock = Clock.of(pl.Series([964_983_815_000]))
    >>> clock.span(Horizon.parse("2s")), clock.show(clock.tick("2000-07-30"))
    (2000.0, '2000-07-30')
    """

    dated: bool
    per_second: float | None

    @staticmethod
    def of(time: pl.Series) -> "Clock":
        """Return the clock of a column of dates or numbers."""
        if isinstance(time.dtype, pl.Date | pl.Datetime):
            return Clock(True, 1.0)
        return Clock(False, _per_second(time.to_physical().cast(pl.Float64).median()))

    def ticks(self, time: pl.Series) -> Doubles:
        """Return a column's times on this clock, with NaN where there is none."""
        own = Clock.of(time)
        if own.dated:
            ticks = time.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6
        else:
            ticks = time.to_physical().cast(pl.Float64).to_numpy()
        return np.asarray(ticks if np.isnan(ticks).all() else ticks * self._ratio_to(own))

    def tick(self, moment: Moment) -> float:
        """Return one number or ISO date on this clock. A date with no zone is in UTC."""
        if isinstance(moment, str | np.datetime64):
            moment = _parsed(str(moment))
        if self.per_second is not None and not isinstance(moment, date):
            moment = _unpacked(moment)
        if isinstance(moment, date):
            when = datetime.fromisoformat(moment.isoformat())
            seconds = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
            return seconds * self._ratio_to(Clock(True, 1.0))
        if not math.isfinite(moment):
            raise InputError(f"The time {moment} is not finite.")
        return moment * self._ratio_to(Clock(False, _per_second(moment)))

    def span(self, horizon: Horizon) -> float:
        """Return the length in ticks of a horizon that is a span."""
        assert horizon.amount is not None
        if horizon.unit is None and self.dated:
            raise SettingError(f"The log has dates, so give the horizon a unit: {horizon}d.")
        if horizon.unit is None:
            return horizon.amount
        if self.per_second is None:
            raise SettingError(
                f"The log's times are numbers of an unknown unit, so {horizon} means nothing. "
                "Give a plain number in that unit, or the horizon next."
            )
        return horizon.amount * _SECONDS[horizon.unit] * self.per_second

    def show(self, tick: float) -> str:
        """Spell a time as a date where it is one."""
        if self.per_second is None:
            return f"{tick:.12g}"
        text = str(np.datetime64(round(tick / self.per_second), "s")).replace("T", " ")
        return text.removesuffix(" 00:00:00")

    def show_span(self, ticks: float) -> str:
        """Spell a length of time to three digits, as a horizon would be given."""
        if self.per_second is None or math.isinf(ticks):
            return f"{ticks:.3g}"
        seconds = ticks / self.per_second
        unit = next((unit for unit in ("d", "h", "min") if seconds >= _SECONDS[unit]), "s")
        return str(Horizon(float(f"{seconds / _SECONDS[unit]:.3g}"), unit))

    def ticks_per(self, other: "Clock") -> float | None:
        """Return how many ticks one of the other clock's is, or None if that cannot be told."""
        unknown = (self.per_second is None) != (other.per_second is None)
        return None if unknown else self._ratio_to(other)

    def _ratio_to(self, other: "Clock") -> float:
        if self.per_second is not None and other.per_second is not None:
            return self.per_second / other.per_second
        if self.dated:
            raise InputError("The log has dates, so give times as dates or as Unix times.")
        if other.dated:
            raise InputError("The log has no dates, so give times as numbers in its unit.")
        return 1.0

    def verify(self) -> None:
        require(self.per_second in (None, 1, 1e3, 1e6, 1e9), "the clock has no known unit")


def _per_second(typical: object) -> float | None:
    """Tell Unix seconds, milliseconds, microseconds and nanoseconds apart by their size."""
    if isinstance(typical, Real):
        for scale in (1.0, 1e3, 1e6, 1e9):
            if UNIX_SECONDS[0] <= float(typical) / scale <= UNIX_SECONDS[1]:
                return scale
    return None


def _unpacked(number: float) -> float | datetime:
    """Read 20240309 and 20240309140000 as dates, as they are read in a file."""
    digits = f"{number:.0f}"
    if len(digits) in (8, 14) and digits.startswith(("19", "20")):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
    return number


def _parsed(text: str) -> float | datetime:
    for parse in (float, datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text.strip())
    raise InputError(f"{text[:60]!r} is not a time. Give a number, or a date such as 2024-03-09.")
