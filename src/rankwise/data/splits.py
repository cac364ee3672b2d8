"""Where a cut falls: for `split`, and for the folds of every task.

A cut in time falls between rows, before any are merged, so nothing from after it reaches training.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankwise.core.errors import InputError, SettingError, collected_warnings, require_choice, warn
from rankwise.core.ragged import group_by_row, place_in_row
from rankwise.core.types import Array, Codes, Doubles, Mask, Positions
from rankwise.data.log.clock import Horizon, Moment
from rankwise.data.log.events import Events
from rankwise.data.log.pairs import among, has_repeats, merged_pairs, pair_keys
from rankwise.data.log.rhythm import Rhythm

USUAL_SHARE = 0.2


class SplitRows(NamedTuple):
    """The rows to train on, and those to test on. A row may be in neither."""

    train: Mask
    test: Mask


@dataclass(frozen=True)
class Split:
    """A way to divide a log. What is None is left to the log: see `decided_for`.

    Attributes:
        test: The share of likes to hold out, where there is no `horizon` and no `at`.
        by: `random` holds out whole pairs, and `time` the latest rows.
        per_user: Hold out that share of each user's likes.
        seed: Fixes a random split.
        horizon: Hold out that span at the log's end, or with `next` each user's next step.
        at: Hold out everything from then on, or with a `horizon` the span that starts then.
    """

    test: float | None = None
    by: str | None = None
    per_user: bool = False
    seed: int | None = None
    horizon: str | float | None = None
    at: Moment | None = None

    def __post_init__(self) -> None:
        if self.by is not None:
            require_choice("way to split", self.by, ["random", "time"])
        held_out_count(2, self.share, "rows")
        if self.horizon is not None:
            Horizon.parse(self.horizon)
        if self.is_cut and (self.per_user or self.share != USUAL_SHARE):
            raise SettingError("--horizon and --at say what is held out. Leave out the share.")

    @property
    def share(self) -> float:
        return USUAL_SHARE if self.test is None else self.test

    @property
    def is_cut(self) -> bool:
        return self.horizon is not None or self.at is not None

    def decided_for(self, events: Events) -> "Split":
        """Go by time where there are times, unless a seed asks for a random split.

        With no share either, hold out the horizon that training will infer from what is left.
        """
        if self.is_cut or self.by is not None:
            return self
        if self.seed is None and events.time_problem:
            raise InputError(f"{events.time_problem} Or split without times: give --by random.")
        if self.seed is not None or not events.has_usable_times:
            return replace(self, by="random")
        horizon = None if self.test is not None or self.per_user else _agreed_horizon(events)
        return replace(self, by="time", horizon=None if horizon is None else str(horizon))

    def sides(self, events: Events) -> SplitRows:
        """Mark each side's likes, once decided. One taken back on its own side is in neither."""
        if self.by == "random" and not self.is_cut:
            return self._at_random(events)
        time = events.ticks()
        timed = ~np.isnan(time)
        if not timed.all():
            warn(
                f"{(~timed).sum():,} of {len(events):,} rows have no time. They are in neither "
                "part, since they may be from either side of the cut."
            )
        train, test = self._cut(events, time) if self.is_cut else self._latest(events, timed)
        return SplitRows(_standing(events, train & timed), _standing(events, test & timed))

    def _at_random(self, events: Events) -> SplitRows:
        if events.liked is not None:
            events.warn_of_untimed_repeats()
        likes = _standing(events, np.ones(len(events), np.bool_))
        rows = np.flatnonzero(likes)
        repeated = has_repeats(events.user, events.item)
        if repeated:
            rows = np.sort(_last_rows(events, likes))
        order = np.random.default_rng(self.seed or 0).permutation(len(rows))
        held = np.zeros(len(events), np.bool_)
        held[rows] = _last_share(events.user[rows], order, self.share, self.per_user)
        if repeated:
            keys = pair_keys(events.user, events.item)
            held = among(keys, keys[held])
        return SplitRows(likes & ~held, likes & held)

    def _latest(self, events: Events, timed: Mask) -> SplitRows:
        order = events.oldest_first()
        user, likes = events.user[order], np.flatnonzero((events.is_like & timed)[order])
        held = likes[_last_share(user[likes], np.arange(len(likes)), self.share, self.per_user)]
        owner = user if self.per_user else np.zeros_like(user)
        later = np.zeros(len(events), np.bool_)
        later[order] = _from_first(owner, held)
        return SplitRows(~later, later)

    def _cut(self, events: Events, time: Doubles) -> SplitRows:
        horizon = None if self.horizon is None else Horizon.parse(self.horizon)
        clock, likes = events.clock, events.is_like & ~np.isnan(time)
        if horizon is not None and horizon.is_next:
            if self.at is not None:
                raise SettingError("--horizon next cuts each user's own history. Leave out --at.")
            return _held_for(horizon, events, time)
        span = np.inf if horizon is None else clock.span(horizon)
        if self.at is None:
            sides = window(time, span)
        else:
            start = events.tick(self.at)
            sides = SplitRows(time < start, (time >= start) & (time < start + span))
        for side, name in zip(sides, ["before", "after"], strict=True):
            if not (side & likes).any():
                first, last = clock.show(np.nanmin(time)), clock.show(np.nanmax(time))
                raise InputError(f"No like is {name} the cut: the log runs from {first} to {last}.")
        return sides


def window(time: Doubles, span: float, back: int = 0) -> SplitRows:
    """Test on the span that ends `back` spans before the newest event, and train on all before it.

    >>> [side.astype(int).tolist() for side in window(np.arange(6.0), 2, back=1)]
    [[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0]]
    """
    end = np.nanmax(time) - back * span
    return SplitRows(time <= end - span, (time > end - span) & (time <= end))


