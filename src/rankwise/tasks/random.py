"""Tasks that hold likes out at random, for a log with no times."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.stored import require
from rankwise.core.types import Mask
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.splits import Split, SplitRows, fold_of_each, spare_likes
from rankwise.tasks.folds import L, UserFold
from rankwise.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class RandomShare(Task, kind="random-share"):
    """Each fold is another draw of a `share` of the likes. Every user and item keeps one.

    A share of the items, `as_new`, also lose all their other likes, as a new item has none.
    """

    is_timed: ClassVar[bool] = False
    usual_folds: ClassVar[int] = 1

    share: float = 0.15
    as_new: float = 0.0

    @property
    def horizon(self) -> str:
        return "none"

    @property
    def about(self) -> str:
        return "likes held out at random"

    def sides(self, log: Events, cut: int) -> SplitRows:
        return Split(self.share, by="random", seed=cut).sides(log)

    def _fold(self, log: L, cut: int, most: int) -> UserFold[L]:
        whole, seed = log.histories, log.seed + cut
        user = row_of_each(whole.offsets)
        held = spare_likes(user, whole.item, whole.weight > 0, self.share, seed)
        rest = whole.keep(~held)
        if self.as_new:  # their likes stay seen, or they would count as misses
            is_new = _some_items(whole, self.as_new, seed)[rest.item]
            rest = replace(rest, weight=rest.weight * ~is_new)
        likes = user[held], whole.item[held]
        # An item that is really new has no held-out like, and would teach that none ever does.
        return UserFold.judging(log, log.less(rest), likes, most, allowed=whole.popularity > 0)

    def verify(self) -> None:
        require(0 < self.share < 1 and 0 <= self.as_new < 1, "the task holds out no share")


@dataclass(frozen=True, kw_only=True)
class ShareOfSomeUsers(RandomShare):
    """Deals each draw's users into `parts` folds, so that a fold lacks few of the log's likes."""

    parts: int = 1

    def _fold(self, log: L, cut: int, most: int) -> UserFold[L]:
        whole, (draw, part) = log.histories, divmod(cut, self.parts)
        user = row_of_each(whole.offsets)
        held = spare_likes(user, whole.item, whole.weight > 0, self.share, log.seed + draw)
        held &= fold_of_each(len(whole), self.parts, log.seed + draw)[user] == part
        likes = user[held], whole.item[held]
        return UserFold.judging(log, log.less(whole.keep(~held)), likes, most)


@dataclass(frozen=True, kw_only=True)
class HiddenItems(RandomShare):
    """Each fold hides all likes of a `share` of the items, and lists are made of those alone."""

    share: float = 0.2

    def _fold(self, log: L, cut: int, most: int) -> UserFold[L]:
        whole = log.histories
        hidden = _some_items(whole, self.share, log.seed + cut)
        known, held = log.less(whole.keep(~hidden[whole.item])), hidden[whole.item]
        held &= whole.weight > 0
        likes = row_of_each(whole.offsets)[held], whole.item[held]
        return UserFold.judging(log, known, likes, most, allowed=hidden)


def _some_items(histories: Histories, share: float, seed: int) -> Mask:
    liked = np.flatnonzero(histories.popularity)
    marked = np.zeros(len(histories.items), np.bool_)
    marked[np.random.default_rng(seed).permutation(liked)[: int(share * len(liked))]] = True
    return marked
