"""One function for each promise. It raises `ContractError`, or whatever the model raised."""

import copy
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rankwise.core.errors import RankwiseError, SettingError, collected_warnings
from rankwise.core.ragged import row_of_each
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.formats.loading import load
from rankwise.sources import Recommender
from rankwise.testing.subject import (
    N,
    Subject,
    require,
    require_alike,
    require_identical,
    rounding_of,
)

Check: TypeAlias = Callable[[Subject], None]

CHECKS: dict[str, Check] = {}


def _check(check: Check) -> Check:
    CHECKS[check.__name__] = check
    return check


@_check
def lists_are_full_and_unseen(subject: Subject) -> None:
    """Each list is full, falls in score, and holds nothing twice and nothing that was seen."""
    run = subject.lists
    user = row_of_each(run.offsets)
    require(len(run.item), "Every list is empty. A score of NaN is never listed.")
    require(subject.unseen[user, run.item].all(), "A list holds an item that its user has seen.")
    pairs = np.unique(np.column_stack([user, run.item]), axis=0)
    require(len(pairs) == len(user), "A list holds an item twice.")
    require((np.diff(run.score)[np.diff(user) == 0] <= 0).all(), "Scores rise along a list.")
    in_use = True if subject.stage.dormant is None else ~subject.stage.dormant
    listable = (subject.unseen & in_use & ~np.isnan(subject.scores)).sum(axis=1)
    require((run.lengths >= np.minimum(listable, N)).all(), "A list is shorter than it could be.")


@_check
def scores_ignore_the_other_items(subject: Subject) -> None:
    """An item's score is the same whichever other items are scored with it."""
    users, items = subject.stage.histories.users, subject.stage.catalogue
    some = np.arange(len(items), dtype=np.int32)[::-3]
    user = np.repeat(np.arange(len(users), dtype=np.int32), len(some))
    scores = subject.model.score(Events(users, items, user, np.tile(some, len(users))))
    wanted, slack = subject.scores[:, some].ravel(), rounding_of(subject.scores)
    require(
        np.allclose(scores, wanted, rtol=0, atol=slack, equal_nan=True),
        "Scoring a third of the items gave them other scores than scoring all. Index by the "
        "codes in `items`, and do not scale over them.",
    )


@_check
def lists_carry_the_models_scores(subject: Subject) -> None:
    """The scores on a list are those that `score` gives, and vectors give the same."""
    run, stage = subject.lists, subject.stage
    user, slack = row_of_each(run.offsets), rounding_of(subject.scores)
    wanted = subject.scores[user, run.item]
    require(
        any(np.allclose(each, wanted, rtol=0, atol=slack) for each in (run.own_score, run.score)),
        "The scores on the lists are not those that score() gives for the same pairs.",
    )
    own: Any = getattr(stage.scorer, "scorer", None)
    if hasattr(own, "item_vectors") and hasattr(own, "score"):
        warm = np.flatnonzero(~stage.histories.cold)
        codes = np.arange(len(stage.catalogue), dtype=np.int32)
        direct = own.score(stage.histories.take(warm), codes)
        require(
            np.allclose(direct, subject.scores[warm], rtol=0, atol=slack),
            "The inner products of user_vectors and item_vectors are not what score gives.",
        )


@_check
def a_short_list_starts_a_long_one(subject: Subject) -> None:
    """Asking for more items only adds to the end, unless a re-ranker picks them."""
    if subject.model.pipeline_.reranker is None:
        whole = subject.model.rank(n=len(subject.stage.catalogue))
        require_alike(subject.lists, whole.top(N), "A short list is not the start of a long one.")


@_check
def lists_ignore_the_other_users(subject: Subject) -> None:
    """A user gets the same list alone as among everyone."""
    for user in subject.some_users:
        require_alike(
            subject.model.rank(users=[user], n=N),
            subject.list_of(user),
            f"User {user} gets another list alone than among everyone. A row of `histories` is "
            "not a row of training: score from the history, and do not scale over users.",
        )


@_check
def equal_histories_get_equal_lists(subject: Subject) -> None:
    """A new user with a known user's events gets their list."""
    if subject.stage.scorer.needs_users:
        return
    for user in subject.some_users:
        require_alike(
            subject.model.rank(subject.events_of(user, "a twin"), n=N),
            subject.list_of(user),
            f"A new user with user {user}'s events gets another list. Score from the history, "
            "not from the id.",
        )


