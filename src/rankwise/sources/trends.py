"""Recent popularity, which is also what a user with no history gets."""

from collections.abc import Callable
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
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.log.timeline import Timeline
from rankwise.pipeline.source import FittedScorer
from rankwise.pipeline.vectors import SharedScorer
from rankwise.sources.validation import Validation
from rankwise.tasks.search import Ladder, best_settings
from rankwise.tasks.training import TrainingSet

# Half-lives to try, as shares of the log's length. The longest is nearly no decay at all.
_SHARES = 2.0 ** np.arange(4, -11, -1)
_USUAL_SHARE = 0.1
_MOST_USERS, _MOST_EVENTS = 2000, 1_000_000  # more tell half-lives apart no better
_TIE_BREAK = 1e-6  # of a user's first vote, which is left when the rest has decayed to nothing


@dataclass(frozen=True, eq=False)
class TrendScorer(SharedScorer, kind="trend-scorer"):
    """Each item's users, each counted once, and halved for every `half_life` since their last like.

    So no one user, however often they return, can make an item trend.
    """

    ranks_cold_users: ClassVar[bool] = True

    goes_by_other_likes: ClassVar[bool] = False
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
    if not training.task.is_timed or training.trend is not None:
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


def usual_half_life(timeline: Timeline) -> float:
    """Return the half-life for a log that is too small to choose one on."""
    return _length(timeline) * _USUAL_SHARE


def latest_tenth(timeline: Timeline) -> str:
    """Return the span of the latest tenth of the events, as a horizon."""
    span = timeline.end - float(np.quantile(timeline.time, 0.9))
    return timeline.clock.show_span(span or usual_half_life(timeline))


def best_trend_half_life(training: TrainingSet) -> float:
    """Return the half-life whose trend best ranks what came next."""

    def trending(known: TrainingSet, half_life: float) -> SharedScorer:
        return SharedScorer(known.histories.items, trend(known.histories, half_life))

    validation = half_life_folds(training)
    if not validation and not training.is_inner:
        _note_too_few(training, validation.users)
    return best_half_life(training, validation, trending) or usual_half_life(training.timeline)


def half_life_folds(training: TrainingSet) -> Validation:
    """Return several folds, so that no one odd window chooses a decay."""
    return Validation.of(training.sample(_MOST_EVENTS), _MOST_USERS, count=None)


def best_half_life(
    training: TrainingSet,
    validation: Validation,
    train: Callable[[TrainingSet, float], FittedScorer],
) -> float | None:
    """Return the half-life in ticks that suits a scorer, or None with too few users to tell."""
    if not validation:
        return None
    ticks = (_length(training.timeline) * _SHARES).tolist()

    def scores(settings: dict[str, Any]) -> Doubles:
        return validation.scores(lambda known: train(known, settings["half_life"]))

    ladder = Ladder(ticks, ticks[len(ticks) // 2])
    return float(best_settings({"half_life": ladder}, scores, patience=3)["half_life"])


def _note_too_few(training: TrainingSet, users: int) -> None:
    """Every fit for a horizon chooses a trend first, so this is said once for all its settings."""
    timeline = training.timeline
    first, last = timeline.clock.show(timeline.time.min()), timeline.clock.show(timeline.end)
    note(
        f"The horizon {training.task.horizon} leaves {users} of the {FEWEST_USERS} returning "
        "users that a search needs, so settings keep their usual values. "
        f"The log runs from {first} to {last}."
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
