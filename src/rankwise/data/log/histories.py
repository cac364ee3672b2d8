"""What each user has seen and liked, in a model's own item codes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.jit import kernel
from rankwise.core.parts import Parts
from rankwise.core.ragged import keep_entries, offsets_of, row_of_each, take_rows
from rankwise.core.stored import (
    Stored,
    require,
    require_array,
    require_codes,
    require_finite,
    require_offsets,
)
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions, Singles, for_kernel
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Clock
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.outliers import WeightLimits
from rankwise.data.log.pairs import among, by_user_and_time, merged_pairs, pair_keys
from rankwise.data.log.strays import without_strays
from rankwise.data.log.timeline import Rows, Timeline

T = TypeVar("T")

BLOCK_USERS = 16384


class Likes(NamedTuple):
    """Each user's liked items, in rising order, with their weights."""

    offsets: Offsets
    item: Codes
    weight: Singles


@dataclass(frozen=True, eq=False)
class Histories(Stored, kind="histories"):
    """Some users and what each has done: all of training, or the users to rank for.

    Attributes:
        users: Their ids.
        items: The catalogue. An item's code is its position there.
        offsets, item, weight: Each user's items, each once and in rising order. A weight of 0
            marks one that was seen but not liked.
        hides: False for an item that may be listed all the same. None means all true.
        timeline: Every event with its time, for a model that goes by time.
        limits: What keeps one user's weights from moving everyone's lists.
        trained: Each user's row in training, or -1 if their history is not the one trained on.
            None in training itself.

    >>> from rankwise import Interactions
    >>> log = Interactions.from_frame({"user": [1, 1, 2], "item": ["a", "b", "b"]})
    >>> Histories.of(log).like_matrix().toarray().tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """

    users: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    weight: Singles
    hides: Mask | None = None
    timeline: Timeline | None = None
    limits: WeightLimits | None = None
    trained: Codes | None = None

    @staticmethod
    def of(data: Interactions, items: Ids | None = None, *, timed: bool = False) -> "Histories":
        """Keep the rows that concern `items`, which by default are those that someone likes."""
        items = liked_items(data) if items is None else items
        if not timed:
            if data.events.liked is not None or (data.weight is not None and not data.reading.adds):
                data.events.warn_of_untimed_repeats()
            return _of_pairs(data.users, items, _by_pair(rows_of(data, items), len(data.users)))
        clock = data.events.clock
        rows = rows_of(data.events, items, clock)
        assert rows.time is not None
        time = without_strays(rows.time, clock)
        review_untimed(np.isnan(rows.time).sum(), len(time))
        if np.isnan(time).any():
            rows = rows._replace(time=np.where(np.isnan(time), np.nanmin(time), time))
        return Histories.of_events(data.users, items, rows, clock, adds=data.reading.adds)

    @staticmethod
    def of_events(
        users: Ids, items: Ids, rows: Rows, clock: Clock, *, adds: bool, end: float | None = None
    ) -> "Histories":
        """Build from rows that all have times, and keep them as the timeline."""
        assert rows.time is not None
        end = float(rows.time.max()) if end is None else end
        rows = rows.take(by_user_and_time(rows.user, rows.time))
        assert rows.time is not None
        offsets = offsets_of(np.bincount(rows.user, minlength=len(users)))
        timeline = Timeline(offsets, rows.item, rows.weight, rows.hides, rows.time, clock, end)
        return _of_pairs(users, items, _merged(rows, adds), timeline)

    def __len__(self) -> int:
        return len(self.users)

    @property
    def events(self) -> Timeline:
        """The timeline, for whatever is used only with one."""
        assert self.timeline is not None
        return self.timeline

    @cached_property
    def likes(self) -> Likes:
        if self.weight.all():
            return Likes(self.offsets, self.item, self.weight)
        liked = self.weight > 0
        return Likes(keep_entries(self.offsets, liked), self.item[liked], self.weight[liked])

    @cached_property
    def cold(self) -> Mask:
        """Mark the users who like no item in the catalogue."""
        return np.asarray(self.likes.offsets[1:] == self.likes.offsets[:-1])

    @cached_property
    def popularity(self) -> Singles:
        """The total weight of each item's likes."""
        return _totals(self.item, self.weight, len(self.items)).astype(np.float32)

    @cached_property
    def fans(self) -> Positions:
        """How many users like each item."""
        return self.parts.total(_fans)

    @property
    def parts(self) -> Parts:
        """These histories as those of consecutive users, for whatever is a sum over users."""
        return vars(self).get("_parts") or Parts([self])

    def held_in(self, parts: Parts | None) -> None:
        """Say where a cluster holds these same histories, or that it no longer does."""
        vars(self)["_parts"] = parts

    @cached_property
    def like_count(self) -> int:
        return int(np.count_nonzero(self.weight))

    @property
    def mean_weight(self) -> float:
        return float(self.weight.sum(dtype=np.float64)) / self.like_count

    @property
    def noise_level(self) -> float:
        """The largest singular value that so many likes would give if they fell at random.

        A ridge in proportion to it keeps the factors that stand out from chance, at any size.
        """
        likes, items = self.like_count, np.count_nonzero(self.popularity)
        return float(np.sqrt(likes / len(self)) + np.sqrt(likes / items))

    @property
    def training_rows(self) -> Codes:
        return np.arange(len(self), dtype=np.int32) if self.trained is None else self.trained

    def once(self, key: Hashable, derive: Callable[[], T]) -> T:
        """Return something that follows from these histories, which several sources may want."""
        derived: dict[Hashable, T] = vars(self).setdefault("_derived", {})
        if key not in derived:
            derived[key] = derive()
        return derived[key]

    @cached_property
    def timeless(self) -> "Histories":
        """These with no timeline. `timed` hands it on, with all that `once` has made of it."""
        return replace(self, timeline=None)

    def like_matrix(self) -> Any:
        """Return users × items as a SciPy sparse array of weights."""
        from scipy.sparse import csr_array

        offsets, item, weight = self.likes
        return csr_array((weight, item, offsets), (len(self), len(self.items)))

    @cached_property
    def unit_columns(self) -> tuple[Any, Any]:
        """Who likes what, with each item's column of length 1, and the same transposed."""
        likes = self.like_matrix().sign()
        unit = (likes / np.sqrt(np.maximum(likes.sum(axis=0), 1))).astype(np.float32).tocsr()
        return unit, unit.T.tocsr()

    def seen(self, *, repeats: bool) -> tuple[Offsets, Codes]:
        """Return what each user's list must leave out. With `repeats`, only what they dislike."""
        hidden = self.weight == 0 if repeats else self.hides
        if hidden is None:
            return self.offsets, self.item
        return keep_entries(self.offsets, hidden), self.item[hidden]

    def blocks(self, size: int = BLOCK_USERS) -> list[Array]:
        """Return rows in blocks, small enough that their candidates take little memory."""
        return [np.arange(*span) for span in even_spans(len(self), size) or [(0, 0)]]

    def take(self, rows: Array, users: Ids | None = None) -> "Histories":
        """Return these rows. Row -1 is an empty history, for which `users` gives the id."""
        if users is None and len(rows) == len(self) and (rows == np.arange(len(rows))).all():
            return self
        offsets, at = take_rows(self.offsets, rows)
        return Histories(
            self.users.take(rows) if users is None else users,
            self.items,
            offsets,
            self.item[at],
            self.weight[at],
            None if self.hides is None else self.hides[at],
            None if self.timeline is None else self.timeline.take(rows),
            self.limits,
            (rows if self.trained is None else np.append(self.trained, -1)[rows]).astype(np.int32),
        )

    def keep(self, pairs: Mask) -> "Histories":
        """Keep the marked pairs, with their events. The users and the catalogue stay."""
        timeline = self.timeline
        if timeline is not None:
            kept = pair_keys(row_of_each(self.offsets), self.item)[pairs]
            events = pair_keys(row_of_each(timeline.offsets), timeline.item)
            timeline = timeline.keep(among(events, kept))
        return replace(
            self,
            offsets=keep_entries(self.offsets, pairs),
            item=self.item[pairs],
            weight=self.weight[pairs],
            hides=None if self.hides is None else self.hides[pairs],
            timeline=timeline,
        )

    def extended(self, new: Rows, *, adds: bool) -> "Histories":
        """Add these users' new events, as training would have merged them.

        Without times they must be oldest first. With a timeline, one that has no time happens now.
        """
        if self.timeline is None:
            if new.time is not None:
                new = new.take(np.argsort(new.time, kind="stable"))
            stored = Rows(row_of_each(self.offsets), self.item, self.weight, self.hides)
            longer = _of_pairs(self.users, self.items, _merged(stored.followed_by(new), adds))
        else:
            rows = self.timeline.followed_by(new)
            clock, end = self.timeline.clock, self.timeline.end
            longer = Histories.of_events(self.users, self.items, rows, clock, adds=adds, end=end)
            longer = longer.timed(crowd=self.timeline.crowd, moments=self.timeline.moments)
        trained = self.training_rows.copy()
        trained[new.user] = -1
        return replace(longer.within(self.limits), trained=trained)

    def timed(self, **changes: Any) -> "Histories":
        """Return these histories with some fields of their timeline changed."""
        later = replace(self, timeline=replace(self.events, **changes))
        vars(later)["timeless"] = self.timeless
        return later

    def for_items(self, catalogue: Ids) -> "Histories":
        """Return these histories with a longer catalogue."""
        longer = replace(self, items=catalogue)
        crowd = self.timeline.crowd if self.timeline else None
        return longer if crowd is None else longer.timed(crowd=crowd.for_items(len(catalogue)))

    def suggested_limits(self) -> WeightLimits | None:
        """Return the limits on weights that these users suggest, with those who pass them."""
        return WeightLimits.of(self.users, Parts([(self.offsets, self.weight)]))

    def within(self, limits: WeightLimits | None) -> "Histories":
        if limits is None:
            return self
        weight, timeline = limits.applied(self.offsets, self.weight), self.timeline
        if timeline is not None and (weight != self.weight).any():
            pairs = pair_keys(row_of_each(self.offsets), self.item)
            pair = np.searchsorted(pairs, pair_keys(row_of_each(timeline.offsets), timeline.item))
            most = np.where(weight < self.weight, weight, np.inf)[pair]
            cut = np.minimum(timeline.weight, most, dtype=np.float32)
            timeline = replace(timeline, weight=cut, unlimited=timeline.rows().weight)
        return replace(self, weight=weight, timeline=timeline, limits=limits)

    def to_interactions(self) -> Interactions:
        liked = self.weight > 0
        return Interactions(
            self.users,
            self.items,
            row_of_each(self.offsets),
            self.item,
            weight=None if (self.weight[liked] == 1).all() else self.weight,
            liked=None if liked.all() else liked,
        )

    def verify(self) -> None:
        require_offsets("the history index", self.offsets, len(self.users), len(self.item))
        require_codes("a history", self.item, len(self.items))
        require_finite("the histories' weights", self.weight, np.float32, len(self.item))
        require(self.weight.min(initial=0) >= 0, "a history has a negative weight")
        require(_rows_rise(self.offsets, self.item), "a history is out of order")
        require(self.trained is None, "the histories are not those of training")
        if self.hides is not None:
            require_array("the histories' marks", self.hides, np.bool_, len(self.item))
        if self.timeline is not None:
            self.timeline.require_fits(len(self.users), len(self.items))


