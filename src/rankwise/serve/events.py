"""Events in both directions: those that a request brings, and those that a model remembers."""

import math
from collections.abc import Sequence

import numpy as np

from rankwise.core.errors import warn
from rankwise.data.log.clock import Clock
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Types
from rankwise.data.log.timeline import Rows
from rankwise.data.tables.columns import some
from rankwise.pipeline.pipeline import Pipeline
from rankwise.serve.answers import Fields
from rankwise.serve.labels import Labels
from rankwise.serve.schemas import Event, Id

# For a model that keeps no times, which needs only their order. It takes dates and numbers.
_ANY_CLOCK = Clock(dated=False, per_second=1.0)


def posted_rows(pipeline: Pipeline, history: Sequence[Id | Event]) -> Rows:
    """Read one user's posted events by the model's own `Reading`, as `rank` reads a file of them.

    >>> import rankwise as rw
    >>> log = rw.Interactions.from_frame({"user": [1], "item": [7], "rating": [5]}, min_rating=4)
    >>> posted_rows(rw.Popular().fit(log).pipeline_, [7, Event(item=7, rating=2)]).weight.tolist()
    [1.0, 0.0]
    """
    reading, timeline, count = pipeline.reading, pipeline.histories.timeline, len(history)
    ids = [each.item if isinstance(each, Event) else each for each in history]
    rating, weight, time = np.full((3, count), np.nan)
    types: dict[str | None, int] = {None: 0}
    type_code = np.zeros(count, np.int32)
    clock = _ANY_CLOCK if timeline is None else timeline.clock
    for at, event in enumerate(history):
        if isinstance(event, Event):
            rating[at] = math.nan if event.rating is None else event.rating
            weight[at] = math.nan if event.weight is None else event.weight
            time[at] = math.nan if event.time is None else clock.tick(event.time)
            name = None if event.event is None else str(event.event)
            type_code[at] = types.setdefault(name, len(types))
    if reading.weight is None and not np.isnan(weight).all():
        warn("Ignoring the weights: the model was trained without any.")

    said = reading.feedback(
        count, rating=rating, weight=weight, types=Types(list(types), type_code)
    )
    worth = np.ones(count, np.float32) if said.weight is None else said.weight
    if said.liked is not None:
        worth = worth * said.liked
    item = pipeline.catalogue.find(ids)
    unknown = [str(ids[at])[:60] for at in np.flatnonzero(item < 0)]
    if unknown:
        warn(f"Ignoring {len(unknown):,} event(s) for items that the model lacks: {some(unknown)}.")
    rows = Rows(np.zeros(count, np.int32), item, worth, said.hides, time)
    return rows.take(item >= 0 if said.kept is None else said.kept & (item >= 0))


def recent_events(histories: Histories, row: int, labels: Labels, limit: int) -> list[Fields]:
    """Return one user's latest events, newest first. With no times, their weightiest items."""
    timeline = histories.timeline
    source = histories if timeline is None else timeline
    at = np.arange(source.offsets[row], source.offsets[row + 1])
    at = at[np.argsort(-source.weight[at], kind="stable")] if timeline is None else at[::-1]
    at = at[:limit]
    entries = labels.of(source.item[at].tolist())
    for entry, event in zip(entries, at, strict=True):
        entry["weight"] = float(source.weight[event])
        if timeline is not None:
            entry["time"] = timeline.clock.show(timeline.time[event])
    return entries
