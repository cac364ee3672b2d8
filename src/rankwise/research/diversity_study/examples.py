"""Lists as a person sees them: by title, and by how many tags they span."""

from typing import Any

import numpy as np
import polars as pl

from rankwise.core.ragged import row_of_each
from rankwise.data.catalogue.items import Items
from rankwise.data.run import Run
from rankwise.reports.report import Entry

TAGS, TOP_TAG = "tags per list", "largest tag's share"
_TAGS_SHOWN = 4


def tag_spread(run: Run, items: Items) -> dict[str, float]:
    """Return the mean count of distinct tags, and the mean share of items with the commonest."""
    if items.tags is None:
        return {}
    rows = items.ids.find(run.items)[run.item]
    tags = items.tags.take(rows)
    owner = row_of_each(run.offsets)[row_of_each(tags.offsets)]
    counts = pl.DataFrame({"list": owner, "tag": tags.tag}).group_by("list", "tag").len()
    lists = counts.group_by("list").agg(tags=pl.len(), top=pl.max("len")).sort("list")
    if lists.is_empty():
        return {}
    share = lists["top"].to_numpy() / run.lengths[lists["list"].to_numpy()]
    return {TAGS: float(np.mean(lists["tags"].to_numpy())), TOP_TAG: float(share.mean())}


def before_and_after(
    before: list[Any], after: list[Any], items: Items
) -> tuple[list[Entry], list[Entry]]:
    """Return both lists by title and tags, with the items that are new in the second marked."""
    old = set(items.ids.find(before).tolist())

    def entry(row: int) -> Entry:
        title = None if items.titles is None else items.titles[row]
        tags = [] if items.tags is None else items.tags.take(np.array([row])).to_lists()[0]
        detail = ", ".join(tags[:_TAGS_SHOWN]) + ", …" * (len(tags) > _TAGS_SHOWN)
        return Entry(title or items.ids.text[row], detail, row not in old)

    first, second = ([entry(int(row)) for row in items.ids.find(ids)] for ids in (before, after))
    return first, second
