"""The task on which a model is compared with the one before it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import among, pair_keys
from rankwise.tasks.folds import L, UserFold
from rankwise.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class Unseen(Task):
    """Holds out only likes that are not in some `earlier` histories.

    Where the log's own `task` has windows, the first fold is the latest of those, as far as it is
    later than all the earlier events, and the next is all that is later. Otherwise there is one
    fold, of the pairs that the earlier histories lack.

    Only the earlier users are asked, so that a flood of new ones cannot vouch for itself.
    """

    usual_folds: ClassVar[int] = 2

    task: Task
    earlier: Histories

    def _cuts(self, histories: Histories, count: int) -> list[float | None]:
        before, now = self.earlier.timeline, histories.timeline
        if before is None or now is None:
            return [None]
        window, ratio = self.task.window_on(now.clock), now.clock.ticks_per(before.clock)
        if window is None or ratio is None or not now.time.min() <= ratio * before.end < now.end:
            return [None]
        end = ratio * before.end
        return [now.end - window, end] if now.end - window > end else [end]

    def _fold(self, log: L, cut: float | None, most: int) -> UserFold[L] | None:
        if cut is None:
            return self._lacking(log, most)
        timeline = log.histories.events
        later, liked = timeline.time > cut, timeline.weight > 0
        if not (liked & ~later).any():
            return None
        user = row_of_each(timeline.offsets)
        judged = later & liked & (self.earlier.users.find(log.histories.users) >= 0)[user]
        held = user[judged], timeline.item[judged]
        return UserFold.judging(log, log.before(~later), held, most, repeats=self.task.repeats)

    def _lacking(self, log: L, most: int) -> UserFold[L] | None:
        whole = log.histories
        earlier = self.earlier.take(self.earlier.users.find(whole.users), whole.users)
        item = whole.items.find(earlier.items)[earlier.item]
        had = pair_keys(row_of_each(earlier.offsets), item)[item >= 0]
        user = row_of_each(whole.offsets)
        new = ~among(pair_keys(user, whole.item), had) & (whole.weight > 0)
        if not np.any(new) or np.all(new):
            return None
        known, held = log.less(whole.keep(~new)), (user[new], whole.item[new])
        return UserFold.judging(log, known, held, most, repeats=self.task.repeats)
