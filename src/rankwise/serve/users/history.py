"""What is known of a user: the events in a store, and those that the model remembers."""

import math

import numpy as np

from rankwise.core.types import Positions
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Reading
from rankwise.pipeline.event_columns import EventColumns, clock_of
from rankwise.pipeline.request import Visitor
from rankwise.serve.answers import Fields
from rankwise.serve.labels import Labels
from rankwise.serve.users.lists import Recommender


def history_of(recommender: Recommender, visitor: Visitor, limit: int, offset: int) -> Fields:
    """Return the fields of a `History`."""
    stage, labels = recommender.pipeline.stage, recommender.labels
    histories, timeline = stage.histories, stage.histories.timeline
    row = -1 if visitor.user is None else histories.users.find([visitor.user])[0]
    at = np.arange(0) if row < 0 else _positions(histories, row)
    stored = _stored(visitor.stored, histories, stage.reading, labels)
    if timeline is not None and stored:
        ids = [labels.ids[code] for code in timeline.item[at].tolist()]
        known = set(zip(timeline.time[at].tolist(), ids, strict=True))
        stored = [(tick, entry) for tick, entry in stored if (tick, entry["item"]) not in known]
    trained = _remembered(histories, at[: offset + limit], labels)
    if timeline is None:
        found = sorted(stored, key=lambda pair: -pair[0]) + trained
    else:
        found = sorted(stored + trained, key=lambda pair: -pair[0])
    return {
        "items": [entry for _, entry in found[offset : offset + limit]],
        "total": len(stored) + len(at),
        "in_order_of_time": timeline is not None,
    }


def _positions(histories: Histories, row: int) -> Positions:
    """Return where a user's events are, newest first. With no times, weightiest first."""
    timeline = histories.timeline
    if timeline is not None:
        return np.arange(timeline.offsets[row], timeline.offsets[row + 1])[::-1]
    at = np.arange(histories.offsets[row], histories.offsets[row + 1])
    return at[np.argsort(-histories.weight[at], kind="stable")]


def _remembered(histories: Histories, at: Positions, labels: Labels) -> list[tuple[float, Fields]]:
    """Return some of the model's own events with their times."""
    timeline = histories.timeline
    source = histories if timeline is None else timeline
    found = []
    for entry, event in zip(labels.of(source.item[at].tolist()), at, strict=True):
        entry["weight"], tick = float(source.weight[event]), math.nan
        if timeline is not None:
            tick = float(timeline.time[event])
            entry["time"] = timeline.clock.show(tick)
        found.append((tick, entry))
    return found


def _stored(
    events: EventColumns | None, histories: Histories, reading: Reading, labels: Labels
) -> list[tuple[float, Fields]]:
    """Return all of these events with their times, last first, even those of no use to a model."""
    if events is None:
        return []
    said = reading.feedback(
        len(events), rating=events.rating, weight=events.weight, types=events.types()
    )
    weights = np.ones(len(events)) if said.weight is None else said.weight
    weights = weights if said.liked is None else weights * said.liked
    found, codes = [], histories.items.find(list(events.item)).tolist()
    for at, (code, tick) in enumerate(zip(codes, events.time.tolist(), strict=True)):
        entry: Fields = {"item": events.item[at]} if code < 0 else labels.of([code])[0]
        entry |= {"weight": float(weights[at]), "stored": True}
        if events.event[at]:
            entry["event"] = events.event[at]
        if not math.isnan(tick):
            entry["time"] = clock_of(histories).show(tick)
        found.append((math.inf if math.isnan(tick) else tick, entry))
    return found[::-1]
