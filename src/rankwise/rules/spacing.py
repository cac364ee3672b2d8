"""Limits on what one list may hold together: --max-per-group and --min-distance.

Going down a list, an item stays unless it breaks a limit with those that stayed above it. Any
part of what stays keeps the limits too, so a re-ranker may pick from it freely.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.limits import require_list_length
from rankwise.core.types import Codes, Mask, Offsets, for_kernel
from rankwise.data.catalogue.alike import first_alike
from rankwise.data.catalogue.distances import (
    COSINE,
    JACCARD,
    MATRIX,
    Space,
    chain_heads,
    distances_from,
    open_pool,
)
from rankwise.data.catalogue.items import Items
from rankwise.data.run import Run
from rankwise.model.settings import NonNegative, check_setting
from rankwise.rules.described import distances_of, groups_of

_ROUNDING = 1e-6  # of single-precision distances, so that a pair at just the limit may stay
_DEEP = 10  # times a list's length. Such a search is long, and mostly among alike items
_NO_CODES = np.zeros(0, np.int32)
_NO_SPACE = Space(
    COSINE, np.zeros(0, np.bool_), np.zeros(1, np.int64), _NO_CODES, 0, np.zeros((0, 0), np.float32)
)


@dataclass(frozen=True, eq=False)
class Spacing:
    """The two limits, of which 0 is none. `group` is -1 for an item that belongs to none."""

    max_per_group: int
    group_names: list[str]
    group: Codes
    min_distance: float
    space: Space

    @staticmethod
    def of(
        items: Items | None, max_per_group: int | None, min_distance: float | None
    ) -> "Spacing | None":
        check_setting("min_distance", min_distance, NonNegative | None)
        if max_per_group is None and not min_distance:
            return None
        names, group = ([], _NO_CODES) if max_per_group is None else groups_of(items)
        cap = 0 if max_per_group is None else require_list_length(max_per_group, "max_per_group")
        space = distances_of(items) if min_distance else _NO_SPACE
        return Spacing(cap, names, group, float(min_distance or 0), space)

    def room(self, allowed: Mask) -> int:
        """Return the most items that the cap lets one list hold."""
        if not self.max_per_group:
            return len(allowed)
        sizes = np.bincount(self.group[allowed] + 1, minlength=1)
        return int(sizes[0] + np.minimum(sizes[1:], self.max_per_group).sum())

    def within(self, run: Run, most: int) -> Mask:
        """Mark the first `most` entries of each list that keep the limits."""
        lists = for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32), most
        cap = self.group, len(self.group_names), self.max_per_group
        least = max(self.min_distance - _ROUNDING, self.min_distance / 2)
        is_deep = len(run.item) > max(_DEEP * most * len(run), len(self.space.tagged))
        alike = self._alike if is_deep and least and self.space.form <= JACCARD else _NO_CODES
        return _within(*lists, *cap, self.space, least, alike)

    @cached_property
    def _alike(self) -> Codes:
        """Each item's first with the same tags and group. An untagged one is like no other."""
        space, own = self.space, np.arange(len(self.space.tagged), dtype=np.int32)
        first = first_alike(space.offsets, space.tag, space.weight)
        is_same = space.tagged & (not self.max_per_group or self.group[first] == self.group)
        return np.where(is_same, first, own)

    def require_fits(self, pins: Run) -> None:
        """Refuse pins that break a limit among themselves."""
        dropped = np.flatnonzero(~self.within(pins, len(pins.item)))
        if not len(dropped):
            return
        row = int(np.searchsorted(pins.offsets, dropped[0], side="right")) - 1
        own = pins.item[pins.offsets[row] : dropped[0] + 1]
        group = self.group[own] if self.max_per_group else np.full(len(own), -1)
        if group[-1] >= 0 and (group == group[-1]).sum() > self.max_per_group:
            clash = own[group == group[-1]]
            limit = f"--max-per-group allows {self.max_per_group} of {self.group_names[group[-1]]}"
        else:
            clash = self._too_near(pins, own)
            limit = f"they are nearer than --min-distance {self.min_distance:g}"
        names = " and ".join(pins.items.text.gather(clash))
        raise InputError(
            f"--pin puts {names} in one list, but {limit}. Drop a pin, or ease the limit."
        )

    def _too_near(self, pins: Run, own: Codes) -> Codes:
        """Return the last item, and the first of the others that it is too near."""
        pairs = np.column_stack([own[:-1], np.full(len(own) - 1, own[-1])])
        offsets = np.arange(0, pairs.size + 1, 2)
        run = Run(pins.queries, pins.items, offsets, pairs.ravel(), np.zeros(pairs.size))
        return np.asarray(pairs[self.within(run, 2)[1::2].argmin()])


@kernel
def _within(
    offsets: Offsets,
    item: Codes,
    most: int,
    group: Codes,
    groups: int,
    cap: int,
    space: Space,
    least: float,
    alike: Codes,
) -> Mask:
    keep, held = np.zeros(len(item), np.bool_), np.zeros(groups, np.int64)
    heads, last_list = chain_heads(space), np.full(len(alike), -1, np.int64)
    for row in range(len(offsets) - 1):
        # An item that is like an earlier one is too near to it, or breaks the same limit.
        size, count = offsets[row + 1] - offsets[row], 0
        entries, members = np.empty(size, np.int64), np.empty(size, np.int32)
        for entry in range(offsets[row], offsets[row + 1]):
            entries[count], members[count] = entry, item[entry]
            count += not len(alike) or last_list[alike[item[entry]]] != row
            if len(alike):
                last_list[alike[item[entry]]] = row
        members = members[:count]
        spaced = len(members) if least > 0 else 0
        # With no sources a pool copies nothing from a matrix, which is read in place below.
        pool = open_pool(space, members[:spaced], 0, heads)
        too_near, distance, kept = np.zeros(len(members), np.bool_), np.empty(spaced), 0
        for a in range(len(members)):
            if kept == most:
                break
            own = group[members[a]] if cap else -1
            if too_near[a] or (own >= 0 and held[own] == cap):
                continue
            keep[entries[a]] = True
            kept += 1
            if own >= 0:
                held[own] += 1
            if not spaced or not pool.tagged[a]:
                continue
            if space.form == MATRIX:
                for b in range(a + 1, spaced):
                    distance[b] = space.dense[members[a], members[b]]
            else:
                distances_from(pool, a, distance)
            for b in range(a + 1, spaced):
                too_near[b] |= pool.tagged[b] & (distance[b] < least)
        for a in range(len(members) if cap else 0):
            if group[members[a]] >= 0:
                held[group[members[a]]] = 0
    return keep
