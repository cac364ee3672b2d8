"""Each user's events in order of time, for the models that go by it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankwise.core.ragged import keep_entries, place_in_row, row_of_each, take_rows
from rankwise.core.stored import (
    Stored,
    require,
    require_array,
    require_codes,
    require_finite,
    require_offsets,
)
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles
from rankwise.data.log.clock import Clock
from rankwise.data.log.crowd import Crowd
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.rhythm import MOST_LIKES_READ, Rhythm


class Rows(NamedTuple):
    """Events as arrays, in a model's own codes.

    A weight of 0 marks an event that is not a like. `hides` is None if every event keeps its item
    out of the user's lists. `time` is in ticks, with NaN where an event has none.
    """

    user: Codes
    item: Codes
    weight: Singles
    hides: Mask | None = None
    time: Doubles | None = None

    def take(self, at: Array | slice) -> "Rows":
        hides = None if self.hides is None else self.hides[at]
        time = None if self.time is None else self.time[at]
        return Rows(self.user[at], self.item[at], self.weight[at], hides, time)

    def followed_by(self, later: "Rows") -> "Rows":
        hides = time = None
        if self.hides is not None or later.hides is not None:
            hides = np.concatenate([self._all_hides(), later._all_hides()])
        if self.time is not None and later.time is not None:
            time = np.concatenate([self.time, later.time])
        user = np.concatenate([self.user, later.user])
        item = np.concatenate([self.item, later.item])
        return Rows(user, item, np.concatenate([self.weight, later.weight]), hides, time)

    def _all_hides(self) -> Mask:
        return np.ones(len(self.user), np.bool_) if self.hides is None else self.hides


@dataclass(frozen=True, eq=False)
class Timeline(Stored, kind="timeline"):
    """Each user's events, oldest first. `end` is the time of the newest event in training.

    Where limits have cut some weights, `unlimited` has them as they were read. An earlier window
    starts from those, since the limits follow from later events too.

    A model for live signals keeps everyone's latest likes as the `crowd`. In a fold that is judged
    by replay, `moments` has the present at which each user is asked.
    """

    offsets: Offsets
    item: Codes
    weight: Singles
    hides: Mask | None
    time: Doubles
    clock: Clock
    end: float
    unlimited: Singles | None = None
    crowd: Crowd | None = None
    moments: Doubles | None = None

    @cached_property
    def now(self) -> Doubles:
        """Each user's present: the end of training, or their own newest event if that is later.

        So one user's new events never change another's list.
        """
        if self.moments is not None:
            return self.moments
        now, active = np.full(len(self.offsets) - 1, self.end), np.diff(self.offsets) > 0
        now[active] = np.maximum(self.time[self.offsets[1:][active] - 1], self.end)
        return now

    @cached_property
    def likes(self) -> "Timeline":
        """The events that are likes."""
        return self if self.weight.all() else self.keep(self.weight > 0)

    @property
    def rhythm(self) -> Rhythm:
        return self.rhythm_without(self.item[:0])

    def rhythm_without(self, users: Codes) -> Rhythm:
        """Of a long log, some of the other users stand for all."""
        every = np.count_nonzero(self.weight) // MOST_LIKES_READ + 1
        rows = np.arange(0, len(self.offsets) - 1, every)
        offsets, at = take_rows(self.offsets, rows[~np.isin(rows, users)])
        liked = self.weight[at] > 0
        at = at[liked]
        return Rhythm(row_of_each(offsets)[liked], self.item[at], self.time[at], self.clock)

    def rows(self) -> Rows:
        weight = self.weight if self.unlimited is None else self.unlimited
        return Rows(row_of_each(self.offsets), self.item, weight, self.hides, self.time)

    def followed_by(self, new: Rows) -> Rows:
        """Return these events and then the new ones. One with no time happens at its user's now.

        A new event that is here already, as when two exports overlap, counts once.
        """
        if new.time is not None and (new.time <= self.end).any():
            new = new.take(~_are_among(new, self.rows()))
        time = np.full(len(new.user), np.nan) if new.time is None else new.time
        now = self.now.copy()
        np.fmax.at(now, new.user, time)
        new = new._replace(time=np.where(np.isnan(time), now[new.user], time))
        return self.rows().followed_by(new)

    def keep(self, events: Mask) -> "Timeline":
        return self._at(keep_entries(self.offsets, events), events)

    def take(self, users: Array) -> "Timeline":
        some = self._at(*take_rows(self.offsets, users))
        return some if self.moments is None else replace(some, moments=self.moments[users])

    def _at(self, offsets: Offsets, at: Array) -> "Timeline":
        hides = None if self.hides is None else self.hides[at]
        unlimited = None if self.unlimited is None else self.unlimited[at]
        events = self.item[at], self.weight[at], hides, self.time[at]
        return Timeline(offsets, *events, self.clock, self.end, unlimited, self.crowd, self.moments)

    def require_fits(self, users: int, items: int) -> None:
        events = len(self.item)
        fits = self.crowd is None or len(self.crowd.born) == items
        require(fits and self.moments is None, "the latest likes do not fit")
        require_offsets("the timeline's index", self.offsets, users, events)
        require_codes("an event", self.item, items)
        require_finite("the events' weights", self.weight, np.float32, events)
        require_finite("the events' times", self.time, np.float64, events)
        if self.unlimited is not None:
            require_finite("the events' weights as read", self.unlimited, np.float32, events)
        if self.hides is not None:
            require_array("the events' marks", self.hides, np.bool_, events)
        require(np.isfinite(self.end), "the events have no end")


def _are_among(new: Rows, known: Rows) -> Mask:
    """Mark the new events that match a known one in pair, time and weight, one for one."""
    both = known.followed_by(new)
    assert both.time is not None
    keys: list[Array] = [both.weight, both.time, pair_keys(both.user, both.item)]
    order = np.lexsort(keys)  # stable, so the known come first among equals
    differs = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    starts = np.flatnonzero(np.append(True, differs))
    offsets = np.append(starts, len(order))
    matches = np.add.reduceat(order < len(known.user), starts, dtype=np.int64)
    is_match = np.empty(len(order), np.bool_)
    is_match[order] = place_in_row(offsets) < np.repeat(2 * matches, np.diff(offsets))
    return is_match[len(known.user) :]
