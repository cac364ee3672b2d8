"""Items that join a catalogue after training."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Array, Mask
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import overlaid, with_more
from rankwise.data.ids import Ids

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class AddedItems:
    """A longer catalogue, in which the earlier items keep their codes.

    Attributes:
        catalogue: The earlier items, and then the added ones.
        given: What the caller said of each item in it.
        listed: Marks the items that the caller named.

    >>> added = AddedItems.to(Ids.of(["a"]), Items.from_frame({"item": ["b"], "tags": ["mug"]}))
    >>> added.catalogue.to_list(), added.padded(np.array([7])).tolist()
    (['a', 'b'], [7, 0])
    """

    catalogue: Ids
    given: Items
    listed: Mask
    _made: dict[object, Any] = field(default_factory=dict)

    @staticmethod
    def to(catalogue: Ids, items: Items) -> "AddedItems":
        """Add whichever of `items` the catalogue lacks."""
        return AddedItems.within(with_more(catalogue, items.ids), items)

    @staticmethod
    def within(catalogue: Ids, items: Items) -> "AddedItems":
        """Add none of `items`, and keep what they say of those in the catalogue."""
        return AddedItems(catalogue, items.aligned(catalogue), items.ids.find(catalogue) >= 0)

    def once(self, part: T, extend: Callable[[], T]) -> T:
        """Return a part's longer form. What several holders shared, they go on sharing."""
        if part not in self._made:
            self._made[part] = extend()
        longer: T = self._made[part]
        return longer

    def padded(self, rows: Array, value: float = 0) -> Array:
        """Return an array that has a row for each earlier item, with more for the added ones."""
        longer = np.full((len(self.catalogue), *rows.shape[1:]), value, rows.dtype)
        longer[: len(rows)] = rows
        return longer

    def appended_to(self, earlier: Items) -> Items:
        """Return the earlier items as they were, and the added ones in the same terms."""

        def append() -> Items:
            is_added = np.arange(len(self.catalogue)) >= len(earlier)
            longer = overlaid(earlier.aligned(self.catalogue), self.given, is_added)
            self._warn_of_undescribed(longer, len(earlier))
            return longer

        return self.once(earlier, append)

    def _warn_of_undescribed(self, items: Items, first: int) -> None:
        blank = first + np.flatnonzero(~items.described[first:])
        if len(blank):
            names = ", ".join(items.ids.text.gather(blank[:3]).to_list())
            warn(
                f"{len(blank):,} of {len(items) - first:,} added items lack the tags, text or "
                f"vectors that the model goes by: {names}{', …' if len(blank) > 3 else '.'}"
            )
