"""The model under test with its data, and how two sets of lists are compared."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.types import Doubles, Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items
from rankwise.data.ids import Ids
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.pipeline.users import UserStage
from rankwise.sources import CustomRecommender, Recommender, Scorer
from rankwise.synthetic.shop import generate_shop

N = 10
_ROUNDING = 1e-4  # of the largest score: what float32 sums in another order may differ by


class ContractError(AssertionError):
    """A model broke one of the promises that every recommender makes."""


class Subject:
    """A model and the data to check it on. Checks share its one fit.

    The arguments are those of `check_recommender`.

    >>> from rankwise import Popular
    >>> from rankwise.testing import CHECKS
    >>> CHECKS["lists_are_full_and_unseen"](Subject(Popular()))
    """

    def __init__(
        self,
        model: Recommender | Scorer,
        data: Interactions | Frame | None = None,
        items: Items | Frame | None = None,
    ) -> None:
        if data is None:
            data, products = generate_shop(users=150, items=90, events=3000)
            items = Items.from_frame(products, group="brand") if items is None else items
        self.unfitted = model if isinstance(model, Recommender) else CustomRecommender(model)
        plain = self.unfitted.plain.get_params()
        if plain.get("repeats", False) is None:  # or no item would count as seen
            self.unfitted = self.unfitted.clone()
            self.unfitted.plain.set_params(repeats=False)
        self.data = as_interactions(data)
        self.items = None if items is None else as_items(items)

    def fit(self, data: Interactions | None = None, **changes: Any) -> Recommender:
        """Return a new fit, on the subject's data unless other data is given."""
        model = self.unfitted.clone(**changes)
        return model.fit(self.data if data is None else data, items=self.items)

    @cached_property
    def model(self) -> Recommender:
        return self.fit()

    @property
    def stage(self) -> UserStage:
        return self.model.pipeline_.stage

    @cached_property
    def lists(self) -> Run:
        """Every training user's list."""
        return self.model.rank(n=N)

    @cached_property
    def scores(self) -> Doubles:
        """[users, catalogue], from one call for all of them."""
        users, items = self.stage.histories.users, self.stage.catalogue
        user, item = np.divmod(np.arange(len(users) * len(items), dtype=np.int32), len(items))
        return self.model.score(Events(users, items, user, item)).reshape(len(users), len(items))

    @cached_property
    def unseen(self) -> Any:
        """[users, catalogue]: whether the log leaves the item free to be listed for the user."""
        pairs, stage = self.data, self.stage
        hides = pairs.like_weight == 0 if stage.task.repeats else pairs.hides
        user = stage.histories.users.find(pairs.users)[pairs.user]
        item = stage.catalogue.find(pairs.items)[pairs.item]
        hidden = (item >= 0) if hides is None else (item >= 0) & hides
        free = np.ones((len(stage.histories), len(stage.catalogue)), np.bool_)
        free[user[hidden], item[hidden]] = False
        return free

    @cached_property
    def some_users(self) -> list[Any]:
        """A few users who like something, from all through the log, the last one first."""
        histories = self.stage.histories
        warm = np.flatnonzero(~histories.cold)[::-1]
        return histories.users.decode(warm[:: -(-len(warm) // 5)]).to_list()

    def events_of(self, user: Any, name: str) -> Events:
        """Return one user's events under another name."""
        events = self.data.events
        own = events.keep(events.user == events.users.find([user])[0])
        return replace(own, users=Ids.of([name]))

    def list_of(self, user: Any) -> Run:
        return self.lists.take(self.lists.queries.find([user]))


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ContractError(problem)


def rounding_of(scores: Doubles) -> float:
    return _ROUNDING * float(np.abs(scores[np.isfinite(scores)]).max(initial=0))


def require_identical(ours: Run, theirs: Run, problem: str) -> None:
    require(ours.to_frame().equals(theirs.to_frame()), problem)


def require_alike(ours: Run, theirs: Run, problem: str) -> None:
    """Require the same lists, but for the order of items whose scores tie within rounding."""
    require(np.array_equal(ours.offsets, theirs.offsets), problem)
    slack = rounding_of(ours.own_score)
    require(np.allclose(ours.own_score, theirs.own_score, rtol=0, atol=slack), problem)
    for entry in np.flatnonzero(ours.item != theirs.item):
        row = int(np.searchsorted(ours.offsets, entry, side="right")) - 1
        start, stop = ours.offsets[row : row + 2]
        there = np.flatnonzero(theirs.item[start:stop] == ours.item[entry])
        rival = start + there[0] if there.size else stop - 1
        require(abs(theirs.own_score[rival] - ours.own_score[entry]) <= slack, problem)
