"""What a log says about its task: how soon users return, how long items last, what repeats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.ragged import group_by_row
from rankwise.core.types import Codes, Doubles, Mask
from rankwise.data.log.clock import Clock, Horizon
from rankwise.data.log.pairs import by_user_and_time, distinct_keys, pair_keys

VISIT_PAUSE_SECONDS = 1800  # the usual convention of web analytics
FEWEST_USERS = 30  # on whom a comparison means anything

_HOUR, _DAY = 3600, 86_400
_FEWEST_TO_TELL, _FEWEST_LIKES_TO_TELL = 50, 1000
MOST_LIKES_READ = 2_000_000
_FEW_RETURN = 0.1
_MANY_REPEATS = 0.1  # fewer are more likely a fault of logging than a habit
_PLENTY_OF_USERS, _PLENTY_OF_STEPS = 100, 1000  # a step has one like to learn from, a user many
_WINDOWS = 3  # that are counted; a log must be long enough for twice as many
_HOURS = ["1h", "3h", "6h", "12h", "1d", "2d"]
_WEEKS = ["7d", "14d", "28d", "56d", "91d", "182d", "364d"]


@dataclass(frozen=True, eq=False)
class Rhythm:
    """A log's likes, by user and then by time. A visit ends with a pause of half an hour."""

    user: Codes
    item: Codes
    time: Doubles
    clock: Clock

    @staticmethod
    def of(user: Codes, item: Codes, time: Doubles, liked: Mask, clock: Clock) -> "Rhythm":
        """Build from rows in any order. Of a long log, some users stand for all."""
        kept = liked & ~np.isnan(time)
        if (every := int(kept.sum()) // MOST_LIKES_READ + 1) > 1:
            kept &= user % every == 0
        rows = np.flatnonzero(kept)
        rows = rows[by_user_and_time(user[rows], time[rows])]
        return Rhythm(user[rows], item[rows], time[rows], clock)

    @cached_property
    def horizon(self) -> tuple[Horizon | None, str]:
        """What the lists are for and why, or None where the log does not say."""
        if not is_large_enough(self._users, len(self.user)):
            return None, "the log is too small to tell"
        if len(np.unique(self.user[self._gap > 0])) < FEWEST_USERS:
            return None, "too few users have events at two different times"
        at_start = self.time[self._is_first] == self.time.min()
        if self.clock.per_second is None and at_start.mean() > 0.5:
            return Horizon(), "the times are places in each user's own sequence"
        returning = len(np.unique(self.user[self._comes_back])) / self._users
        if returning < _FEW_RETURN:
            return Horizon(), f"only {returning:.0%} of users come back"
        if self.item_life is not None and self.item_life < self._ticks(12 * _HOUR):
            return Horizon(), f"items are liked within {self.clock.show_span(self.item_life)}"
        return self._window()

    def repeats(self, horizon: Horizon) -> tuple[bool, str]:
        """Return whether lists should hold what a user already has, and why.

        An item counts once in a visit, so a page that was reloaded is no repeat.
        """
        visit = np.cumsum(self._is_first | self._comes_back)
        once = np.sort(np.unique(pair_keys(visit, self.item), return_index=True)[1])
        repeated = len(once) - len(distinct_keys(pair_keys(self.user, self.item)))
        # The next event may be in a user's first visit, and a window's events may not.
        starts = self._gap > 0 if horizon.is_next else self._comes_back
        count = np.cumsum(starts)
        later = count > count[self._is_first][np.cumsum(self._is_first) - 1]
        share = repeated / max(int(later[once].sum()), 1)
        return share >= _MANY_REPEATS, f"{share:.0%} of later likes repeat an earlier visit's"

    @cached_property
    def item_life(self) -> float | None:
        """The median age of an item when it is liked, where items come and go within days."""
        if self.clock.per_second is None or not len(self.time):
            return None
        born = np.full(int(self.item.max()) + 1, np.inf)
        np.minimum.at(born, self.item, self.time)
        late = self.time >= np.median(self.time)  # early on, every item looks new
        age = float(np.median(self.time[late] - born[self.item[late]]))
        since_start = float(np.median(self.time[late]) - self.time.min())
        return age if 0 < age < min(self._ticks(3 * _DAY), since_start / 4) else None

    @cached_property
    def step_window(self) -> float | None:
        """The span after one cut for all in which next steps are judged, where items are fleeting.

        A cut for each user would there let a model see what everyone else went on to read.
        """
        if self.item_life is None or not is_large_enough(self._users, len(self.user)):
            return None
        span = None
        for span in map(self.clock.span, self._fitting(_HOURS + _WEEKS)):
            if span >= self.item_life and self._known_users(span) >= _PLENTY_OF_STEPS:
                break
        return span

    def longest_lull(self) -> float:
        """Return how long an item may go unliked, for all but one in a hundred of recent likes.

        A user's likes weigh one in all, so that no one who repeats a thing can shorten that.
        """
        by_time = np.argsort(self.time, kind="stable")
        order = by_time[group_by_row(self.item[by_time], 0)[1]]
        item, time = self.item[order], self.time[order]
        weight = 1 / np.bincount(self.user)[self.user[order]]
        recent = np.quantile(time, 0.75, weights=weight, method="inverted_cdf")
        again = (item[1:] == item[:-1]) & (time[1:] >= recent)
        if not again.any():
            return np.inf
        lulls = np.diff(time)[again]
        return float(np.quantile(lulls, 0.99, weights=weight[1:][again], method="inverted_cdf"))

    def _window(self) -> tuple[Horizon, str]:
        """Take the shortest span that outlasts the usual absence and holds plenty of users."""
        absence = float(np.median(self._gap[self._comes_back]))
        users, chosen = 0.0, None
        for chosen in self._spans():
            users = self._known_users(self.clock.span(chosen))
            if self.clock.span(chosen) >= absence and users >= _PLENTY_OF_USERS:
                break
        if chosen is None or users * _WINDOWS < FEWEST_USERS:
            return Horizon(), "too few known users come back in any window"
        usual = self.clock.show_span(absence)
        return chosen, f"users come back after {usual}, and {users:,.0f} do in such a window"

    def _spans(self) -> list[Horizon]:
        """Return the spans that fit, in whole weeks if any do, since weeks have a rhythm."""
        if self.clock.per_second is None:
            power = 10 ** np.floor(np.log10(self._longest_window))
            steps = (power * step for step in (0.1, 0.2, 0.5, 1, 2, 5))
            return [Horizon(float(f"{s:.1g}")) for s in steps if s <= self._longest_window]
        return self._fitting(_WEEKS) or self._fitting(_HOURS)

    def _fitting(self, names: list[str]) -> list[Horizon]:
        spans = map(Horizon.parse, names)
        return [span for span in spans if self.clock.span(span) <= self._longest_window]

    def _known_users(self, span: float) -> float:
        """Return the median number of users with likes both in and before a recent window."""
        back = (self.time.max() - self.time) // span
        returning = (np.diff(back, prepend=0) != 0) & ~self._is_first & (back < _WINDOWS)
        return float(np.median(np.bincount(back[returning].astype(np.int64), minlength=_WINDOWS)))

    def _ticks(self, seconds: float) -> float:
        return seconds * (self.clock.per_second or 0)

    @cached_property
    def _longest_window(self) -> float:
        return float(np.ptp(self.time)) / (2 * _WINDOWS)

    @cached_property
    def _is_first(self) -> Mask:
        return np.asarray(np.diff(self.user, prepend=-1) != 0)

    @cached_property
    def _users(self) -> int:
        return int(self._is_first.sum())

    @cached_property
    def _gap(self) -> Doubles:
        """The time since the same user's last like, which is 0 for their first."""
        return np.where(self._is_first, 0, np.diff(self.time, prepend=0))

    @cached_property
    def _comes_back(self) -> Mask:
        """Mark the likes that start a visit other than their user's first."""
        return self._gap > self._ticks(VISIT_PAUSE_SECONDS)


def is_large_enough(users: int, likes: int) -> bool:
    """Whether a log of this size can say what its lists are for."""
    return users >= _FEWEST_TO_TELL and likes >= _FEWEST_LIKES_TO_TELL
