"""Events since training, as plain values and as columns, and what a model reads them as."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Codes, Doubles, Mask
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Clock, Moment
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.reading import Reading, Types
from rankwise.data.log.timeline import Rows
from rankwise.data.tables.columns import some

Id: TypeAlias = int | str

# For a model that keeps no times, which needs only their order. It takes dates and numbers.
ANY_CLOCK = Clock(dated=False, per_second=1.0)


class Event(NamedTuple):
    """One thing that a user did. `event` is its type, such as "purchase"."""

    item: Id
    time: Moment | None = None
    event: Id | None = None
    rating: float | None = None
    weight: float | None = None


@dataclass(frozen=True, eq=False)
class EventColumns:
    """Events in the order in which they came. Times are a model's ticks, and NaN stands for none.

    >>> one = EventColumns.of([Event("tea", "1970-01-02")], ANY_CLOCK)
    >>> EventColumns.joined([one, EventColumns.of([Event("jam")], ANY_CLOCK)]).time.tolist()
    [86400.0, nan]
    """

    item: Sequence[Id]
    time: Doubles
    event: Sequence[str | None]
    rating: Doubles
    weight: Doubles

    @staticmethod
    def of(events: Sequence[Event], clock: Clock) -> "EventColumns":
        """Read some events, of which there is at least one."""
        items, times, kinds, ratings, weights = zip(*events, strict=True)
        time = np.array([math.nan if each is None else clock.tick(each) for each in times])
        names = [None if kind is None else str(kind) for kind in kinds]
        return EventColumns(items, time, names, *np.array([ratings, weights], np.float64))

    @staticmethod
    def joined(parts: Sequence["EventColumns"]) -> "EventColumns":
        if len(parts) == 1:
            return parts[0]
        return EventColumns(
            list(chain.from_iterable(part.item for part in parts)),
            np.concatenate([part.time for part in parts]),
            list(chain.from_iterable(part.event for part in parts)),
            np.concatenate([part.rating for part in parts]),
            np.concatenate([part.weight for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.time)

    def keep(self, marked: Mask) -> "EventColumns":
        item, event = list(compress(self.item, marked)), list(compress(self.event, marked))
        return EventColumns(
            item, self.time[marked], event, self.rating[marked], self.weight[marked]
        )

    @cached_property
    def merged(self) -> WeakKeyDictionary[Histories, tuple[Histories, list[str]]]:
        """One person's history with these events, and its warnings, by training's histories."""
        return WeakKeyDictionary()

    def types(self) -> Types:
        codes = {name: code for code, name in enumerate(dict.fromkeys(self.event))}
        return Types(list(codes), np.fromiter(map(codes.get, self.event), np.int32, len(self)))

    def products(self, reading: Reading) -> list[Id]:
        """Return each event's item, or the product that it is a variant of."""
        variants = reading.variants
        return list(self.item if variants is None else map(variants.parent_of, self.item))

    def rows(self, user: Codes, catalogue: Ids, reading: Reading) -> Rows:
        """Return the events that concern the catalogue, given the code of each one's user."""
        if reading.weight is None and not np.isnan(self.weight).all():
            warn("Ignoring the weights: the model was trained without any.")
        item = catalogue.find(self.products(reading))
        said = reading.feedback(
            len(self),
            rating=self.rating,
            weight=self.weight,
            types=self.types(),
            pair=pair_keys(user, item + 1),
            time=self.time,
        )
        worth = np.ones(len(self), np.float32) if said.weight is None else said.weight
        if said.liked is not None:
            worth = worth * said.liked
        is_known = item >= 0
        if unknown := [str(self.item[at])[:60] for at in (~is_known).nonzero()[0].tolist()]:
            lacking = f"{len(unknown):,} event(s) for items that the model lacks"
            warn(f"Ignoring {lacking}: {some(unknown)}.")
        rows = Rows(user, item, worth, said.hides, self.time)
        return rows.take(is_known if said.kept is None else said.kept & is_known)


def clock_of(histories: Histories) -> Clock:
    """Return the clock that new events' times are read on."""
    return ANY_CLOCK if histories.timeline is None else histories.timeline.clock
