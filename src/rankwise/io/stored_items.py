"""The items that were posted to a store, for a training that reads its events."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.overlays import merged, with_more
from rankwise.data.catalogue.posted import cleared, is_available, stored_items
from rankwise.data.tables.table import counted
from rankwise.store.location import is_database, shown


def with_posted_items(items: Items | None, paths: Sequence[PathLike]) -> Items | None:
    """Return the items with those of each store among these paths laid over them."""
    for path in filter(is_database, paths):
        from rankwise.store.store import Store

        if (store := Store.find(path)) is None:
            continue
        with store:
            said = store.items_after(0)
        if not said:
            continue
        note(f"Read {counted(len(said), 'posted item')} from {shown(path)}.")
        marks = np.array([is_available(each) for each in said.values()], np.float32)
        posted = stored_items(said, items, None if items is None else items.ids)
        posted = posted if np.isnan(marks).all() else replace(posted, available=marks)
        if items is not None:
            posted = merged(cleared(items, said), posted.aligned(with_more(items.ids, posted.ids)))
        items = posted
    return items
