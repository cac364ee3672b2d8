"""A recommender's lists, each judged on likes that its model never saw."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.progress import track
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Array, Doubles, Mask, Offsets
from rankwise.data.interactions import Interactions
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.splits import held_out_rows
from rankwise.diversity import Diversified
from rankwise.forecast.lists import Aim, Examples, Lists, grades_of, require_enough
from rankwise.forecast.sources.crowding import share_to_hide, without_rivals
from rankwise.forecast.sources.inner import at_most, quietly
from rankwise.recommenders.base import Audience, Recommender
from rankwise.recommenders.rules import Rules

_SHORTEST_LIST = 20
_ENOUGH_LISTS = 3_000


def depth_for(aim: Aim) -> int:
    return max(_SHORTEST_LIST, *(measure.cutoff or 0 for measure in aim.parsed))


def ranked(
    model: Recommender, audience: Audience, depth: int, rules: Rules | None = None
) -> Iterator[tuple[Run, Lists]]:
    """Yield the lists in blocks. A user who has seen everything has no list."""
    for rows in audience.blocks():
        block = audience.take(rows)
        run = model.lists(block, depth, rules)
        if isinstance(model, Diversified) and model.family == "reranker":
            # Re-ranked scores only count down, and say nothing of how sure the model is.
            run = replace(run, score=model.model_.lists(block, depth, rules).score)
        # A user with no like gets the popular list, whose counts would dwarf any other scores.
        run = replace(run, score=np.where(np.repeat(block.cold, run.lengths), 0, run.score))
        listed = np.flatnonzero(run.lengths)
        run = run.take(listed)
        yield run, Lists.of(run, _history_signals(model, block.take(listed), run))


def held_out_examples(
    model: Recommender,
    data: Interactions,
    aim: Aim,
    *,
    share: float,
    by: str,
    repeats: int | None,
    most: int,
    seed: int,
) -> Examples:
    """Hide a share of the likes, train a copy on the rest, and judge its lists on those likes.

    `share` is that of the split to forecast for, whose training part is `data`.
    With few users this is repeated on other random hold-outs, for more lists to learn from.
    """
    repeats = repeats or min(5, math.ceil(_ENOUGH_LISTS / len(data.users)))
    parts = []
    for repeat in track(range(repeats if by == "random" else 1), "Ranking with likes held out"):
        held = _hold_out(data, _liked(data), share_to_hide(share), by, seed + repeat)
        with quietly():
            copy = model.settled().fit(data.keep(~held), items=model.items_)
        parts.append(_judge(copy, None, data, held, aim, most, seed, crowded=True))
    examples = Examples.concat(parts)
    require_enough(len(np.unique(examples.group)), "users with a like to hold out")
    return examples


def later_examples(
    model: Recommender, data: Interactions, aim: Aim, *, share: float, by: str, most: int, seed: int
) -> Examples:
    """Judge a model that exists: known users on their new likes, new users on a share of theirs."""
    data, stored = model.as_in_training(data), model.history_
    user, item = stored.users.find(data.users)[data.user], stored.items.find(data.items)[data.item]
    width = np.int64(len(stored.items))
    pairs = row_of_each(stored.offsets) * width + stored.item
    seen = (user >= 0) & (item >= 0) & np.isin(user * width + item, pairs)
    held, strangers = _liked(data) & ~seen & (user >= 0), _liked(data) & (user < 0)
    if strangers.sum() > 1:
        held |= _hold_out(data, strangers, share, by, seed)
    require_enough(len(np.unique(data.user[held])), "users with likes that the model has not seen")
    if seen.any():
        warn(f"Leaving out {seen.sum():,} of {len(data):,} rows that the model was trained on.")
    histories = (user < 0) & ~held
    events = data.keep(histories) if histories.any() else None
    examples = _judge(model, events, data, held, aim, most, seed)
    require_enough(len(examples), "users who have items left to see")
    return examples


def _liked(data: Interactions) -> Mask:
    return np.ones(len(data), np.bool_) if data.liked is None else data.liked


def _hold_out(data: Interactions, among: Mask, share: float, by: str, seed: int) -> Mask:
    time = None if data.time is None else data.time.filter(among)
    held = np.zeros(len(data), np.bool_)
    held[among] = held_out_rows(data.user[among], time, share, by=by, per_user=False, seed=seed)
    return held


def _judge(
    model: Recommender,
    events: Interactions | None,
    data: Interactions,
    held: Mask,
    aim: Aim,
    most: int,
    seed: int,
    crowded: bool = False,
) -> Examples:
    truth: Judgments = data.keep(held).to_judgments()
    audience = model.audience(
        events, truth.queries.take(at_most(np.arange(len(truth)), most, seed))
    )
    depth, parts = depth_for(aim), []
    for run, lists in ranked(model, audience, depth):
        if crowded:
            longer = model.lists(audience.take(audience.users.find(run.queries)), 2 * depth)
            run = without_rivals(run, longer, truth)
        scores = grades_of(run, truth), aim.of_run(run, truth)
        parts.append(Examples(lists, *scores, data.users.find(run.queries), aim))
    return Examples.concat(parts)


def _history_signals(model: Recommender, audience: Audience, run: Run) -> dict[str, Doubles]:
    """Popularity is relative to the mean item's, so that it means the same with likes held out."""
    likes, seen = audience.histories.likes, np.diff(audience.histories.offsets)
    usual, top = model.popularity_.mean(), run.top(5)
    popularity = model.popularity_[likes.item] / usual
    liked, listed = np.log(popularity), np.log(model.popularity_[run.item] / usual)
    mean = _means(liked, likes.offsets)
    count = np.diff(likes.offsets)
    return {
        "log number of likes": np.log1p(count),
        "log number seen but not liked": np.log1p(seen - count),
        "log total popularity of the likes": np.log1p(_means(popularity, likes.offsets) * count),
        "log popularity of the likes": mean,
        "spread of the likes' log popularity": np.sqrt(
            _means((liked - np.repeat(mean, count)) ** 2, likes.offsets)
        ),
        "log popularity of the list": _means(listed, run.offsets),
        "log popularity of the top 5": _means(
            np.log(model.popularity_[top.item] / usual), top.offsets
        ),
    }


def _means(values: Array, offsets: Offsets) -> Doubles:
    sums = np.bincount(row_of_each(offsets), values, len(offsets) - 1)
    return np.asarray(sums / np.maximum(np.diff(offsets), 1))