def liked_items(data: Interactions) -> Ids:
    """Return the items that someone likes."""
    liked, weight = np.zeros(len(data.items), np.bool_), data.like_weight
    liked[data.item if weight.all() else data.item[weight > 0]] = True
    if not liked.any():
        raise InputError("There are no likes to train on. Is --min-rating too high?")
    return data.items if liked.all() else data.items.take(np.flatnonzero(liked))


def rows_of(events: Events, items: Ids, clock: Clock | None = None) -> Rows:
    """Return the events that concern these items, in their codes, and with times on a `clock`."""
    time = None if clock is None or events.time is None else clock.ticks(events.time)
    rows = Rows(events.user, events.item, events.like_weight, events.hides, time)
    if items is events.items:
        return rows
    item = items.find(events.items)[events.item]
    return rows._replace(item=item).take(item >= 0)


def review_untimed(untimed: int, rows: int) -> None:
    """Say how many of the rows have no time, or refuse them if none has one."""
    if untimed == rows:
        raise InputError("No like has a time. Name their column with --columns time=NAME.")
    if untimed:
        warn(f"{untimed:,} of {rows:,} rows have no time, and count as oldest.")


def _fans(histories: Histories) -> Positions:
    return np.bincount(histories.likes.item, minlength=len(histories.items))


