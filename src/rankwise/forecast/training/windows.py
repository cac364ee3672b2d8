"""Rounds for a recommender with a horizon: each is a window, and a model from before it."""

from collections.abc import Iterator

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import track
from rankwise.data.log.events import Events
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import FEWEST_QUERIES, require_enough
from rankwise.forecast.predictors.returns import Returns
from rankwise.forecast.signals.histories import span_of
from rankwise.forecast.signals.times import habit_signals
from rankwise.forecast.training.given import Sampling
from rankwise.forecast.training.inner import quietly
from rankwise.forecast.training.users import Round, unseen_likes
from rankwise.pipeline.users import UserStage
from rankwise.sources.base import Recommender

_WINDOWS = 4
_FEWEST_WINDOWS = 2


def earlier_rounds(model: Recommender, how: Sampling) -> Iterator[Round]:
    """Train a copy before each of the log's last windows, the latest first.

    Windows stop once enough users are judged, or one has too few.
    """
    training = model.pipeline_.stage.training_set(how.seed, model.threads)
    everyone, judged = training.histories.users, 0
    count = how.folds or _WINDOWS
    folds = training.folds(len(everyone), count)
    for held in track(folds, "Ranking before each earlier window", count):
        if len(held) < FEWEST_QUERIES:
            break
        with quietly():
            copy = model.settled().fit_on(held.known)
        histories = held.asked.take(
            sample_rows(np.arange(len(held)), how.most // _FEWEST_WINDOWS, how.seed)
        )
        yield Round(copy, histories, held.truth, everyone.find(histories.users), 1 / count)
        judged += len(histories)
        if judged >= how.most and how.folds is None:
            return
    if not judged:
        raise InputError(
            f"Too few known users came back in the log's last {training.task.horizon}: a "
            f"forecaster needs {FEWEST_QUERIES}. Give a longer log, or another horizon."
        )


def later_round(model: Recommender, later: Events, how: Sampling) -> Round:
    """Judge a model that exists on the one horizon that follows its log."""
    stage = model.pipeline_.stage
    truth = unseen_likes(stage, stage.histories, within_horizon(stage, later))
    found = stage.histories.users.find(truth.queries)
    rows = sample_rows(np.sort(found[found >= 0]), how.most, how.seed)
    require_enough(len(rows), "known users who came back after the model's log")
    return Round(model, stage.histories.take(rows), truth, rows)


def within_horizon(stage: UserStage, later: Events, *, from_first: bool = False) -> Events:
    """Keep the events that the lists are for: those of one horizon after the model's log.

    With `from_first`, the horizon starts at the first event after the log, however late that is.
    """
    timeline, span = stage.histories.timeline, span_of(stage)
    if timeline is None or not stage.task.is_timed or later.time is None:
        return later
    time = timeline.clock.ticks(later.time)
    after = time > timeline.end
    start = float(time[after].min()) if from_first and after.any() else timeline.end
    if span is None:
        order = later.oldest_first()
        likes = order[later.is_like[order]]
        kept = np.zeros(len(later), np.bool_)
        kept[likes[np.unique(later.user[likes], return_index=True)[1]]] = True
    else:
        kept = after & (time <= start + span)
    if not kept.any():
        raise InputError(
            f"No event is in the {stage.task.horizon} after {timeline.clock.show(start)}, "
            "which the lists are for. Give the events that followed."
        )
    if not kept.all():
        warn(f"Leaving out {(~kept).sum():,} of {len(kept):,} rows that are outside the horizon.")
    if span is not None and time[kept].max() < start + span / 2:
        warn(f"These events cover under half of the {stage.task.horizon} that the lists are for.")
    return later.keep(kept)


def returns_in(window: Round, how: Sampling) -> Returns:
    """Return the habits of users whom the window's model knew, and who of them came back."""
    known = window.model.pipeline_.stage.histories
    users = known.take(sample_rows(np.flatnonzero(~known.cold), how.most, how.seed))
    assert users.timeline is not None
    habits = habit_signals(users.timeline, window.signals.span)
    return Returns(np.array(list(habits.values())).T, window.truth.queries.find(users.users) >= 0)
