"""The one place where a request's users and new events become histories."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.types import Doubles
from rankwise.data.coerce import as_ids, as_new_events, as_pairs
from rankwise.data.ids import Ids, as_series
from rankwise.data.log.clock import Clock, Moment
from rankwise.data.log.histories import Histories, rows_of
from rankwise.data.log.pairs import pair_keys
from rankwise.data.log.reading import Reading, Types
from rankwise.data.log.timeline import Rows
from rankwise.data.tables.columns import some
from rankwise.pipeline.request import Request, Visitor

# For a model that keeps no times, which needs only their order. It takes dates and numbers.
_ANY_CLOCK = Clock(dated=False, per_second=1.0)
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


def _of_visitors(
    visitors: Sequence[Visitor], stored: Histories, reading: Reading
) -> tuple[Histories, Rows | None]:
    trained = np.full(len(visitors), -1, np.int32)
    named = [at for at, visitor in enumerate(visitors) if visitor.user is not None]
    trained[named] = stored.users.find([visitors[at].user for at in named])
    positions = _ONE_VISITOR if len(visitors) == 1 else Ids(as_series(np.arange(len(visitors))))
    has_events = any(visitor.events for visitor in visitors)
    new = visitors_rows(visitors, stored, reading) if has_events else None
    return stored.take(trained, positions), new


def visitors_rows(visitors: Sequence[Visitor], stored: Histories, reading: Reading) -> Rows:
    """Return the events that concern the catalogue, with each visitor's position as the user."""
    events = [event for visitor in visitors for event in visitor.events]
    counts = [len(visitor.events) for visitor in visitors]
    user = np.arange(len(visitors), dtype=np.int32).repeat(counts)
    clock = _ANY_CLOCK if stored.timeline is None else stored.timeline.clock
    items, times, kinds, ratings, weights = zip(*events, strict=True)
    time = _ticks(times, clock)
    rating, weight = np.array([ratings, weights], np.float64)
    if reading.weight is None and not np.isnan(weight).all():
        warn("Ignoring the weights: the model was trained without any.")

    names = [None if kind is None else str(kind) for kind in kinds]
    codes = {name: code for code, name in enumerate(dict.fromkeys([None, *names]))}
    types = Types(list(codes), np.array([codes[name] for name in names], np.int32))
    variants = reading.variants
    item = stored.items.find(list(items if variants is None else map(variants.parent_of, items)))
    pair = pair_keys(user, item + 1)
    said = reading.feedback(
        len(events), rating=rating, weight=weight, types=types, pair=pair, time=time
    )
    worth = np.ones(len(events), np.float32) if said.weight is None else said.weight
    if said.liked is not None:
        worth = worth * said.liked

    unknown = [str(events[at].item)[:60] for at in np.flatnonzero(item < 0)]
    if unknown:
        warn(f"Ignoring {len(unknown):,} event(s) for items that the model lacks: {some(unknown)}.")
    rows = Rows(user, item, worth, said.hides, time)
    return rows.take(item >= 0 if said.kept is None else said.kept & (item >= 0))


def _ticks(times: Sequence[Any], clock: Clock) -> Doubles:
    if set(map(type, times)) == {float}:
        first, last = min(times), max(times)
        # Numbers this close are in one unit, as a store's are, so one look tells it for them all.
        if 0 < last < 2 * first and clock.tick(first) == first * (clock.per_second or 1):
            return np.array(times, np.float64) * np.float64(clock.per_second or 1)
    return np.array([math.nan if each is None else clock.tick(each) for each in times])


def _as_of(histories: Histories, now: Moment) -> Histories:
    timeline = histories.timeline
    if timeline is None:
        return histories
    end = max(timeline.end, timeline.clock.tick(now))
    return histories.timed(end=end)
