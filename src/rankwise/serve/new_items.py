"""Items that join the catalogue for one request."""

from collections.abc import Sequence

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import posted_items
from rankwise.data.ids import Ids, as_series
from rankwise.serve.schemas import NewItem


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
    described = posted_items(Ids(ids), [vars(entry) for entry in entries]) or Items(Ids(ids))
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
