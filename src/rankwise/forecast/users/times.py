"""Signals of time: how lately and how regularly a user comes, and how much they repeat.

A *visit* is a run of a user's likes with no long pause. Times are measured in horizons, and most
counts fade with age, so that a signal means the same on a log that has grown. Where the horizon is
the next event, each like is a visit and times are counted in likes.
"""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import place_in_row
from rankwise.core.types import Codes, Doubles, Offsets, for_kernel
from rankwise.data.log.timeline import Timeline

HABIT_SIGNALS = [
    "log time since the last visit",
    "log time since the first visit",
    "log number of visits",
    "log recent visits",
    "log recent likes",
    "log likes in a visit",
    "log time between visits",
    "irregularity of the visits",
    "share of repeats",
    "share of repeats in the last visit",
]
LIST_SIGNALS = [
    "share of the list liked before",
    "share of visits that had a listed item",
    "share of recent likes that are listed",
    "share of recent repeats that are listed",
    "log trend of the list",
]

_PAUSE = 0.02  # in horizons: half a day of 28 days
_HALF_LIFE = 3.0  # in horizons


def habit_signals(timeline: Timeline, span: float | None) -> dict[str, Doubles]:
    """Return each user's HABIT_SIGNALS. `span` is the horizon in ticks, unless it is one event."""
    offsets, item, age = _likes(timeline, span)
    found = np.full((len(HABIT_SIGNALS), len(offsets) - 1), np.nan)
    _habits(offsets, item, age, found)
    return dict(zip(HABIT_SIGNALS, found, strict=True))


def list_signals(
    timeline: Timeline, span: float | None, offsets: Offsets, item: Codes, trend: Doubles
) -> dict[str, Doubles]:
    """Return LIST_SIGNALS: how each user's list would have fared on their own past.

    `offsets` and `item` are the lists, and `trend` is each item's recent popularity, above 0.
    """
    found = np.zeros((len(LIST_SIGNALS), len(offsets) - 1))
    _against_the_past(*_likes(timeline, span), offsets, item, trend, found)
    return dict(zip(LIST_SIGNALS, found, strict=True))


def _likes(timeline: Timeline, span: float | None) -> tuple[Offsets, Codes, Doubles]:
    """Return the likes' offsets, items and ages."""
    likes = timeline.likes
    counts = likes.offsets[1:] - likes.offsets[:-1]
    if span is None:
        age = (counts.repeat(counts) - 1 - place_in_row(likes.offsets)).astype(np.float64)
    else:
        age = (timeline.now.repeat(counts) - likes.time) / span
    return for_kernel(likes.offsets), for_kernel(likes.item), age


@kernel
def _visit_of_each(age: Doubles) -> Codes:
    visit = np.zeros(len(age), np.int32)
    for like in range(1, len(age)):
        visit[like] = visit[like - 1] + (age[like - 1] - age[like] > _PAUSE)
    return visit


@kernel
def _habits(offsets: Offsets, items: Codes, ages: Doubles, found: Doubles) -> None:
    first_visit = np.empty(items.max() + 1 if len(items) else 0, np.int32)
    for row in range(len(offsets) - 1):
        item, age = items[offsets[row] : offsets[row + 1]], ages[offsets[row] : offsets[row + 1]]
        if not len(item):
            continue
        visit = _visit_of_each(age)
        for like in range(len(item) - 1, -1, -1):
            first_visit[item[like]] = visit[like]
        recent_visits = recent_likes = gaps = squares = 0.0
        later = repeats = last = last_repeats = 0
        for like in range(len(item)):
            fading = np.exp2(-age[like] / _HALF_LIFE)
            recent_likes += fading
            if like == 0 or visit[like] > visit[like - 1]:
                recent_visits += fading
                gap = age[max(like - 1, 0)] - age[like]
                gaps += gap
                squares += gap * gap
            is_repeat, is_last = first_visit[item[like]] < visit[like], visit[like] == visit[-1]
            later += visit[like] > 0
            repeats += is_repeat
            last += is_last
            last_repeats += is_last and is_repeat
        pauses = visit[-1]
        found[0, row] = np.log(age[-1] + 0.25)
        found[1, row] = np.log1p(min(age[0], 2 * _HALF_LIFE))
        found[2, row] = np.log(pauses + 1)
        found[3, row] = np.log(recent_visits + 0.1)
        found[4, row] = np.log1p(recent_likes)
        found[5, row] = np.log(len(item) / (pauses + 1))
        if pauses:
            found[6, row] = np.log(gaps / pauses + 0.25)
            found[8, row] = repeats / later
            found[9, row] = last_repeats / last
        if pauses > 1:
            found[7, row] = np.sqrt(max(squares * pauses / gaps**2 - 1, 0))


@kernel
def _against_the_past(
    like_offsets: Offsets,
    like_item: Codes,
    ages: Doubles,
    offsets: Offsets,
    item: Codes,
    trend: Doubles,
    found: Doubles,
) -> None:
    for row in range(len(offsets) - 1):
        start, stop = like_offsets[row], like_offsets[row + 1]
        liked, age = like_item[start:stop], ages[start:stop]
        listed, visit = item[offsets[row] : offsets[row + 1]], _visit_of_each(age)
        fading = np.exp2(-age / _HALF_LIFE)
        visits = likes = 1e-9
        for like in range(len(liked)):
            likes += fading[like]
            visits += fading[like] * (like == 0 or visit[like] > visit[like - 1])
        discounts = 0.0
        for place in range(len(listed)):
            discount, had, again, latest = 1 / np.log2(place + 2), 0.0, 0.0, -1
            for like in range(len(liked)):
                if liked[like] == listed[place] and visit[like] > latest:
                    had += fading[like]
                    again += fading[like] * (latest >= 0)
                    latest = visit[like]
            discounts += discount
            found[0, row] += discount * (latest >= 0)
            found[1, row] += discount * had / (visits + 1)
            found[2, row] += had / (likes + 1)
            found[3, row] += again / (likes + 1)
            found[4, row] += discount * np.log(trend[listed[place]])
        for signal in (0, 1, 4):
            found[signal, row] /= discounts
