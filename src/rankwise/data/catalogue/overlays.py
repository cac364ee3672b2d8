"""Laying one table of items over another, for items that are added or described anew."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import row_of_each, take_rows
from rankwise.core.types import Codes, Mask, Offsets, Positions
from rankwise.data.catalogue.items import ROW_FIELDS, Items, Tags
from rankwise.data.catalogue.words import Words
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.tables.columns import column_called

_PLAIN = ["tags", "titles", "groups", "available"]
# Each of these sets all the distances, so a table must describe most items to bring a new one.
_DISTANCES = {"matrix": "distances", "words": "text", "vectors": "vectors"}


def with_more(ids: Ids, others: Ids) -> Ids:
    """Return these ids, and then the others that they lack, sorted. With none, return `ids`.

    >>> with_more(Ids.of([5, 1]), Ids.of([9, 1, 7])).to_list()
    [5, 1, 7, 9]
    """
    lacking = np.flatnonzero(ids.find(others) < 0)
    if not len(lacking):
        return ids
    return Ids(concat_ids([ids.values, Ids.encode(others.take(lacking), sort=True)[0].values]))


def merged(earlier: Items | None, given: Items) -> Items:
    """Return the earlier items, changed only in what the given ones say. A blank says nothing.

    The result has the ids of `given`, which must include the earlier ones.

    >>> old = Items.from_frame({"item": [1, 2], "tags": ["mug", "pot"]})
    >>> new = merged(old, Items.from_frame({"item": [2], "stock": [0]}).aligned(old.ids))
    >>> new.tags.to_lists(), new.retired.tolist()
    ([['mug'], ['pot']], [False, True])
    """
    if earlier is None:
        return given
    under = earlier.aligned(given.ids)
    if 2 * np.count_nonzero(under.tagged) < np.count_nonzero(given.tagged):
        # Distances of a kind that most of these items lack would make them near to nothing.
        lacking = [name for name in _DISTANCES if getattr(given, name) is None]
        under = _without(under, lacking)
    whole = {name: getattr(given, name) for name in _PLAIN if getattr(under, name) is None}
    for name, what in _DISTANCES.items():
        new, old = getattr(given, name), getattr(under, name)
        if new is None or _can_mix(name, old, new):
            continue
        if 2 * np.count_nonzero(given.tagged & under.tagged) >= np.count_nonzero(under.tagged):
            whole[name] = new
        else:
            warn(f"Ignoring these items' {what}: the model has none like them for the other items.")
    rest = _without(given, [*whole, "matrix"])
    if not _can_mix("vectors", under.vectors, rest.vectors):
        rest = replace(rest, vectors=None)
    if given.distance == "jaccard":
        whole["distance"] = given.distance
    return replace(overlaid(under, rest, np.ones(len(given), np.bool_)), **whole)


def _without(items: Items, fields: list[str]) -> Items:
    nothing: dict[str, Any] = dict.fromkeys(fields)
    return replace(items, **nothing)


def _can_mix(name: str, old: Any, new: Any) -> bool:
    if old is None or new is None or name == "matrix":
        return False
    return name == "words" or bool(old.shape == new.shape)


def overlaid(under: Items, over: Items, replaced: Mask) -> Items:
    """Return `under`, with what `over` says in the marked rows, for each thing that both describe.

    Both have the same ids in the same order. Tags and words keep the codes that `under` gave them.

    >>> old = Items.from_frame({"item": [1, 2], "tags": ["mug", "pot"]})
    >>> new = Items.from_frame({"item": [1, 2], "tags": ["jar", "Mug|lid"]})
    >>> overlaid(old, new, np.array([False, True])).tags.to_lists()
    [['mug'], ['mug', 'lid']]
    """
    fields = {
        name: _laid(getattr(under, name), getattr(over, name), replaced) for name in ROW_FIELDS
    }
    matrix = under.matrix if under.matrix is None or over.matrix is None else over.matrix
    own, given = under.numbers or {}, over.numbers or {}
    numbers = {column_called(name, list(own)) or name: cells for name, cells in given.items()}
    numbers |= {name: _laid(cells, numbers.get(name), replaced) for name, cells in own.items()}
    return replace(under, matrix=matrix, numbers=numbers or None, **fields)


def _laid(under: Any, over: Any, replaced: Mask) -> Any:
    """Lay one field over another of its kind, in the marked rows where it is not blank."""
    if under is None or over is None:
        return under
    if isinstance(under, pl.Series):
        return over.zip_with(pl.Series(replaced) & over.is_not_null(), under)
    if isinstance(under, Tags):
        return _tags(under, over, replaced)
    if isinstance(under, Words):
        return _words(under, over, replaced)
    if under.ndim == 1:
        return np.where(replaced & ~np.isnan(over), over, under)
    if under.shape != over.shape:
        raise InputError(
            f"These items' vectors have {over.shape[1]} numbers, and the model's have "
            f"{under.shape[1]}. Make them in the same way."
        )
    return np.where((replaced & over.any(axis=1))[:, None], over, under)


def _tags(under: Tags, over: Tags, replaced: Mask) -> Tags:
    names, code = _united(under.names, over.names)
    tag = np.concatenate([under.tag, code[over.tag]])
    offsets, at = _entries(under.offsets, over.offsets, tag, replaced)
    return Tags(names, offsets, tag[at])


def _words(under: Words, over: Words, replaced: Mask) -> Words:
    names, code = _united(under.names, over.names)
    word = np.concatenate([under.word, code[over.word]])
    count = np.concatenate([under.count, over.count])
    offsets, at = _entries(under.offsets, over.offsets, word, replaced)
    # A few added items cannot say how rare a word is. One that is new counts as the rarest.
    idf = np.pad(under.idf, (0, len(names) - len(under.names)), constant_values=under.idf.max())
    return Words(names, offsets, word[at], count[at], idf, under.columns)


def _united(first: Ids, second: Ids) -> tuple[Ids, Codes]:
    """Return the first names and then the others, with the code of each of `second` among them."""
    names = first.text.to_list()
    codes = {name.lower(): code for code, name in enumerate(names)}
    found = np.empty(len(second), np.int32)
    for at, name in enumerate(second.text.to_list()):
        found[at] = codes.setdefault(name.lower(), len(names))
        if found[at] == len(names):
            names.append(name)
    return Ids(pl.Series(names, dtype=pl.String)), found


def _entries(
    under: Offsets, over: Offsets, codes: Codes, replaced: Mask
) -> tuple[Offsets, Positions]:
    """Pick each row's entries from two sets that lie end to end, in the order of their codes."""
    replaced = replaced & (np.diff(over) > 0)
    both = np.concatenate([under, under[-1] + over[1:]])
    offsets, at = take_rows(both, np.arange(len(replaced)) + len(replaced) * replaced)
    return offsets, at[np.lexsort((codes[at], row_of_each(offsets)))]
