"""Recent popularity, which is also what a user with no history gets."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.progress import note
from rankwise.core.sharing import shared
from rankwise.core.threads import even_spans, map_spans
from rankwise.data.log.activity import Activity, trend
from rankwise.data.log.clock import Clock, Horizon
from rankwise.data.log.histories import Histories
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.log.timeline import Timeline
from rankwise.data.run import Run
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.pipeline.vectors import SharedScorer
from rankwise.sources.live import Glance
from rankwise.sources.validation import Validation
from rankwise.tasks.search import Ladder
from rankwise.tasks.training import TrainingSet

# Half-lives to try, as shares of the log's length. The longest is nearly no decay at all.
_SHARES = 2.0 ** np.arange(4, -13, -1)
_USUAL_SHARE = 0.1
_USERS_AT_ONCE = 64
# More tell half-lives apart no better.
_MOST_USERS, _MOST_REPLAYED, _MOST_EVENTS = 2000, 600, 1_000_000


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

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        timeline = histories.timeline
        if timeline is None or timeline.moments is None:
            return super().top(histories, n, exclusions, threads)

        def replayed(start: int, stop: int) -> Run:
            rows = np.arange(start, stop)
            some = histories.take(rows)
            glance = Glance.of(some, tuple(self.half_lives(timeline.clock)), visits=False)
            return glance.top(some, glance.values[:, 0].copy(), n, exclusions.take(rows))

        spans = even_spans(len(histories), _USERS_AT_ONCE) or [(0, 0)]
        return Run.concat(map_spans(replayed, spans, threads))

    def half_lives(self, clock: Clock) -> list[float]:
        return [given_span(self.half_life, clock)]

    def as_of(self, activity: Activity, clock: Clock) -> Self:
        return replace(self, scores=activity.trend(*self.half_lives(clock)))


def trend_scorer(training: TrainingSet, half_life: float) -> TrendScorer:
    """Return the trend at about so many ticks: at the half-life as it is spelt."""
    return spelt_trend(training.histories, training.timeline.clock.show_span(half_life))


def spelt_trend(histories: Histories, half_life: str | float) -> TrendScorer:
    ticks = given_span(half_life, histories.events.clock)
    return TrendScorer(histories.items, trend(histories, ticks), str(half_life))


def with_trend(training: TrainingSet) -> TrainingSet:
    """Return a training set for a horizon with its trend, which is the prior of its scorers."""
    if not training.task.is_timed or training.trend is not None:
        return training
    kept = training.trend_half_life or (training.previous and training.previous.trend_half_life)
    key = with_trend, training.histories
    half_life = kept or shared(key, lambda: best_trend_half_life(training))
    return replace(training, trend=trend(training.histories, half_life), trend_half_life=half_life)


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
    """Return the span of the latest tenth of the events, as a horizon. Each user weighs alike."""
    counts = np.diff(timeline.offsets)
    weights = np.repeat(1 / counts.clip(1), counts)
    start = np.quantile(timeline.time, 0.9, weights=weights, method="inverted_cdf")
    span = timeline.end - float(start)
    return timeline.clock.show_span(max(span, _length(timeline) / 32))


def best_trend_half_life(training: TrainingSet) -> float:
    """Return the half-life whose trend best ranks what came next."""
    validation = half_life_folds(training)
    if not validation and not training.is_inner:
        _note_too_few(training, validation.users)
    return best_half_life(training, validation, trend_scorer) or usual_half_life(training.timeline)


def half_life_folds(training: TrainingSet) -> Validation:
    """Return several folds, so that no one odd window chooses a decay."""
    most = _MOST_REPLAYED if training.task.is_live else _MOST_USERS
    return Validation.of(training.sample(_MOST_EVENTS), most, count=None)


def best_half_life(
    training: TrainingSet, validation: Validation, train: Callable[..., FittedScorer]
) -> float | None:
    """Return the ticks that suit `train(known, half_life)`, or None with too few users to tell."""
    if not validation:
        return None
    ticks = (_length(training.timeline) * _SHARES).tolist()
    ladders = {"half_life": Ladder(ticks, ticks[len(ticks) // 2])}
    return float(validation.best(ladders, train, patience=3)["half_life"])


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
