"""Lists as a server with a store would have made them, each just before its user's step."""

from collections import defaultdict
from typing import Any

import numpy as np

from rankwise.core.ragged import place_in_row
from rankwise.core.types import Positions
from rankwise.data.log.events import Events
from rankwise.data.run import Run
from rankwise.pipeline.event_columns import Event, Id
from rankwise.pipeline.live import Live
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request, Visitor
from rankwise.pipeline.users import UserStage
from rankwise.tasks.outer import OuterFold

_UPDATES = 200  # of what all users share, in a window; a user's own events count at once


def replayed_lists(pipeline: Pipeline[UserStage], window: OuterFold, n: int) -> Run:
    """Go through the window in order of time, and reveal nothing to a list before it is made."""
    log, time = window.log, window.log.ticks()
    asked_at = np.full(len(log.users), -np.inf)
    asked_at[log.user[window.sides.test]] = time[window.sides.test]
    asked = np.flatnonzero(np.isfinite(asked_at))
    asked = asked[np.argsort(asked_at[asked], kind="stable")]
    rows = np.flatnonzero(~window.sides.train & log.is_like & (time < asked_at.max()))
    rows = rows[np.argsort(time[rows], kind="stable")]
    users, events, own = log.users.to_list(), _events(log, rows), defaultdict[Id, list[Event]](list)
    for row, event in zip(rows, events, strict=True):
        if time[row] < asked_at[log.user[row]]:
            own[users[log.user[row]]].append(event)

    live, revealed = Live.of(pipeline), 0
    lists: dict[str, list[Any]] = {"query": [], "item": [], "score": []}
    for some in np.array_split(asked, min(_UPDATES, len(asked))):
        stop = int(np.searchsorted(time[rows], asked_at[some[0]]))
        news = [Visitor(users[log.user[rows[at]]], [events[at]]) for at in range(revealed, stop)]
        live, revealed = live.observing(news), stop
        visitors = [Visitor(users[user], own[users[user]]) for user in some]
        run = live.applied_to(live.grown).answer(Request(n=n, visitors=visitors)).run
        lists["query"] += log.users.decode(some.repeat(run.lengths)).to_list()
        lists["item"] += run.items.decode(run.item).to_list()
        lists["score"] += (n - place_in_row(run.offsets)).tolist()
    return Run.from_frame(lists)


def _events(log: Events, rows: Positions) -> list[Event]:
    blank, is_weighed = [None] * len(rows), log.reading.weight not in (None, "count")
    columns = (
        log.items.decode(log.item[rows]).to_list(),
        log.ticks()[rows].tolist(),
        blank if log.event is None else log.event.gather(rows).to_list(),
        blank if log.rating is None else log.rating[rows].tolist(),
        log.like_weight[rows].tolist() if is_weighed else blank,
    )
    return [Event(*fields) for fields in zip(*columns, strict=True)]
