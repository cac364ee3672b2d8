"""The one place where a request's users and new events become histories."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.errors import collected_warnings, warn
from rankwise.data.coerce import as_ids, as_new_events, as_pairs
from rankwise.data.ids import Ids, as_series
from rankwise.data.log.clock import Clock, Moment
from rankwise.data.log.histories import Histories, rows_of
from rankwise.data.log.reading import Reading
from rankwise.data.log.timeline import Rows
from rankwise.pipeline.event_columns import EventColumns, clock_of
from rankwise.pipeline.request import Request, Visitor

# Histories need ids, and making ids takes the table library. One visitor is always this one.
_ONE_VISITOR = Ids(as_series([0]))


def histories_for(request: Request, stored: Histories, reading: Reading) -> Histories:
    """Return the request's users, each with their history from training and their new events.

    Args:
        request: Its users are its `visitors` or `users`, or else those in its `data`, or else
            all from training.
        stored: The histories of training.
        reading: How the training rows were read, and so how new events are.
    """
    if request.visitors is None:
        histories, new = _of_table(request, stored, reading)
    else:
        request.refuse("beside visitors", "data", "users")
        if len(request.visitors) == 1 and request.now is None:
            return _of_one(request.visitors[0], stored, reading)
        histories, new = _of_visitors(request.visitors, stored, reading)
    if request.now is not None:
        histories = _as_of(histories, request.now)
    return histories if new is None else histories.extended(new, adds=reading.adds)


def _of_table(
    request: Request, stored: Histories, reading: Reading
) -> tuple[Histories, Rows | None]:
    if request.data is None and request.users is None:
        return stored, None
    given = None if request.data is None else as_pairs(request.data, reading)
    names_none = given is not None and request.users is None
    wanted = given.users if given is not None and names_none else as_ids(request.users, "user")
    trained = stored.users.find(wanted)
    if given is None:
        all_known = len(wanted) and (trained >= 0).all()
        return stored.take(trained, stored.users.take(trained) if all_known else wanted), None
    events = as_new_events(given, reading)
    clock = None if events.time is None else Clock.of(events.time)
    rows = rows_of(events, stored.items, stored.timeline.clock if stored.timeline else clock)
    user = wanted.find(events.users)[rows.user]
    rows = rows._replace(user=user).take(user >= 0)
    untimed = 0 if rows.time is None else np.isnan(rows.time).sum()
    if untimed:
        warn(f"{untimed:,} of {len(rows.user):,} new events have no time, and count as newest.")
    return stored.take(trained, wanted), rows


def _of_one(visitor: Visitor, stored: Histories, reading: Reading) -> Histories:
    """Stored events are merged once, and not for each of a person's lists."""

    def merged() -> Histories:
        histories, new = _of_visitors([visitor], stored, reading)
        return histories if new is None else histories.extended(new, adds=reading.adds)

    if visitor.stored is None or visitor.events:
        return merged()
    known = visitor.stored.merged
    if stored not in known:
        with collected_warnings() as warnings:
            known[stored] = merged(), warnings
    histories, warnings = known[stored]
    for warning in warnings:
        warn(warning)
    return histories


def _of_visitors(
    visitors: Sequence[Visitor], stored: Histories, reading: Reading
) -> tuple[Histories, Rows | None]:
    trained = stored.users.find([visitor.user for visitor in visitors])
    positions = _ONE_VISITOR if len(visitors) == 1 else Ids(as_series(np.arange(len(visitors))))
    histories, parts, counts = stored.take(trained, positions), [], []
    for _, events, earlier in visitors:
        own = [] if earlier is None else [earlier]
        own += [EventColumns.of(events, clock_of(stored))] if events else []
        parts += own
        counts.append(sum(map(len, own)))
    if not parts:
        return histories, None
    user = np.arange(len(visitors), dtype=np.int32).repeat(counts)
    return histories, EventColumns.joined(parts).rows(user, stored.items, reading)


def _as_of(histories: Histories, now: Moment) -> Histories:
    timeline = histories.timeline
    if timeline is None:
        return histories
    end = max(timeline.end, timeline.clock.tick(now))
    return histories.timed(end=end)
