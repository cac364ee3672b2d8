"""Laying a store's items over a model's catalogue."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import RankwiseError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import (
    DESCRIBING,
    Fields,
    Said,
    cleared,
    ids_of,
    is_available,
    stored_items,
)
from rankwise.serve.users import Users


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
    if any(_description(old) != _description(new) for old, new in pairs):
        everything = {**earlier, **changed}
        return _with_availability(_described(trained, everything), everything)
    if any(is_available(old) != is_available(new) for old, new in pairs):
        return _with_availability(current, changed)
    return current


def _description(fields: Fields) -> Fields:
    return {name: fields[name] for name in DESCRIBING if name in fields}


def _with_availability(users: Users, said: Said) -> Users:
    found = users.pipeline.stage.catalogue.find(list(said)) >= 0
    marks = {item: is_available(said[item]) for item, at in zip(said, found, strict=True) if at}
    marks = {item: mark for item, mark in marks.items() if mark is not None}
    if not marks:
        return users
    return users.with_items(Items(ids_of(marks), available=np.array([*marks.values()], np.float32)))


def _described(trained: Users, said: Said) -> Users:
    said = {item: own for item, own in said.items() if _description(own)}
    pipeline, stage = trained.pipeline, trained.pipeline.stage
    if not stage.new_items and (stage.catalogue.find(list(said)) < 0).all():
        return trained
    if stage.items is not None:
        pipeline = replace(pipeline, stage=replace(stage, items=cleared(stage.items, said)))
    try:
        return trained.holding(
            pipeline.with_items(stored_items(said, stage.items, stage.catalogue))
        )
    except RankwiseError as error:  # they may have been posted for another model
        warn(f"This model cannot use what the store says of its items. {error}")
        return trained
