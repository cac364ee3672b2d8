"""Items that join a recommender's catalogue: for one request, or from a store."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, RankwiseError, warn
from rankwise.data.catalogue import posted
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import Fields, Said, is_available
from rankwise.data.ids import Ids, as_series
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.users import UserStage
from rankwise.serve.schemas import NewItem

Users: TypeAlias = Pipeline[UserStage]


def new_items(entries: Sequence[NewItem], like: Items | None) -> Items:
    """Read a request's items as a table of them would be read.

    Args:
        entries: The items. One with no `text` is described by its title.
        like: The model's own items, which say whether it goes by text.

    >>> new_items([NewItem(item="jug", tags=["red"])], None)
    Items(1 items, 1 with distances)
    """
    ids = Ids(as_series([entry.item for entry in entries]))
    if ids.values.n_unique() < len(ids):
        raise InputError("An item appears twice in new_items. Give each one once.")
    described = posted.posted_items(ids, [vars(entry) for entry in entries]) or Items(ids)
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


def with_stored_items(trained: Users, current: Users, earlier: Said, changed: Said) -> Users:
    """Return the pipeline once some items have changed.

    Descriptions are laid over the model as it was trained, so that the result does not depend on
    how many steps they came in. A change of stock, which is far more common, costs less.

    Args:
        trained: The pipeline with none of the store's items.
        current: The same with the earlier ones.
        earlier, changed: All that has been said of those, and of the ones that have changed.
    """
    pairs = [(earlier.get(item, {}), fields) for item, fields in changed.items()]
    if any(_description(old) != _description(new) for old, new in pairs):
        everything = {**earlier, **changed}
        return _with_availability(_described(trained, everything), everything)
    if any(is_available(old) != is_available(new) for old, new in pairs):
        return _with_availability(current, changed)
    return current


def _description(fields: Fields) -> Fields:
    return {name: fields[name] for name in posted.DESCRIBING if name in fields}


def _with_availability(pipeline: Users, said: Said) -> Users:
    found = pipeline.stage.catalogue.find(list(said)) >= 0
    marks = {item: is_available(said[item]) for item, at in zip(said, found, strict=True) if at}
    marks = {item: mark for item, mark in marks.items() if mark is not None}
    if not marks:
        return pipeline
    available = np.array([*marks.values()], np.float32)
    return pipeline.with_items(Items(posted.ids_of(marks), available=available))


def _described(trained: Users, said: Said) -> Users:
    said, stage = {item: own for item, own in said.items() if _description(own)}, trained.stage
    if not stage.new_items and (stage.catalogue.find(list(said)) < 0).all():
        return trained
    kept = stage if stage.items is None else replace(stage, items=posted.cleared(stage.items, said))
    try:
        items = posted.stored_items(said, stage.items, stage.catalogue)
        return replace(trained, stage=kept).with_items(items)
    except RankwiseError as error:  # they may have been posted for another model
        warn(f"This model cannot use what the store says of its items. {error}")
        return trained
