"""The four ways in which the sources that go by time weigh a history."""

import math
from dataclasses import dataclass
from functools import cache

from rankwise.core.stored import require
from rankwise.core.types import Array
from rankwise.data.log.histories import Histories, Likes
from rankwise.pipeline.recency import Decays, Recent
from rankwise.pipeline.source import Signals
from rankwise.sources.linear import LinearSource

VIEWS = ["latest", "recent", "longer", "whole"]
LATEST, RECENT, LONGER, WHOLE = range(len(VIEWS))


def views_for(span: float | None) -> Decays:
    """Return the `VIEWS`: mostly by time for a window of this span, or else by events."""
    never = math.inf
    if span is None:
        return Decays.of((0.0, never), (0.5, never), (0.8, never), (0.98, never))
    return Decays.of((0.9, never), (1.0, span), (1.0, 4 * span), (1.0, never))


@dataclass(frozen=True, eq=False)
class RecencySource(LinearSource):
    """A source that reads each history in all the `VIEWS`."""

    views: Decays

    def recent(self, histories: Histories) -> Recent:
        return histories.once(self.views, lambda: self.views.applied(histories))

    def weighted_likes(self, histories: Histories) -> Likes:
        """An explanation goes by what each like adds over all the views."""
        offsets, item, weight = self.recent(histories)
        return Likes(offsets, item, weight.sum(axis=1))

    def require_fits(self, training: Histories) -> None:
        require(len(self.views) == len(VIEWS), "no decays")
        require(training.timeline is not None, "the events are missing")


def by_view(name: str, rows: Array) -> Signals:
    """Name one row of signals for each of the `VIEWS`, with the longer view first."""
    return {signal: rows[view] for view, signal in _names_by_view(name)}


@cache
def _names_by_view(name: str) -> list[tuple[int, str]]:
    return [(view, f"{name}, {VIEWS[view]}") for view in (LONGER, LATEST, RECENT, WHOLE)]
