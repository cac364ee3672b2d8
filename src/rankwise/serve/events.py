"""What is known of a user: the events in a store, and those that the model remembers."""

import math
from collections.abc import Sequence

import numpy as np

from rankwise.core.types import Positions
from rankwise.data.log.clock import Clock
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Reading, Types
from rankwise.pipeline.request import Event, Visitor
from rankwise.serve.answers import Fields
from rankwise.serve.labels import Labels
from rankwise.serve.users import Users


def history_of(users: Users, visitor: Visitor, limit: int, offset: int) -> Fields:
    """Return the fields of a `History`."""
    stage = users.pipeline.stage
    histories, timeline = stage.histories, stage.histories.timeline
    row = -1 if visitor.user is None else histories.users.find([visitor.user])[0]
    at = np.arange(0) if row < 0 else _positions(histories, row)
    stored = _stored(visitor.events[::-1], histories, stage.reading, users.labels)
    if timeline is not None and stored:
        ids = [users.labels.ids[code] for code in timeline.item[at].tolist()]
        known = set(zip(timeline.time[at].tolist(), ids, strict=True))
        stored = [(tick, entry) for tick, entry in stored if (tick, entry["item"]) not in known]
    trained = _remembered(histories, at[: offset + limit], users.labels)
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
    events: Sequence[Event], histories: Histories, reading: Reading, labels: Labels
) -> list[tuple[float, Fields]]:
    """Return all of these events with their times, even those that the model has no use for."""
    if not events:
        return []
    said = reading.feedback(
        len(events),
        rating=np.array([each.rating for each in events], np.float64),
        weight=np.array([each.weight for each in events], np.float64),
        types=Types(
            [None if each.event is None else str(each.event) for each in events],
            np.arange(len(events)),
        ),
    )
    weights = np.ones(len(events)) if said.weight is None else said.weight
    weights = weights if said.liked is None else weights * said.liked
    clock = Clock(False, 1.0) if histories.timeline is None else histories.timeline.clock
    found, codes = [], histories.items.find([each.item for each in events])
    for event, code, weight in zip(events, codes.tolist(), weights.tolist(), strict=True):
        [entry] = [{"item": event.item}] if code < 0 else labels.of([code])
        entry |= {"weight": weight, "stored": True} | (
            {"event": event.event} if event.event else {}
        )
        tick = math.inf if event.time is None else clock.tick(event.time)
        if event.time is not None:
            entry["time"] = clock.show(tick)
        found.append((tick, entry))
    return found
