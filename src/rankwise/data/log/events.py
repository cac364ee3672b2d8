"""A log, row by row, with its times and repeats."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Codes, Doubles, Mask, Positions, Singles
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Clock
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.log.reading import Reading, Types
from rankwise.data.log.strays import without_strays

_SHOWN = ("rating", "time", "weight", "liked", "event")
_OPTIONAL = (*_SHOWN, "hides", "skipped")


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """The rows of a log, in its order. Both sets of ids are sorted.

    Attributes:
        time: Dates or numbers, with null where a row has none.
        liked: False for a row that counts only as seen. None means that every row is a like.
        event: Each row's event type.
        hides: False for a row that leaves its item free to be listed. None means all true.
        skipped: True for a row that was shown and not clicked. None means all false.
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
    reading: Reading = field(default_factory=Reading)
    time_problem: str | None = None

    def __len__(self) -> int:
        return len(self.user)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} rows, {len(self.users):,} users, {len(self.items):,} items"
        return f"{type(self).__name__}({sizes})"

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

    def ticks(self) -> Doubles:
        """Return each row's time on the log's clock, with NaN where it has none to believe."""
        clock = self.clock
        assert self.time is not None
        return without_strays(clock.ticks(self.time), clock)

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
        if not len(self) and self.reading.events is not None:
            raise InputError("No row has a type that --events gives a weight. Check the spelling.")
        if self.event is not None and self.reading.hide is not None:
            self.reading.warn_of_idle_hiding(self.event.drop_nulls().unique().to_list())

    def columns(self) -> dict[str, Any]:
        """Return the fields of `Events`, by name."""
        return {each.name: getattr(self, each.name) for each in fields(Events)}

    def keep(self, rows: Mask) -> Self:
        """Keep the marked rows, and the users and items that appear in them."""
        users, user = self.users.in_use(self.user[rows])
        items, item = self.items.in_use(self.item[rows])
        return replace(self, users=users, items=items, user=user, item=item, **self._at(rows))

    def _at(self, rows: Mask) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for name in _OPTIONAL:
            cells = getattr(self, name)
            if cells is not None:
                kept[name] = cells.filter(rows) if isinstance(cells, pl.Series) else cells[rows]
        if "liked" in kept and kept["liked"].all():
            kept["liked"] = None
        return kept

    def read_as(self, reading: Reading) -> "Events":
        """Give the rows the meaning that a model's training rows had.

        A minimum rating or event weights that these rows were read with stay in force.
        """
        own = self.reading
        if own.min_rating is not None:
            reading = replace(reading, min_rating=own.min_rating)
        if own.events is not None and reading.events is not None:
            reading = replace(reading, weight=reading.weight or "count", events=None)
        types = None
        if self.event is not None:
            names = Ids.of(self.event.drop_nulls())
            types = Types([None, *names.text.to_list()], names.find(self.event) + 1)
        said = reading.feedback(len(self), rating=self.rating, weight=self.weight, types=types)
        liked = self.is_like if said.liked is None else self.is_like & said.liked
        events = replace(
            self,
            weight=said.weight,
            liked=None if liked.all() else liked,
            hides=said.hides,
            reading=reading,
        )
        return events if said.kept is None or said.kept.all() else events.keep(said.kept)

    def to_frame(self) -> pl.DataFrame:
        """Return the columns user and item, then whichever others there are."""
        columns = {"user": self.users.decode(self.user), "item": self.items.decode(self.item)}
        columns |= {name: getattr(self, name) for name in _SHOWN}
        return pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