def _of_pairs(users: Ids, items: Ids, rows: Rows, timeline: Timeline | None = None) -> Histories:
    """The rows go by user and then by item, with no pair twice."""
    item, weight = for_kernel(rows.item, np.int32), for_kernel(rows.weight, np.float32)
    return Histories(users, items, _offsets(rows, len(users)), item, weight, rows.hides, timeline)


def _offsets(rows: Rows, users: int) -> Offsets:
    return rows.user.searchsorted(np.arange(users + 1, dtype=np.int32))


def _by_pair(rows: Rows, users: int) -> Rows:
    by_user = (rows.user[1:] >= rows.user[:-1]).all()
    if by_user and _rows_rise(_offsets(rows, users), for_kernel(rows.item, np.int32)):
        return rows
    keys = pair_keys(rows.user, rows.item)
    if rows.hides is not None or (rows.weight != rows.weight[0]).any():
        return rows.take(np.argsort(keys))  # no two are equal
    keys.sort()  # the keys are all that differs, and this is several times as fast
    return Rows((keys >> 32).astype(np.int32), keys.astype(np.int32), rows.weight)


def _merged(rows: Rows, adds: bool) -> Rows:
    last, weight, hides = merged_pairs(rows.user, rows.item, rows.weight, rows.hides, adds=adds)
    return Rows(rows.user[last], rows.item[last], weight, hides)


@kernel
def _totals(item: Codes, weight: Singles, count: int) -> Doubles:
    totals = np.zeros(count)
    for entry in range(len(item)):
        totals[item[entry]] += weight[entry]
    return totals


@kernel
def _rows_rise(offsets: Offsets, item: Codes) -> bool:
    rising = True
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row] + 1, offsets[row + 1]):
            rising &= item[entry] > item[entry - 1]
    return rising
