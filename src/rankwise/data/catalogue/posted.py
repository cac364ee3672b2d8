"""Items from the fields that were posted for each: in one request, or over time to a store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of
from rankwise.data.catalogue.items import Items, Tags, taken
from rankwise.data.ids import Ids, as_series, typed_ids
from rankwise.data.tables.tags import UNTAGGED

Fields: TypeAlias = Mapping[str, Any]
Said: TypeAlias = Mapping[str, Fields]  # by each item's id. A field that is None was cleared.

DESCRIBING = ("title", "text", "tags", "vector", "group")


def posted_items(ids: Ids, entries: Sequence[Fields]) -> Items | None:
    """Return the tags, vectors and groups of these items, or None if their entries have none.

    >>> posted_items(Ids.of(["a", "b"]), [{"tags": ["jazz"]}, {}])
    Items(2 items, 1 with distances)
    """
    tags = vectors = groups = None
    widths = {len(entry.get("vector") or []) for entry in entries}
    if len(widths) > 1:
        raise InputError("Give every item a vector of the same length, or give none.")
    if any(widths):
        vectors = Items.from_vectors(np.array([entry["vector"] for entry in entries])).vectors
    if any(entry.get("tags") for entry in entries):
        tags = _tags([entry.get("tags") or [] for entry in entries])
    names = [entry.get("group") for entry in entries]
    if any(name is not None for name in names):
        groups = as_series([None if name is None else str(name) for name in names])
    if tags is None and vectors is None and groups is None:
        return None
    return Items(ids, tags=tags, vectors=vectors, groups=groups)


def stored_items(said: Said, own: Items | None, known: Ids | None) -> Items:
    """Return how a store describes these items, to be laid over others.

    Args:
        said: What it holds of each.
        own: The others, which say whether items go by their text, and how that is read.
        known: The items whose text is known. Any other's title stands in for its text.
    """
    ids, entries = ids_of(said), list(said.values())
    blank = [0.0] * max((len(each.get("vector") or []) for each in entries), default=0)
    items = posted_items(ids, [{**each, "vector": each.get("vector") or blank} for each in entries])
    titles, texts = (
        pl.Series([each.get(name) for each in entries], dtype=pl.String)
        for name in ("title", "text")
    )
    items = replace(items or Items(ids), titles=titles if titles.count() else None)
    if own is None or known is None or not (own.words or own.encoded):
        return items
    texts = texts.fill_null(titles.set(pl.Series(known.find(ids) >= 0), None))
    if not texts.count():
        return items
    read = Items.from_frame({"item": ids.values, "text": texts}, text="text", like=own).aligned(ids)
    return replace(items, vectors=read.vectors) if own.encoded else replace(items, words=read.words)


def is_available(fields: Fields) -> bool | None:
    """Whether an item may be listed, or None if nothing was ever posted of that."""
    if "retired" not in fields and "stock" not in fields:
        return None
    return not fields.get("retired") and (fields.get("stock") is None or fields["stock"] > 0)


def cleared(items: Items, said: Said) -> Items:
    """Return the items without whatever descriptions have been cleared.

    >>> items = Items.from_frame({"item": [1, 2], "tags": ["mug", "pot"]})
    >>> cleared(items, {"2": {"tags": None}}).tags.to_lists()
    [['mug'], []]
    """
    posted_as = {"titles": "title", "tags": "tags", "groups": "group", "words": "text"}
    posted_as["vectors"] = "text" if items.encoded else "vector"
    for field, name in posted_as.items():
        if gone := [item for item, own in said.items() if own.get(name, "") is None]:
            rows = np.arange(len(items), dtype=np.int32)
            rows[np.isin(rows, items.ids.find(gone))] = -1
            items = replace(items, **{field: taken(getattr(items, field), rows)})
    return items


def ids_of(said: Mapping[str, Any]) -> Ids:
    """Return a store's ids, as numbers if they all are."""
    return Ids(typed_ids(pl.Series(list(said), dtype=pl.String)))


def _tags(given: Sequence[Sequence[str]]) -> Tags:
    lists = [
        sorted({tag.strip() for tag in tags if tag.strip().lower() not in UNTAGGED})
        for tags in given
    ]
    names = sorted({tag for tags in lists for tag in tags})
    code = {name: at for at, name in enumerate(names)}
    codes = np.array([code[tag] for tags in lists for tag in tags], np.int32)
    return Tags(Ids(as_series(names)), offsets_of(np.array([len(tags) for tags in lists])), codes)
