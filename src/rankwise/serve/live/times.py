"""Times between a request, the store and a model's clock."""

import math
from collections.abc import Callable

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Doubles
from rankwise.data.log.timeline import Timeline
from rankwise.pipeline.event_columns import ANY_CLOCK
from rankwise.store.records import EARLIEST_DATE

_SKEW_SECONDS = 300  # by which a client's clock may run ahead


class StoreTimes:
    """A store keeps seconds since 1970, or a log's own numbers where those are no dates.

    Args:
        timeline: The model's, if it keeps times.

    Attributes:
        newest: The time of the newest event in training or since, as the store keeps it.
    """

    def __init__(self, timeline: Timeline | None) -> None:
        self.clock = ANY_CLOCK if timeline is None else timeline.clock
        self.needs_dates = timeline is not None and self.clock.per_second is not None
        self.newest = -math.inf if timeline is None else self.of_tick(timeline.end)

    def of_tick(self, tick: float) -> float:
        """Return a time on the model's clock as the store keeps it."""
        return tick / (self.clock.per_second or 1)

    def to_store(
        self, posted: str | float | None, now: float, newest: Callable[[], float]
    ) -> float:
        """Return the time to store for an event that arrives `now`. `newest` reads the store."""
        if self.clock.per_second is None:
            return newest() if posted is None else self.clock.tick(posted)
        if posted is None:
            return now
        seconds = self.of_tick(self.clock.tick(posted))
        if self.needs_dates and seconds < EARLIEST_DATE:
            raise InputError(f"{posted!r} is no date since 1980. Give one, or leave the time out.")
        if seconds > now + _SKEW_SECONDS:
            warn("Some times are in the future. Those events count as of the newest other one.")
            return min(newest(), now) if newest() >= EARLIEST_DATE else now
        return seconds

    def observe(self, stored: Doubles) -> Doubles:
        """Note some stored times, and return them as ticks.

        One that was kept for a model on another kind of clock becomes NaN.
        """
        self.newest = max(self.newest, float(stored.max()))
        ticks = stored * (self.clock.per_second or 1)
        return np.where(stored < EARLIEST_DATE, np.nan, ticks) if self.needs_dates else ticks
