"""What each user has seen and liked, in a model's own item codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import keep_entries, offsets_of, row_of_each, take_rows
from rankwise.core.stored import Stored, require, require_codes, require_finite, require_offsets
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles, for_kernel
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions


class Likes(NamedTuple):
    offsets: Offsets
    item: Codes
    weight: Singles


@dataclass(frozen=True, eq=False)
class Histories(Stored, kind="histories"):
    """Each user's items, in rising order. A weight of 0 marks one that was seen but not liked."""

    users: Ids
    items: Ids
    offsets: Offsets
    item: Codes
    weight: Singles

    @staticmethod
    def of(data: Interactions, items: Ids | None = None) -> "Histories":
        """Keep the rows that concern `items`, which by default are those that someone likes."""
        weight = np.ones(len(data), np.float32) if data.weight is None else data.weight
        weight = weight if data.liked is None else weight * data.liked
        if items is None:
            liked = np.zeros(len(data.items), np.bool_)
            liked[data.item if weight.all() else data.item[weight > 0]] = True
            if not liked.any():
                raise InputError("There are no likes to train on. Is --min-rating too high?")
            items = data.items if liked.all() else data.items.take(np.flatnonzero(liked))
        user, item = data.user, data.item
        if items is not data.items:
            item = items.find(data.items)[item]
            user, weight, item = user[item >= 0], weight[item >= 0], item[item >= 0]
        return Histories.of_entries(data.users, items, user, item, weight)

    @staticmethod
    def of_entries(users: Ids, items: Ids, user: Codes, item: Codes, weight: Array) -> "Histories":
        user, item = for_kernel(user, np.int32), for_kernel(item, np.int32)
        weight = for_kernel(weight, np.float32)
        if _in_order(user, item):
            offsets = np.searchsorted(user, np.arange(len(users) + 1, dtype=np.int32))
            return Histories(users, items, offsets, item, weight)
        order = np.argsort(user.astype(np.int64) * len(items) + item)
        offsets = offsets_of(np.bincount(user, minlength=len(users)))
        return Histories(users, items, offsets, item[order], weight[order])

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def likes(self) -> Likes:
        if self.weight.all():
            return Likes(self.offsets, self.item, self.weight)
        liked = self.weight > 0
        return Likes(keep_entries(self.offsets, liked), self.item[liked], self.weight[liked])

    def item_totals(self) -> Singles:
        """Return the total weight of each item's likes."""
        return _totals(self.item, self.weight, len(self.items)).astype(np.float32)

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
        likes = self.like_count
        return float(np.sqrt(likes / len(self)) + np.sqrt(likes / len(self.items)))

    def like_matrix(self) -> Any:
        """Return users × items as a SciPy sparse array of weights."""
        from scipy.sparse import csr_array

        offsets, item, weight = self.likes
        return csr_array((weight, item, offsets), (len(self), len(self.items)))

    def take(self, rows: Array, users: Ids | None = None) -> "Histories":
        """Return these rows. Row -1 is an empty history, for which `users` gives the id."""
        offsets, at = take_rows(self.offsets, rows)
        users = self.users.take(rows) if users is None else users
        return Histories(users, self.items, offsets, self.item[at], self.weight[at])

    def updated(self, events: "Histories", *, add_weights: bool) -> "Histories":
        """Add the same users' new events. A pair's last event says whether it is a like."""
        old, new = (
            row_of_each(h.offsets) * np.int64(len(h.items)) + h.item for h in (self, events)
        )
        pairs = np.union1d(old, new)
        weight, at = np.zeros(len(pairs), np.float32), np.searchsorted(pairs, new)
        weight[np.searchsorted(pairs, old)] = self.weight
        liked = weight[at] + events.weight if add_weights else np.where(weight[at], weight[at], 1)
        weight[at] = np.where(events.weight > 0, liked, 0)
        user, item = np.divmod(pairs, len(self.items))
        return Histories.of_entries(self.users, self.items, user, item, weight)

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
        require(_in_order(row_of_each(self.offsets), self.item), "a history is out of order")


@kernel
def _totals(item: Codes, weight: Singles, count: int) -> Doubles:
    totals = np.zeros(count)
    for entry in range(len(item)):
        totals[item[entry]] += weight[entry]
    return totals


@kernel
def _in_order(user: Codes, item: Codes) -> bool:
    rising = True
    for e in range(1, len(user)):
        rising &= (user[e] > user[e - 1]) | ((user[e] == user[e - 1]) & (item[e] > item[e - 1]))
    return rising


@kernel
def transposed(
    offsets: Offsets, column: Codes, width: int, first: Singles, second: Singles
) -> tuple[Offsets, Codes, Singles, Singles]:
    """Regroup entries by column. Return the new offsets, each entry's row, and its two values."""
    starts = np.zeros(width + 2, np.int64)
    for entry in range(len(column)):
        starts[column[entry] + 2] += 1
    for at in range(width):
        starts[at + 2] += starts[at + 1]
    rows = np.empty(len(column), np.int32)
    moved_first, moved_second = np.empty(len(column), np.float32), np.empty(len(column), np.float32)
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            at = starts[column[entry] + 1]
            starts[column[entry] + 1] += 1
            rows[at], moved_first[at], moved_second[at] = row, first[entry], second[entry]
    return starts[:-1], rows, moved_first, moved_second
