"""The past windows of a log: what was known before each, and what then happened in it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import note
from rankwise.core.types import Mask
from rankwise.data.judgments import Judgments
from rankwise.data.log.clock import Horizon
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.log.rhythm import Rhythm
from rankwise.data.splits import SplitRows
from rankwise.tasks.inference import timed_task
from rankwise.tasks.timed import TimedTask

USUAL_WINDOWS = 4

ALL = "all"
REPEATS, FIRSTS = "repeats", "first purchases"
KNOWN_USERS, NEW_USERS, NEW_ITEMS = "known users", "new users", "new items"


def timed(events: Events) -> Events:
    """Return the rows that have a time, and say how many do not."""
    known = ~np.isnan(events.ticks())
    if known.all():
        return events
    warn(
        f"{(~known).sum():,} of {len(events):,} rows have no time. They are left out, since they "
        "may be from either side of a cut."
    )
    return events.keep(known)


def task_on(log: Events, horizon: Horizon) -> TimedTask:
    """Return the task whose cuts are the windows."""
    return timed_task(horizon, Rhythm.of(log.user, log.item, log.ticks(), log.is_like, log.clock))


@dataclass(frozen=True, eq=False)
class Window:
    """The span, or each user's step, that lies `back` steps before the last of a timed log."""

    log: Events
    task: TimedTask
    back: int

    @cached_property
    def sides(self) -> SplitRows:
        log = self.log
        return self.task.cut(log.user, log.ticks(), log.like_weight > 0, log.clock, self.back)

    @property
    def has_likes(self) -> tuple[bool, bool]:
        """Whether there are any before the window, and any in it."""
        liked = self.log.like_weight > 0
        return bool(liked[self.sides.train].any()), bool(liked[self.sides.test].any())

    @cached_property
    def bounds(self) -> tuple[str, str] | tuple[None, None]:
        """The cut and the window's end. They are None where each user has their own."""
        clock = self.log.clock
        if (span := self.task.window_on(clock)) is None:
            return None, None
        end = float(self.log.ticks().max()) - self.back * span
        return clock.show(end - span), clock.show(end)

    @property
    def label(self) -> str:
        start = self.bounds[0]
        if start is None:
            return f"last but {self.back}" if self.back else "last"
        clock = self.log.clock
        is_days = (self.task.window_on(clock) or 0) >= 86_400 * (clock.per_second or np.inf)
        return start.split(" ")[0] if is_days else start

    @cached_property
    def before(self) -> Interactions:
        """All that a model may learn from."""
        return Interactions.of(self.log.keep(self.sides.train))

    def training(self, *, repeats: bool) -> Interactions:
        """Return `before` for a model. One that lists repeats has no use for hidden types."""
        if not repeats or self.log.reading.hide is None:
            return self.before
        reading = replace(self.log.reading, hide=None)
        return Interactions.of(replace(self.before.events, hides=None, reading=reading))

    @cached_property
    def likes(self) -> Events:
        """The likes in the window, row by row, less any that were taken back within it."""
        pairs = Interactions.of(self.log.keep(self.sides.test))
        rows = pairs.keep(pairs.like_weight > 0).events
        return rows.keep(rows.like_weight > 0)

    def groups(self, *, repeats: bool) -> dict[str, Mask]:
        """Mark the `likes` of each group. `ALL` is those that the lists are allowed to hold."""
        before, likes = self.before, self.likes
        user = before.users.find(likes.users)[likes.user]
        item = before.items.find(likes.items)[likes.item]
        pairs, earlier = pair_keys(user, item), pair_keys(before.user, before.item)
        liked = before.like_weight > 0
        hides = np.ones(len(before), np.bool_) if before.hides is None else before.hides
        wanted = ~among(pairs, earlier[~liked if repeats else hides])
        had, is_known = among(pairs, earlier[liked]), np.isin(user, before.user[liked])
        return {
            ALL: wanted,
            REPEATS: had,
            FIRSTS: wanted & ~had,
            KNOWN_USERS: wanted & is_known,
            NEW_USERS: wanted & ~is_known,
            NEW_ITEMS: wanted & ~np.isin(item, before.item[liked]),
        }

    def truth(self, group: Mask) -> Judgments:
        return Interactions.of(self.likes.keep(group)).to_judgments()


def steps_back(log: Events, task: TimedTask, count: int | None) -> list[int]:
    """Return `back` for each window to judge, oldest first."""
    found = []
    for back in range(count or USUAL_WINDOWS):
        each = Window(log, task, back)
        has_past, has_truth = each.has_likes
        if has_past and has_truth:
            found.append(back)
        elif has_past and each.bounds[0] is not None:
            note(f"Skipping the window from {each.label}, which has no likes.")
        elif count is None and found:
            break
        else:
            raise InputError(_too_short(log, task, back))
    if not found:
        raise InputError("No window has a like. Give a longer --horizon, or more --windows.")
    return found[::-1]


def _too_short(log: Events, task: TimedTask, room: int) -> str:
    if task.window_on(log.clock) is None:
        cause = f"No user has likes at {room + 2} different times"
    else:
        first, last = (log.clock.show(end(log.ticks())) for end in (np.min, np.max))
        cause = f"The log runs from {first} to {last}"
    remedy = f"Give --windows {room}." if room else "There would be nothing to train on."
    return f"{cause}, which leaves room for {room} of these windows. {remedy}"