def last_steps(user: Codes, time: Doubles, liked: Mask, back: int = 0) -> SplitRows:
    """Test on each user's last step but `back`, and train on all before it.

    A step is all of a user's likes of one time, such as a basket. Their first is for training.

    >>> sides = last_steps(np.int32([0, 0, 0, 1]), np.array([1.0, 2, 2, 2]), np.ones(4, bool))
    >>> [side.astype(int).tolist() for side in sides]
    [[1, 0, 0, 1], [0, 1, 1, 0]]
    """
    later = liked & ~np.isnan(time) & ~first_steps(user, time, liked)
    cut = np.full(user.max(initial=0) + 1, np.inf)
    for _ in range(back + 1):
        step, earlier = np.full(len(cut), -np.inf), later & (time < cut[user])
        np.maximum.at(step, user[earlier], time[earlier])
        cut = np.where(np.isfinite(step), step, cut)
    return SplitRows(time < cut[user], liked & (time == step[user]))


def first_steps(user: Codes, time: Doubles, among: Mask) -> Mask:
    """Mark each user's earliest of the marked rows, with any of the same time."""
    first = np.full(user.max(initial=0) + 1, np.inf)
    np.fmin.at(first, user[among], time[among])
    return np.asarray(among & (time == first[user]))


def any_steps(user: Codes, time: Doubles, among: Mask) -> Mask:
    """Mark one step of each user's marked rows, which their times choose as if at random."""
    return first_steps(user, np.sin(time * 12.9898 + 1) * 43_758.5453 % 1, among)


def _held_for(horizon: Horizon, events: Events, time: Doubles) -> SplitRows:
    if not horizon.is_next:
        return window(time, events.clock.span(horizon))
    span = _rhythm(events, time, events.is_like).step_window
    if span is None:
        return last_steps(events.user, time, events.is_like)
    train, later = window(time, span)
    return SplitRows(train, first_steps(events.user, time, later & events.is_like))


def _rhythm(events: Events, time: Doubles, rows: Mask) -> Rhythm:
    return Rhythm.of(events.user, events.item, time, rows & events.is_like, events.clock)


def _agreed_horizon(events: Events) -> Horizon | None:
    """Return a horizon that the log still suggests once it is held out, if there is one."""
    with collected_warnings():  # the split itself gives them
        time = events.ticks()
    tried: list[Horizon] = []
    found = _rhythm(events, time, events.is_like).horizon[0]
    while found is not None and found not in tried:
        tried.append(found)
        found = _rhythm(events, time, _held_for(found, events, time).train).horizon[0]
    return tried[-1] if tried else None


def spare_likes(user: Codes, item: Codes, liked: Mask, share: float, seed: int) -> Mask:
    """Mark a random share of merged likes, such that every user and every item keeps one."""
    held = liked & (np.random.default_rng(seed).random(len(liked), np.float32) < share)
    for owner in (item, user):
        keeps_one = np.zeros(owner.max(initial=0) + 1, np.bool_)
        keeps_one[owner[liked & ~held]] = True
        held &= keeps_one[owner]
    return held


def held_out_count(total: int, share: float, what: str) -> int:
    """Return how many to hold out, leaving at least one on each side."""
    if not 0 < share < 1:
        raise SettingError(f"The test share must lie between 0 and 1, such as 0.2, not {share}.")
    if total < 2:
        raise InputError(f"A split needs at least two {what}, and there are {total}.")
    return min(max(round(total * share), 1), total - 1)


def held_out_queries(total: int, share: float, seed: int) -> Mask:
    held = np.zeros(total, np.bool_)
    count = held_out_count(total, share, "queries")
    held[np.random.default_rng(seed).permutation(total)[:count]] = True
    return held


def fold_of_each(count: int, folds: int, seed: int) -> Codes:
    """Deal `count` things at random into folds of equal size."""
    return (np.random.default_rng(seed).permutation(count) % folds).astype(np.int32)


def sample_rows(rows: Array, most: int, seed: int) -> Positions:
    """Return at most so many of the rows, chosen at random and kept in order."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _last_share(user: Codes, order: Positions, share: float, per_user: bool) -> Mask:
    """Mark the rows that make up the last share of this order."""
    count, held = held_out_count(len(user), share, "rows"), np.zeros(len(user), np.bool_)
    if not per_user:
        held[order[-count:]] = True
        return held
    offsets, grouped = group_by_row(user[order], int(user.max()) + 1)
    lengths = np.diff(offsets)
    kept = np.maximum(lengths - np.maximum(np.round(lengths * share), 1), 1)
    held[order[grouped]] = place_in_row(offsets) >= np.repeat(kept, lengths)
    return held


def _from_first(owner: Codes, marked: Positions) -> Mask:
    """Mark each owner's rows from the first of these on."""
    first = np.full(owner.max(initial=0) + 1, len(owner))
    np.minimum.at(first, owner[marked], marked)
    return np.arange(len(owner)) >= first[owner]


def _last_rows(events: Events, among: Mask) -> Positions:
    rows = events.oldest_first()
    rows = rows[among[rows]]
    user, item, weight = events.user[rows], events.item[rows], events.like_weight[rows]
    return rows[merged_pairs(user, item, weight, None, adds=False).last]


def _standing(events: Events, side: Mask) -> Mask:
    """Mark a side's likes, less the pairs whose last row on that side is not one."""
    if events.liked is None or not has_repeats(events.user, events.item):
        return side & events.is_like
    keys, last = pair_keys(events.user, events.item), _last_rows(events, side)
    return side & events.liked & ~among(keys, keys[last[~events.liked[last]]])
