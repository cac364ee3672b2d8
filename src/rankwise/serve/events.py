"""The events that a model remembers of a user."""

import numpy as np

from rankwise.data.log.histories import Histories
from rankwise.serve.answers import Fields
from rankwise.serve.labels import Labels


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
