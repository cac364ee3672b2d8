"""The truth for a recommender that exists: what its users liked after its log ended."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import keep_entries, row_of_each
from rankwise.core.types import Doubles, Mask
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.log.timeline import Timeline
from rankwise.data.splits import sample_rows
from rankwise.pipeline.request import Request
from rankwise.pipeline.users import UserStage
from rankwise.tasks import RandomShare


def judged_by_later(
    stage: UserStage, later: Events, share: float, most: int, seed: int
) -> list[tuple[Histories, Judgments]]:
    """Return up to `most` known users with their new likes, and then any new users likewise.

    With no horizon, new users are judged on a `share` of their likes, given the rest.
    """
    stored, events = stage.histories, within_horizon(stage, later)
    truth = unseen_likes(stage, stored, events)
    liked = len(Interactions.of(events).to_judgments().item)
    if len(truth.item) < liked and not stage.task.is_timed:
        warn(f"Leaving out {liked - len(truth.item):,} of {liked:,} likes that the model has seen.")
    found = stored.users.find(truth.queries)
    parts = [(stored.take(sample_rows(np.sort(found[found >= 0]), most, seed)), truth)]
    if (found < 0).any() and not stage.task.is_timed:
        newcomers = truth.queries.take(np.flatnonzero(found < 0))
        new = stage.histories_for(Request(events, users=newcomers))
        log = replace(stage.training_set(seed, None), histories=new)
        parts += [(fold.asked, fold.truth) for fold in RandomShare(share=share).folds(log, most)]
    return [(asked, own) for asked, own in parts if len(asked)]


def within_horizon(stage: UserStage, later: Events, *, from_first: bool = False) -> Events:
    """Keep the events that the lists are for: those of one horizon after the model's log.

    With `from_first`, the horizon starts at the first event after the log, however late that is.
    """
    timeline, span = stage.histories.timeline, stage.task.span(stage.histories.timeline)
    horizon = "step" if span is None else stage.task.horizon
    if timeline is None or not stage.task.is_timed or later.time is None:
        return later
    time = timeline.clock.ticks(later.time)
    after = time > timeline.end
    start = float(time[after].min()) if from_first and after.any() else timeline.end
    if span is None:
        order = later.oldest_first()
        likes = order[(later.is_like & ~_was_trained_on(stage, timeline, later, time))[order]]
        kept = np.zeros(len(later), np.bool_)
        kept[likes[np.unique(later.user[likes], return_index=True)[1]]] = True
    else:
        kept = after & (time <= start + span)
    if not kept.any():
        raise InputError(
            f"No event is in the {horizon} after {timeline.clock.show(start)}, which the lists "
            "are for. Give the events that followed."
        )
    if not kept.all():
        warn(f"Leaving out {(~kept).sum():,} of {len(kept):,} rows that are outside the horizon.")
    if span is not None and time[kept].max() < start + span / 2:
        warn(f"These events cover under half of the {horizon} that the lists are for.")
    return later.keep(kept)


def _was_trained_on(stage: UserStage, timeline: Timeline, later: Events, time: Doubles) -> Mask:
    """Mark the events of pairs from training that are no later than their user's last there."""
    user = stage.histories.users.find(later.users)[later.user]
    item = stage.histories.items.find(later.items)[later.item]
    had = among(pair_keys(user, item), pair_keys(row_of_each(timeline.offsets), timeline.item))
    return had & (time <= timeline.time[timeline.offsets[user + 1] - 1])


def unseen_likes(stage: UserStage, histories: Histories, later: Events) -> Judgments:
    """Return the later likes, less those that these users' lists may not hold."""
    truth = Interactions.of(later).to_judgments()
    user = histories.users.find(truth.queries)[row_of_each(truth.offsets)]
    item = stage.catalogue.find(truth.items)[truth.item]
    offsets, seen = histories.seen(repeats=stage.task.repeats)
    hidden = among(pair_keys(user, item), pair_keys(row_of_each(offsets), seen))
    kept = ~(hidden & (user >= 0) & (item >= 0))
    offsets = keep_entries(truth.offsets, kept)
    filled = np.flatnonzero(np.diff(offsets))
    return replace(
        truth,
        queries=truth.queries.take(filled),
        offsets=np.r_[offsets[filled], offsets[-1]],
        item=truth.item[kept],
        grade=truth.grade[kept],
    )
