"""The four ways in which the sources that go by time weigh a history."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from rankwise.core.stored import require
from rankwise.core.types import Array, Codes, Offsets
from rankwise.data.log.histories import Histories
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.recency import Decays, Recent
from rankwise.pipeline.source import Signals, Source

VIEWS = ["latest", "recent", "longer", "whole"]


def views_for(span: float | None) -> Decays:
    """Return the `VIEWS`: mostly by time for a window of this span, or else by events."""
    never = math.inf
    if span is None:
        return Decays.of((0.0, never), (0.5, never), (0.8, never), (0.98, never))
    return Decays.of((0.9, never), (1.0, span), (1.0, 4 * span), (1.0, never))


@dataclass(frozen=True, eq=False)
class RecencySource(Source):
    """A source that reads each history in all the `VIEWS`."""

    views: Decays

    def recent(self, histories: Histories) -> Recent:
        return histories.once(self.views, lambda: self.views.applied(histories))

    def by_recent_likes(
        self,
        between: Callable[[Codes, Codes], Array],
        histories: Histories,
        offsets: Offsets,
        item: Codes,
    ) -> Iterator[Contributions]:
        """Yield what each like adds over all the views. `between` gives [items, liked] weights."""
        recent = self.recent(histories)
        for user, (listed, liked, _) in enumerate(each_user(histories.likes, offsets, item)):
            own = slice(recent.offsets[user], recent.offsets[user + 1])
            amounts = np.zeros((len(listed), len(liked)))
            votes = between(listed, recent.item[own]) * recent.weight[own].sum(axis=1)
            amounts[:, np.searchsorted(liked, recent.item[own])] = votes
            yield Contributions(amounts)

    def require_fits(self, training: Histories) -> None:
        require(isinstance(self.views, Decays) and len(self.views) == len(VIEWS), "no decays")
        require(training.timeline is not None, "the events are missing")


def by_view(name: str, rows: Array) -> Signals:
    """Name one row of signals for each of the `VIEWS`, with the longer view first."""
    return {signal: rows[view] for view, signal in _names_by_view(name)}


@cache
def _names_by_view(name: str) -> list[tuple[int, str]]:
    return [(view, f"{name}, {VIEWS[view]}") for view in (2, 0, 1, 3)]
