"""Rounds for a recommender with no horizon, which is judged on a share of the likes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.progress import track
from rankwise.core.types import Mask
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.splits import Split, fold_of_each, sample_rows
from rankwise.forecast.lists import require_enough
from rankwise.forecast.training.future_likes import share_to_hide
from rankwise.forecast.training.given import Sampling
from rankwise.forecast.training.inner import quietly
from rankwise.forecast.training.users import Round, unseen_likes
from rankwise.pipeline.request import Request
from rankwise.sources.base import Recommender

_ENOUGH_LISTS = 3_000
_MOST_DRAWS = 3
# On a few hundred users of MovieLens and of an anime log, hiding everyone's likes at once left the
# forecasts 4–13% low. Hiding a few users' at a time left them 0–5% low.
_MOST_PARTS = 4
_FEWEST_IN_A_PART = 10


def inner_rounds(model: Recommender, data: Interactions, how: Sampling) -> Iterator[Round]:
    """Hide a share of the likes from copies of the model, and judge each on what it lacks.

    Where users are few, a copy that lacked all of those likes would be clearly worse than the
    model. So each then lacks only one part of the users', and the likes are drawn several times.
    """
    users, share = len(data.users), share_to_hide(how.holdout)
    scarcity = math.ceil(_ENOUGH_LISTS / users) if how.holdout_by == "random" else 1
    parts = max(min(scarcity, _MOST_PARTS, users // _FEWEST_IN_A_PART), 1)
    copies = parts * min(scarcity, _MOST_DRAWS)
    if how.folds is not None and how.holdout_by == "random":
        copies, parts = how.folds, min(parts, how.folds)
    for number in track(range(copies), "Ranking with likes held out"):
        draw, part = divmod(number, parts)
        held = _hold_out(data, data.is_like, share, how.holdout_by, how.seed + draw)
        held &= fold_of_each(users, parts, how.seed + draw)[data.user] == part
        if held.any():
            with quietly():
                copy = model.settled().fit(data.keep(~held), items=model.pipeline_.stage.items)
            found = _round(copy, None, data, data.keep(held).to_judgments(), how)
            yield replace(found, share=1 / copies, crowded=True)


def later_round(model: Recommender, later: Events, how: Sampling) -> Round:
    """Judge a model that exists: known users on their new likes, new users on a share of theirs."""
    data, stored = Interactions.of(later), model.pipeline_.stage.histories
    known = stored.users.find(data.users)[data.user] >= 0
    held, strangers = data.is_like & known, data.is_like & ~known
    if strangers.sum() > 1:
        held |= _hold_out(data, strangers, how.holdout, how.holdout_by, how.seed)
    truth = unseen_likes(model.pipeline_.stage, stored, data.keep(held).events)
    require_enough(len(truth), "users with likes that the model has not seen")
    if len(truth.item) < held.sum():
        seen = held.sum() - len(truth.item)
        warn(f"Leaving out {seen:,} of {len(data):,} rows that the model was trained on.")
    past = ~known & ~held
    return _round(model, data.keep(past) if past.any() else None, data, truth, how)


def _hold_out(data: Interactions, among: Mask, share: float, by: str, seed: int) -> Mask:
    held = np.zeros(len(data), np.bool_)
    held[among] = Split(share, by, seed=seed).sides(data.keep(among)).test
    return held


def _round(
    model: Recommender,
    events: Interactions | None,
    data: Interactions,
    truth: Judgments,
    how: Sampling,
) -> Round:
    users = truth.queries.take(sample_rows(np.arange(len(truth)), how.most, how.seed))
    histories = model.pipeline_.stage.histories_for(Request(events, users=users))
    return Round(model, histories, truth, data.users.find(users))
