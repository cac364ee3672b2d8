"""The samples of a recommender's own lists that `monitor` counts as usual.

New events show other users than the log as a whole does: the busier ones, just after a visit, and
perhaps newcomers. Each such mix is a reference, so that only what lies outside them all has moved.
"""

from dataclasses import replace

import numpy as np

from rankwise.core.types import Mask
from rankwise.data.log.histories import Histories
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.signals.histories import UserSignals
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.subjects.users import described
from rankwise.forecast.training.folds import responses
from rankwise.pipeline.users import UserCandidates
from rankwise.sources.base import Recommender

NEW_USER = "being a new user"

_USERS = 2000
_FEW_EVENTS = 0.02  # of the log. New events that are few beside it favour busy users the most


def user_references(model: Recommender, depth: int, seed: int) -> list[Reference]:
    """Describe lists of this length for all the model's users, and for those in new events."""
    pipeline, signals = model.pipeline_, UserSignals.of(model.pipeline_.stage)
    references = []
    for users, is_new in _mixes(pipeline.stage.histories, signals.span, seed):
        candidates = UserCandidates(pipeline.stage, users, model.threads)
        parts = [
            described(signals, response.run, users.take(rows), {NEW_USER: is_new[rows]})
            for rows, response in responses(pipeline, candidates, depth, model.threads)
        ]
        lists = RankedLists.concat(parts)
        references += [Reference.of(lists)] if len(lists) else []
    return references


def _mixes(histories: Histories, span: float | None, seed: int) -> list[tuple[Histories, Mask]]:
    """Return samples of users, each with a mark on those who stand for newcomers."""
    is_new, timeline = np.zeros(len(histories), np.bool_), histories.timeline
    everyone = sample_rows(np.arange(len(histories)), _USERS, seed)
    mixes = [(histories.take(everyone), is_new[everyone])]
    if timeline is None or span is None:
        chance = 1 - (1 - _FEW_EVENTS) ** np.diff(histories.likes.offsets)
        rng = np.random.default_rng(seed)
        busy = rng.choice(len(chance), len(everyone), p=chance / chance.sum())
        return [*mixes, (histories.take(busy), is_new[busy])]
    # With the end moved back by one horizon, an active user's present is their own last event.
    earlier = replace(timeline, end=timeline.end - span)
    active = earlier.now > earlier.end
    is_new[active] = timeline.time[timeline.offsets[:-1][active]] > earlier.end
    for among in (active, active & ~is_new):
        rows = sample_rows(np.flatnonzero(among), _USERS, seed)
        if len(rows):
            mixes.append((replace(histories, timeline=earlier).take(rows), is_new[rows]))
    return mixes
