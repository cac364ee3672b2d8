"""The items' groups, tags and distances as rules need them, worked out once for each `Items`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.types import Codes, Mask
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items, Tags
from rankwise.data.ids import Ids

T = TypeVar("T")
Key = TypeVar("Key", Items, Ids)

_CHECK_IDS = "Check that --items has the same ids as the training data."


def _once_for_each(compute: Callable[[Key], T]) -> Callable[[Key], T]:
    known: WeakKeyDictionary[Key, T] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(key: Key) -> T:
        if key not in known:
            known[key] = compute(key)
        return known[key]

    return remembered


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
    return [codes.get(folded(name).lstrip("0"), -1) for name in names]


@_once_for_each
def _codes_by_bare_id(catalogue: Ids) -> dict[str, int]:
    return {folded(name).lstrip("0"): code for code, name in enumerate(catalogue.to_list())}


def groups_of(items: Items | None) -> tuple[list[str], Codes]:
    """Return the groups' names, and each item's group, or -1 if it belongs to none."""
    if items is None or items.groups is None:
        raise InputError("A cap per group needs each item's group: add --items and --group.")
    return _groups(items)


@_once_for_each
def _groups(items: Items) -> tuple[list[str], Codes]:
    if items.groups is None or items.groups.is_null().all():
        raise InputError(f"None of the model's items has a group. {_CHECK_IDS}")
    names = Ids.of(items.groups.drop_nulls())
    return names.text.to_list(), names.find(items.groups)


def tags_of(items: Items | None, verb: str) -> tuple[Tags, dict[str, int], Codes]:
    """Return the tags, the code of each `folded` name, and that code for each of `tags.names`."""
    if items is None or items.tags is None:
        raise InputError(f"To {verb} a tag, rankwise needs the items' tags: add --items.")
    if not len(items.tags.tag):
        raise InputError(f"None of the model's items has a tag to {verb}. {_CHECK_IDS}")
    return items.tags, *_tag_codes(items)


def folded(tag: object) -> str:
    """Ignore case, since a ban that silently misses is worse than one that catches "horror"."""
    return str(tag).strip().casefold()


@_once_for_each
def _tag_codes(items: Items) -> tuple[dict[str, int], Codes]:
    assert items.tags is not None
    codes: dict[str, int] = {}
    names = items.tags.names.text.to_list()
    return codes, np.array([codes.setdefault(folded(name), len(codes)) for name in names], np.int32)


def distances_of(items: Items | None) -> Space:
    """Return the distances among the items."""
    if items is None:
        raise InputError("--min-distance needs the items' tags or vectors: add --items.")
    return _space(items)


@_once_for_each
def _space(items: Items) -> Space:
    space = space_of(items)
    if not space.tagged.any():
        raise InputError(f"None of the model's items has tags or a vector. {_CHECK_IDS}")
    return space
