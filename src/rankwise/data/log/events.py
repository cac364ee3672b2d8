"""A log, row by row, with its times and repeats."""

from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Array, Codes, Doubles, Mask, Positions, Singles
from rankwise.data.catalogue.variants import Variants
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Clock, Moment
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.log.reading import Feedback, Reading, Types
from rankwise.data.log.strays import without_strays

_SHOWN = ("rating", "time", "weight", "liked", "event")
_OPTIONAL = (*_SHOWN, "hides", "skipped", "quantity", "labelled", "amount", "utc_offset")


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """The rows of a log, in its order. Both sets of ids are sorted.

    Attributes:
        time: Dates or numbers, with null where a row has none.
        liked: False for a row that counts only as seen. None means that every row is a like.
        event: Each row's event type.
        hides: False for a row that leaves its item free to be listed. None means all true.
        skipped: True for a row that was shown and not clicked. None means all false.
        quantity: Each row's units, where some row may be a return.
        labelled, amount: `liked` and `weight` as the log's own columns gave them, so that the
            rows can be read again in another way.
        utc_offset: How many minutes each time was ahead of UTC, if the log keeps to one zone.
        reading: How the rows were read.
        time_problem: Why the log's times could not be used.
    """

    users: Ids
    items: Ids
    user: Codes
    item: Codes
    rating: Doubles | None = None
    time: pl.Series | None = None
    weight: Singles | None = None
    liked: Mask | None = None
    event: pl.Series | None = None
    hides: Mask | None = None
    skipped: Mask | None = None
    quantity: Singles | None = None
    labelled: Mask | None = None
    amount: Singles | None = None
    utc_offset: Array | None = None
    reading: Reading = field(default_factory=Reading)
    time_problem: str | None = None

    def __len__(self) -> int:
        return len(self.user)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} rows, {len(self.users):,} users, {len(self.items):,} items"
        return f"{type(self).__name__}({sizes})"

    @property
    def is_raw(self) -> bool:
        """Whether no reading has given the rows a meaning yet."""
        return self.reading == Reading()

    @property
    def is_like(self) -> Mask:
        return np.ones(len(self), np.bool_) if self.liked is None else self.liked

    @property
    def like_weight(self) -> Singles:
        """Each row's weight, which is 0 if it is not a like."""
        weight = np.ones(len(self), np.float32) if self.weight is None else self.weight
        return weight if self.liked is None else weight * self.liked

    @cached_property
    def clock(self) -> Clock:
        """The log's clock. A log with no times is refused, with the remedy."""
        if self.time is None:
            raise InputError(
                self.time_problem
                or "This needs the events' times. Name their column with --columns time=NAME."
            )
        return Clock.of(self.time)

    @property
    def has_usable_times(self) -> bool:
        """Whether most rows have a time, and not all the same one."""
        time = self.time
        return time is not None and 2 * time.null_count() < len(time) and time.min() != time.max()

    @cached_property
    def types(self) -> Types | None:
        if self.event is None:
            return None
        names = Ids.of(self.event.drop_nulls())
        return Types([None, *names.text.to_list()], names.find(self.event) + 1)

    def ticks(self) -> Doubles:
        """Return each row's time on the log's clock, with NaN where it has none to believe."""
        clock = self.clock
        assert self.time is not None
        return without_strays(clock.ticks(self.time), clock)

    def tick(self, moment: Moment) -> float:
        """Return one time on the log's clock. A date with no zone is in the log's own."""
        tick = self.clock.tick(moment)
        with suppress(ValueError):  # a Unix time, which needs no zone
            is_local = not datetime.fromisoformat(str(moment).strip()).tzinfo
            if is_local and self.utc_offset is not None:
                seconds = 60.0 * self.utc_offset
                return tick - float(seconds[np.nanargmin(np.abs(self.ticks() + seconds - tick))])
        return tick

    def oldest_first(self) -> Positions:
        """Return the rows in order of time. Those with none come first; ties keep their order."""
        if self.time is None:
            return np.arange(len(self))
        time = self.time.to_physical()
        order = np.argsort(time.fill_null(0).to_numpy(), kind="stable")
        if not time.has_nulls():
            return order
        return order[np.argsort(time.is_not_null().to_numpy()[order], kind="stable")]

    def warn_of_untimed_repeats(self) -> None:
        """Count the rows with no time among repeated pairs, of which the latest row decides."""
        if self.time is None or not self.time.has_nulls():
            return
        keys, untimed = pair_keys(self.user, self.item), self.time.is_null().to_numpy()
        pairs, rows = np.unique(keys[among(keys, keys[untimed])], return_counts=True)
        count = among(keys[untimed], pairs[rows > 1]).sum()
        if count:
            warn(f"{count:,} rows of repeated pairs have no time, and count as the pair's oldest.")

    def review_types(self) -> None:
        """Refuse a log that --events leaves empty, and name any type in --hide that it lacks."""
        if not len(self) and self.reading.meanings:
            raise InputError("No row has a type that is a like. Give those a weight with --events.")
        if self.types is None or not self.reading.hide:
            return
        present = sorted(filter(None, self.types.counts()))
        for name in sorted(set(self.reading.hide) - set(present)):
            listed = ", ".join(each[:40] for each in present[:10])
            warn(f"--hide names the type {name!r}, which no row has. The log has: {listed}.")

    def columns(self) -> dict[str, Any]:
        """Return the fields of `Events`, by name."""
        return {each.name: getattr(self, each.name) for each in fields(Events)}

    def keep(self, rows: Mask) -> Self:
        """Keep the marked rows, and the users and items that appear in them."""
        users, user = self.users.in_use(self.user[rows])
        items, item = self.items.in_use(self.item[rows])
        kept: dict[str, Any] = {"users": users, "items": items, "user": user, "item": item}
        for name in _OPTIONAL:
            cells = getattr(self, name)
            if cells is not None:
                kept[name] = cells.filter(rows) if isinstance(cells, pl.Series) else cells[rows]
        if "liked" in kept and kept["liked"].all():
            kept["liked"] = None
        return replace(self, **kept)

    def read_as(self, reading: Reading) -> "Events":
        """Give the rows the meaning that a model's training rows had.

        A minimum rating or event weights that these rows were read with stay in force.
        """
        own = self.reading
        if own.min_rating is not None:
            reading = replace(reading, min_rating=own.min_rating)
        if own.events is not None:
            reading = replace(reading, meanings=reading.meanings | own.meanings)
            if reading.event_weights is not None:
                reading = replace(reading, events=own.events)
        return self.with_meaning(reading)[0]

    def with_meaning(self, reading: Reading) -> tuple["Events", Mask | None]:
        """Return the events that a reading keeps, and which rows they are unless they are all."""
        labelled = self.liked if self.is_raw else self.labelled
        amount = self.weight if self.is_raw else self.amount
        said = self._feedback(reading, amount)
        liked = _both(labelled, said.liked)
        hides = said.hides
        if hides is not None and labelled is not None:  # a dislike always hides
            hides = hides | ~(labelled if self.skipped is None else labelled | self.skipped)
        events = replace(
            self,
            weight=said.weight,
            liked=None if liked is None or liked.all() else liked,
            hides=hides,
            labelled=labelled,
            amount=amount,
            reading=reading,
        )
        kept = self.kept_by(reading, said)
        kept = None if kept is None or kept.all() else kept
        return (events if kept is None else events.keep(kept)).of_parents(reading.variants), kept

    def of_parents(self, variants: Variants | None) -> "Events":
        """Return these events with each variant's parent in its place."""
        if variants is None:
            return self
        items, code = Ids.encode(variants.parents_of(self.items.values), sort=True)
        reading = replace(self.reading, variants=variants)
        return replace(self, items=items, item=code[self.item], reading=reading)

    def kept_by(self, reading: Reading, said: Feedback) -> Mask | None:
        """Mark the rows that the feedback keeps, less those of guests and of dropped items."""
        kept = _both(said.kept, _other_than(reading.guests, self.users, self.user))
        return _both(kept, _other_than(reading.drop_items, self.items, self.item))

    def _feedback(self, reading: Reading, amount: Singles | None) -> Feedback:
        pair = None if self.types is None else pair_keys(self.user, self.item)
        time = None
        if pair is not None and self.time is not None:
            time = np.nan_to_num(self.clock.ticks(self.time), nan=-np.inf)
        return reading.feedback(
            len(self),
            rating=self.rating,
            weight=amount,
            types=self.types,
            pair=pair,
            time=time,
            quantity=self.quantity,
        )

    def to_frame(self) -> pl.DataFrame:
        """Return the columns user and item, then whichever others there are."""
        columns = {"user": self.users.decode(self.user), "item": self.items.decode(self.item)}
        columns |= {name: getattr(self, name) for name in _SHOWN}
        return pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})


def _both(first: Mask | None, second: Mask | None) -> Mask | None:
    """None stands for all true."""
    return first if second is None else second if first is None else first & second


def _other_than(unwanted: list[str] | None, ids: Ids, code: Array) -> Mask | None:
    return ~np.isin(code, ids.find(unwanted)) if unwanted else None
