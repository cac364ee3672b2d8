"""Recent popularity, which is also what a user with no history gets."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.jit import kernel
from rankwise.core.progress import note
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.clock import Clock, Horizon
from rankwise.data.log.histories import Histories
from rankwise.data.log.timeline import Timeline
from rankwise.pipeline.vectors import SharedScorer
from rankwise.tasks.folds import FEWEST_USERS, HoldOut
from rankwise.tasks.training import TrainingSet

# Half-lives to try, as shares of the log's length. The longest is nearly no decay at all.
_SHARES = 2.0 ** np.arange(4, -11, -1)
_USUAL_SHARE = 0.1
_TIE_BREAK = 1e-6  # of a user's first vote, which is left when the rest has decayed to nothing


@dataclass(frozen=True, eq=False)
class TrendScorer(SharedScorer, kind="trend-scorer"):
    """Each item's users, each counted once, and halved for every `half_life` since their last like.

    So no one user, however often they return, can make an item trend.
    """

    ranks_cold_users: ClassVar[bool] = True

    cause: ClassVar[str] = "trending"

    half_life: str

    @property
    def chosen(self) -> dict[str, Any]:
        return {"half_life": self.half_life}


def trend(histories: Histories, half_life: float) -> Singles:
    """Return each item's decayed count of users. Heavier events count for more."""
    assert histories.timeline is not None
    likes = histories.timeline.likes
    votes = likes.weight * (np.exp2((likes.time - likes.end) / half_life) + _TIE_BREAK)
    return _best_votes(likes.offsets, likes.item, votes, len(histories.items)).astype(np.float32)


def with_trend(training: TrainingSet) -> TrainingSet:
    """Return a training set for a horizon with its trend, which is the prior of its scorers."""
    if training.horizon is None or training.trend is not None:
        return training
    kept = training.previous and training.previous.trend_half_life
    half_life = kept or best_trend_half_life(training)
    return replace(training, trend=trend(training.histories, half_life), trend_half_life=half_life)


def tie_breaks(prior: Singles) -> Singles:
    """Return scores in the prior's order that are too small to outweigh any real one."""
    return prior * np.float32(_TIE_BREAK / max(float(prior.max()), 1e-30))


def given_span(span: str | float, clock: Clock) -> float:
    """Return in ticks a length of time that is spelt as a horizon is."""
    parsed = Horizon()
    with suppress(SettingError):
        parsed = Horizon.parse(span)
    if parsed.is_next or (clock.dated and parsed.unit is None):
        raise SettingError(f"A half-life is a positive length of time, such as 7d, not {span!r}.")
    return clock.span(parsed)


def half_lives(timeline: Timeline) -> Doubles:
    """Return the half-lives to choose among, longest first."""
    return _length(timeline) * _SHARES


def usual_half_life(timeline: Timeline) -> float:
    """Return the half-life for a log that is too small to choose one on."""
    return _length(timeline) * _USUAL_SHARE


def latest_tenth(timeline: Timeline) -> Horizon:
    """Return the span of the latest tenth of the events, as a horizon."""
    span = timeline.end - float(np.quantile(timeline.time, 0.9))
    return Horizon.parse(timeline.clock.show_span(span or usual_half_life(timeline)))


def best_trend_half_life(training: TrainingSet) -> float:
    """Return the half-life whose trend best ranks what came next, on an inner hold-out."""
    held = HoldOut.of(training, most=2000)
    if not held.is_telling:
        if not training.is_inner:
            _note_too_few(training, len(held.rows))
        return usual_half_life(training.timeline)

    def score(half_life: float) -> float:
        earlier = held.rest.histories
        return held.score(lambda _: SharedScorer(earlier.items, trend(earlier, half_life)))

    return float(max(half_lives(training.timeline), key=score))


def _note_too_few(training: TrainingSet, users: int) -> None:
    """Every fit for a horizon chooses a trend first, so this is said once for all its settings."""
    timeline = training.timeline
    first, last = timeline.clock.show(timeline.time.min()), timeline.clock.show(timeline.end)
    note(
        f"The horizon {training.horizon} leaves {users} of the {FEWEST_USERS} returning users that "
        f"a search needs, so settings keep their usual values. The log runs from {first} to {last}."
    )


def _length(timeline: Timeline) -> float:
    return timeline.end - float(timeline.time.min()) or 1.0


@kernel
def _best_votes(offsets: Offsets, item: Codes, votes: Doubles, items: int) -> Doubles:
    """Sum over users of each one's largest vote for the item."""
    totals, best = np.zeros(items), np.zeros(items)
    for user in range(len(offsets) - 1):
        for event in range(offsets[user], offsets[user + 1]):
            best[item[event]] = max(best[item[event]], votes[event])
        for event in range(offsets[user], offsets[user + 1]):
            totals[item[event]] += best[item[event]]
            best[item[event]] = 0
    return totals
