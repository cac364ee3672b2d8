"""Items that a request describes itself."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of
from rankwise.data.catalogue.items import Items, Tags
from rankwise.data.ids import Ids, as_series
from rankwise.data.tables.tags import UNTAGGED
from rankwise.serve.schemas import Description, NewItem


def posted_items(ids: Ids, entries: Sequence[Description]) -> Items | None:
    """Return what the entries say of their items, or None if they say nothing.

    Args:
        ids: The items.
        entries: One for each of them.

    >>> posted_items(Ids.of(["a", "b"]), [Description(tags=["jazz"]), Description()])
    Items(2 items, 1 with distances)
    """
    tags = vectors = groups = None
    widths = {len(entry.vector or []) for entry in entries}
    if len(widths) > 1:
        raise InputError("Give every item a vector of the same length, or give none.")
    if widths != {0}:
        vectors = Items.from_vectors(np.array([entry.vector for entry in entries])).vectors
    if any(entry.tags for entry in entries):
        tags = _tags([entry.tags or [] for entry in entries])
    if any(entry.group is not None for entry in entries):
        groups = as_series([None if each.group is None else str(each.group) for each in entries])
    if tags is None and vectors is None and groups is None:
        return None
    return Items(ids, tags=tags, vectors=vectors, groups=groups)


def new_items(entries: Sequence[NewItem], like: Items | None) -> Items:
    """Read items that are to join a catalogue, as a table of them would be read.

    Args:
        entries: The items. One with no `text` is described by its title.
        like: The model's own items, which say whether it goes by text.

    >>> new_items([NewItem(item="jug", tags=["red"])], None)
    Items(1 items, 1 with distances)
    """
    ids = as_series([entry.item for entry in entries])
    if ids.n_unique() < len(ids):
        raise InputError("An item appears twice in new_items. Give each one once.")
    described = posted_items(Ids(ids), entries) or Items(Ids(ids))
    table = described.to_frame().with_columns(
        title=pl.Series([entry.title for entry in entries], dtype=pl.String)
    )
    texts = pl.Series("text", [entry.text or entry.title for entry in entries], pl.String)
    by_text = like is not None and bool(like.words or like.encoded) and texts.is_not_null().any()
    if not by_text and described.tags is None and described.vectors is None:
        raise InputError("Give the new items the tags, text or vectors that the model goes by.")
    return Items.from_frame(
        table.with_columns(texts) if by_text else table,
        distance="cosine" if like is None else like.distance,
        group=None if described.groups is None else "group",
        text="text" if by_text else None,
        like=like if by_text else None,
    )


def _tags(given: Sequence[Sequence[str]]) -> Tags:
    lists = [
        sorted({tag.strip() for tag in tags if tag.strip().lower() not in UNTAGGED})
        for tags in given
    ]
    names = sorted({tag for tags in lists for tag in tags})
    code = {name: at for at, name in enumerate(names)}
    codes = np.array([code[tag] for tags in lists for tag in tags], np.int32)
    return Tags(Ids(as_series(names)), offsets_of(np.array([len(tags) for tags in lists])), codes)
