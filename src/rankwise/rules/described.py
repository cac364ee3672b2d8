"""The items' groups, tags and distances as rules need them, worked out once for each `Items`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Codes, Mask
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items, Tags
from rankwise.data.ids import Ids, as_series
from rankwise.data.log.pairs import distinct_keys, pair_keys

Compute = TypeVar("Compute", bound=Callable[..., Any])

_CHECK_IDS = "Check that --items has the same ids as the training data."


def _once_for_each(compute: Compute) -> Compute:
    """Keep each result for as long as the first argument lives. For None, `compute` must raise."""
    known: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(key: Any, *others: Any) -> Any:
        if key not in known:
            known[key] = compute(key, *others)
        return known[key]

    return cast(Compute, remembered)


def retired_among(items: Items, catalogue: Ids) -> Mask | None:
    """Mark the catalogue's items that are not available, if there are any."""
    if items.retired is None or items.ids is catalogue:
        return items.retired
    marked = np.append(items.retired, False)[items.ids.find(catalogue)]
    return marked if marked.any() else None


def spelt_otherwise(catalogue: Ids, names: list[Any]) -> list[int]:
    """Return the code of an id that differs from each only in case, spaces or leading zeros, or -1.

    >>> spelt_otherwise(Ids.of(["007", "SKU-1"]), [7, "sku-1 ", "x"])
    [0, 1, -1]
    """
    codes = _codes_by_bare_id(catalogue)
    found = {name: codes.get(folded(name).lstrip("0"), -1) for name in set(names)}
    return [found[name] for name in names]


@_once_for_each
def _codes_by_bare_id(catalogue: Ids) -> dict[str, int]:
    return {folded(name).lstrip("0"): code for code, name in enumerate(catalogue.to_list())}


@_once_for_each
def groups_of(items: Items | None) -> tuple[list[str], Codes]:
    """Return the groups' names, and each item's group, or -1 if it belongs to none."""
    if items is None or items.groups is None:
        raise InputError("A cap per group needs each item's group: add --items and --group.")
    if items.groups.is_null().all():
        raise InputError(f"None of the model's items has a group. {_CHECK_IDS}")
    names = Ids.of(items.groups.drop_nulls())
    return names.text.to_list(), names.find(items.groups)


@_once_for_each
def tags_of(items: Items | None, verb: str) -> Tags:
    """Return the items' tags by their `folded` names. An item with "Jazz" and "jazz" has one."""
    if items is None or (tags := items.tags) is None:
        raise InputError(f"To {verb} a tag, rankwise needs the items' tags: add --items.")
    if not len(tags.tag):
        raise InputError(f"None of the model's items has a tag to {verb}. {_CHECK_IDS}")
    spelt = list(map(folded, tags.names.text.to_list()))
    names = Ids(as_series(list(dict.fromkeys(spelt))))
    if len(names) == len(spelt):
        return Tags(names, tags.offsets, tags.tag)
    keys = distinct_keys(pair_keys(row_of_each(tags.offsets), names.find(spelt)[tags.tag]))
    offsets = np.searchsorted(keys >> 32, np.arange(len(tags.offsets)))
    return Tags(names, offsets, keys.astype(np.int32))


def folded(tag: object) -> str:
    """Ignore case, since a ban that silently misses is worse than one that catches "horror"."""
    return str(tag).strip().casefold()


@_once_for_each
def distances_of(items: Items | None) -> Space:
    """Return the distances among the items."""
    if items is None:
        raise InputError("--min-distance needs the items' tags or vectors: add --items.")
    space = space_of(items)
    if not space.tagged.any():
        raise InputError(f"None of the model's items has tags or a vector. {_CHECK_IDS}")
    return space
