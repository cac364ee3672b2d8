"""Laying a store's items over a model's catalogue."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import RankwiseError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, typed_ids
from rankwise.serve.posted_items import posted_items
from rankwise.serve.schemas import Description
from rankwise.serve.users import Users

Said: TypeAlias = Mapping[str, Mapping[str, Any]]  # the fields of each item, by its id

_DESCRIBING = ("title", "text", "tags", "vector", "group")


def with_stored_items(trained: Users, current: Users, earlier: Said, changed: Said) -> Users:
    """Return the recommender once some items have changed.

    Descriptions are laid over the model as it was trained, so that the result does not depend on
    how many steps they came in. A change of stock, which is far more common, costs less.

    Args:
        trained: The recommender with none of the store's items.
        current: The same with the earlier ones.
        earlier, changed: All that has been said of those, and of the ones that have changed.
    """
    pairs = [(earlier.get(item, {}), fields) for item, fields in changed.items()]
    if any(old.get(name) != new.get(name) for old, new in pairs for name in _DESCRIBING):
        everything = {**earlier, **changed}
        return _with_availability(_described(trained, everything), everything)
    if any(is_available(old) != is_available(new) for old, new in pairs):
        return _with_availability(current, changed)
    return current


def is_available(fields: Mapping[str, Any]) -> bool | None:
    if fields.get("retired") is None and fields.get("stock") is None:
        return None
    return not fields.get("retired") and fields.get("stock", 1) > 0


def _with_availability(users: Users, said: Said) -> Users:
    found = users.pipeline.stage.catalogue.find(list(said)) >= 0
    marks = {item: is_available(said[item]) for item, at in zip(said, found, strict=True) if at}
    marks = {item: mark for item, mark in marks.items() if mark is not None}
    if not marks:
        return users
    return users.with_items(Items(_ids(marks), available=np.array([*marks.values()], np.float32)))


def _described(trained: Users, said: Said) -> Users:
    said = {item: own for item, own in said.items() if own.keys() & _DESCRIBING}
    stage = trained.pipeline.stage
    if not stage.new_items and (stage.catalogue.find(list(said)) < 0).all():
        return trained
    try:
        return trained.with_items(_items(trained, said))
    except RankwiseError as error:  # they may have been posted for another model
        warn(f"This model cannot use what the store says of its items. {error}")
        return trained


def _items(trained: Users, said: Said) -> Items:
    ids, own = _ids(said), trained.items
    width = max((len(fields.get("vector", [])) for fields in said.values()), default=0)
    entries = [
        Description.model_construct(
            tags=fields.get("tags"),
            group=fields.get("group"),
            vector=fields.get("vector", [0.0] * width),  # which says nothing
        )
        for fields in said.values()
    ]
    items = posted_items(ids, entries) or Items(ids)
    titles = pl.Series([fields.get("title") for fields in said.values()], dtype=pl.String)
    if titles.count():
        items = replace(items, titles=titles)
    # A title stands in for a new item's text. It does not replace the text of a known one.
    is_known = pl.Series(trained.pipeline.stage.catalogue.find(ids) >= 0)
    texts = pl.Series([fields.get("text") for fields in said.values()], dtype=pl.String)
    texts = texts.fill_null(titles.set(is_known, None))
    if own is None or not (own.words or own.encoded) or not texts.count():
        return items
    by_text = Items.from_frame({"item": ids.values, "text": texts}, text="text", like=own).aligned(
        ids
    )
    if own.encoded is not None:
        return replace(items, vectors=by_text.vectors)
    return replace(items, words=by_text.words)


def _ids(said: Mapping[str, Any]) -> Ids:
    return Ids(typed_ids(pl.Series(list(said), dtype=pl.String)))