@_check
def an_unknown_user_gets_a_list(subject: Subject) -> None:
    """A user with no history gets a full list, and the caller is told."""
    name, model = "a stranger", subject.model
    with collected_warnings() as said:
        named = model.rank(users=[name], n=N)
        posted = model.rank({"user": [name], "item": ["no such item"]}, n=N)
    is_full = len(named[name]) == min(N, len(subject.stage.catalogue))
    require(is_full, "An unknown user's list is short.")
    require(named[name] == posted[name], "An event on an unknown item changed a list.")
    require(any(name in line for line in said), "Nothing says that the user is unknown.")


@_check
def rules_are_obeyed(subject: Subject) -> None:
    """With filters, lists hold nothing banned and are still as full as they can be."""
    model, codes = subject.model, np.arange(len(subject.stage.catalogue))
    only, exclude = codes % 4 > 0, codes % 3 == 0
    ids = subject.stage.catalogue.values
    run = model.rank(n=N, only=ids.filter(only), exclude=ids.filter(exclude))
    allowed = subject.unseen & only & ~exclude
    require(allowed[row_of_each(run.offsets), run.item].all(), "A list holds a banned item.")
    room = (allowed & ~np.isnan(subject.scores)).sum(axis=1)
    require((run.lengths >= np.minimum(room, N)).all(), "A filter left a list too short.")


@_check
def ranking_changes_nothing(subject: Subject) -> None:
    """After other requests, some at once from several threads, the lists are what they were."""
    before, model, users = subject.lists, subject.model, subject.some_users
    model.rank(subject.events_of(users[-1], str(users[0])))
    with ThreadPoolExecutor(3) as pool:
        for after in pool.map(lambda _: model.rank(n=N), range(3)):
            require_identical(before, after, "Ranking again gave other lists. Change no state.")


@_check
def training_repeats_exactly(subject: Subject) -> None:
    """The same data and seed give the same lists, on any number of threads."""
    for threads in (1, 2):
        require_identical(
            subject.lists,
            subject.fit(threads=threads).rank(n=N),
            f"Training again, with threads={threads}, gave other lists. Seed every random choice.",
        )


@_check
def fits_share_nothing(subject: Subject) -> None:
    """Training on other data changes no lists of a model that is being held."""
    before, pairs = subject.lists, subject.data
    copy.copy(subject.model).fit(pairs.keep(pairs.user % 3 > 0), items=subject.items)
    require_identical(
        before,
        subject.model.rank(n=N),
        "A second fit changed the first one's lists. Keep what is learned on the instance.",
    )


@_check
def training_leaves_the_data_alone(subject: Subject) -> None:
    """The histories that a scorer is given are the model's own, and must not be written to."""
    held = subject.stage.histories
    fresh = subject.unfitted.training_set(subject.data, subject.items).histories
    require(
        np.array_equal(held.item, fresh.item) and np.array_equal(held.weight, fresh.weight),
        "The histories were changed in place. Copy an array before writing to it.",
    )


@_check
def tiny_logs_train_or_are_refused(subject: Subject) -> None:
    """A log of a few rows gives finite scores, or a `RankwiseError` that says why not."""
    item = subject.stage.catalogue.to_list()
    for pairs in [[(1, 0)], [(1, 0), (2, 1)], [(1, 0), (1, 1), (2, 0), (2, 1)], [(1, 0), (2, 0)]]:
        log = {"user": [user for user, _ in pairs], "item": [item[at] for _, at in pairs]}
        try:
            model = subject.fit(Interactions.from_frame(log | {"time": _days(len(pairs))}))
        except RankwiseError:
            continue
        require(np.isfinite(model.rank().score).all(), f"{log} gave a score that is not finite.")


@_check
def a_saved_model_gives_the_same_lists(subject: Subject) -> None:
    """A model file gives back the very lists. A model that holds your code may refuse to save."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.rw")
        try:
            subject.model.save(path)
        except SettingError:
            return
        loaded = load(path)
        assert isinstance(loaded, Recommender)
        require_identical(subject.lists, loaded.rank(n=N), "A saved model gives other lists.")


def _days(count: int) -> object:
    return np.datetime64("2024-01-01") + np.arange(count)
