"""Folds that cut a log before any model has read it, for backtests and studies.

Each model makes its own training set of what is known, with its own inner folds. So models of
different kinds are judged on the same likes, those of new users and new items among them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import note
from rankwise.core.types import Mask
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.log.rhythm import Rhythm
from rankwise.data.splits import SplitRows
from rankwise.tasks.task import Task
from rankwise.tasks.timed import NextStep

USUAL_WINDOWS = 4

ALL = "all"
REPEATS, FIRSTS = "repeats", "first purchases"
KNOWN_USERS, NEW_USERS, NEW_ITEMS = "known users", "new users", "new items"


@dataclass(frozen=True, eq=False)
class OuterFold:
    """A log at one of a task's cuts: so many before the last in time, or a random draw's seed."""

    log: Events
    task: Task
    cut: int

    @cached_property
    def sides(self) -> SplitRows:
        return self.task.sides(self.log, self.cut)

    @cached_property
    def known(self) -> Interactions:
        """All that a model may learn from."""
        return Interactions.of(self.log.keep(self.sides.train))

    @cached_property
    def likes(self) -> Events:
        """The likes that are held out, row by row, less any that were taken back among them."""
        pairs = Interactions.of(self.log.keep(self.sides.test))
        rows = pairs.keep(pairs.like_weight > 0).events
        return rows.keep(rows.like_weight > 0)

    def groups(self) -> dict[str, Mask]:
        """Mark the `likes` of each group. `ALL` is those that the lists are allowed to hold."""
        known, likes = self.known, self.likes
        user = known.users.find(likes.users)[likes.user]
        item = known.items.find(likes.items)[likes.item]
        pairs, earlier = pair_keys(user, item), pair_keys(known.user, known.item)
        liked = known.like_weight > 0
        hides = np.ones(len(known), np.bool_) if known.hides is None else known.hides
        wanted = ~among(pairs, earlier[~liked if self.task.repeats else hides])
        had, is_known = among(pairs, earlier[liked]), np.isin(user, known.user[liked])
        return {
            ALL: wanted,
            REPEATS: had,
            FIRSTS: wanted & ~had,
            KNOWN_USERS: wanted & is_known,
            NEW_USERS: wanted & ~is_known,
            NEW_ITEMS: wanted & ~np.isin(item, known.item[liked]),
        }

    def truth(self, group: Mask) -> Judgments:
        return Interactions.of(self.likes.keep(group)).to_judgments()

    @cached_property
    def bounds(self) -> tuple[str, str] | tuple[None, None]:
        """A window's start and end. They are None where each user has their own."""
        clock = self.log.clock
        if (span := self.task.window_on(clock)) is None:
            return None, None
        end = float(self.log.ticks().max()) - self.cut * span
        return clock.show(end - span), clock.show(end)

    @property
    def label(self) -> str:
        """What a cut in time is called."""
        start, clock = self.bounds[0], self.log.clock
        if start is None:
            return f"last but {self.cut}" if self.cut else "last"
        is_days = (self.task.window_on(clock) or 0) >= 86_400 * (clock.per_second or np.inf)
        return start.split(" ")[0] if is_days else start


def outer_folds(task: Task, log: Events, count: int | None, seed: int = 0) -> list[OuterFold]:
    """Return a task's latest folds of a log, oldest first, or else its random draws.

    With no `count`, they are the usual number, or as many as the log holds.
    """
    if not task.is_timed:
        return [OuterFold(log, task, seed + draw) for draw in range(count or task.usual_folds)]
    log = _with_times(log)
    if isinstance(task, NextStep):
        rhythm = Rhythm.of(log.user, log.item, log.ticks(), log.is_like, log.clock)
        task = replace(task, window=rhythm.step_window)
    folds: list[OuterFold] = []
    liked = log.like_weight > 0
    for back in range(count or USUAL_WINDOWS):
        fold = OuterFold(log, task, back)
        has_past, has_truth = (liked[side].any() for side in task.sides(log, back))
        if has_past and has_truth:
            folds.append(fold)
        elif has_past and fold.bounds[0] is not None:
            note(f"Skipping the window from {fold.label}, which has no likes.")
        elif count is None and folds:
            break
        else:
            raise InputError(_too_short(log, task, back))
    if not folds:
        raise InputError("No window has a like. Give a longer --horizon, or more --windows.")
    return folds[::-1]


def _with_times(events: Events) -> Events:
    known = ~np.isnan(events.ticks())
    if known.all():
        return events
    warn(
        f"{(~known).sum():,} of {len(events):,} rows have no time. They are left out, since they "
        "may be from either side of a cut."
    )
    return events.keep(known)


def _too_short(log: Events, task: Task, room: int) -> str:
    if task.window_on(log.clock) is None:
        cause = f"No user has likes at {room + 2} different times"
    else:
        first, last = (log.clock.show(end(log.ticks())) for end in (np.min, np.max))
        cause = f"The log runs from {first} to {last}"
    remedy = f"Give --windows {room}." if room else "There would be nothing to train on."
    return f"{cause}, which leaves room for {room} of these windows. {remedy}"
