"""A recommender whose own lists are diverse."""

import copy
from contextlib import nullcontext
from dataclasses import field, replace
from functools import update_wrapper
from typing import Any, Self

from rankwise.core.errors import InputError
from rankwise.core.progress import muted
from rankwise.core.sharing import sharing_work
from rankwise.core.stored import require
from rankwise.core.types import Frame
from rankwise.data.catalogue.distances import space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_items, as_judgments
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.diversity.adjusting import AdjustableDiversity
from rankwise.diversity.method import Setup
from rankwise.diversity.ranker import DiversifiedRanker
from rankwise.diversity.search import (
    LISTS_FOR_A_GAIN,
    SearchResult,
    StrengthSearch,
    require_some_tagged,
)
from rankwise.diversity.wrapper import DiversityWrapper, required_items
from rankwise.model.base import learned
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.users import UserCandidates
from rankwise.rankers import Ranker
from rankwise.sources.base import Recommender
from rankwise.sources.validation import Validation
from rankwise.tasks.previous import Previous
from rankwise.tasks.training import TrainingSet

_LISTS_FOR_A_COPY = 100


class Diversified(DiversityWrapper, Recommender, kind="diversified"):
    """Wraps a recommender with a re-ranker, `tilt` or a regulariser.

    Given a search ranker, it makes a `DiversifiedRanker` with the same settings. Give exactly one
    of `gain`, `budget` and `strength`. `strength_`, `scale_` and `gain_` are what a fit arrived at.

    Attributes:
        model: The model, of which a fit trains a copy.
        method: The name of a diversity method.
        gain: The rise to reach in the mean of `gain_of`.
        budget: The share of held-out nDCG@n to spend.
        strength: The method's own λ.
        gain_of: A measure such as "eild@20" or "ild@5". By default, ILD@n.
        scale: What msd or mmr-max divides all scores by. msd's default is the lists' median unit.
        n: The length of the lists.
        candidates: How many items a re-ranker or tilt chooses among. By default, five times n.

    >>> from rankwise import Popular
    >>> log = {"user": [1, 2, 2, 2, 3, 3], "item": ["z", "a", "b", "c", "a", "b"]}
    >>> tags = {"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]}
    >>> Diversified(Popular(), "msd", strength=2, n=2).fit(log, items=tags).rank()[1]
    ['a', 'c']
    """

    model: Recommender = field(kw_only=False)

    model_: Recommender = learned()

    def __new__(cls, model: Any = None, *method: Any, **settings: Any) -> Any:
        if isinstance(model, Ranker):
            return DiversifiedRanker(model, *method, **settings)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.record.require_suits(self.model)

    @classmethod
    def around(
        cls,
        model: Recommender | Ranker,
        method: str = "msd",
        items: Items | Frame | None = None,
        *,
        valid: Judgments | Interactions | Frame | None = None,
        **settings: Any,
    ) -> Self:
        """Wrap a model that is already fitted. Only a regulariser has to train it again.

        Args:
            model: A recommender, or a search ranker as for `DiversifiedRanker.around`.
            method: The name of a diversity method.
            items: Tags or vectors, in place of those given to the model's `fit`.
            valid: The held-out data on which a budget is spent.
            settings: Those of the class, such as `gain`.

        >>> from rankwise import Popular
        >>> log = {"user": [1, 2, 2, 2, 3, 3], "item": ["z", "a", "b", "c", "a", "b"]}
        >>> tags = {"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]}
        >>> Diversified.around(Popular().fit(log), "mmr", tags, strength=0.9, n=2).rank()[1]
        ['a', 'c']
        """
        if isinstance(model, Ranker):
            wrapped: Any = DiversifiedRanker.around(model, method, items, valid=valid, **settings)
            return wrapped  # type: ignore[no-any-return]
        model.require_fitted()
        settings = {"seed": model.seed, "threads": model.threads} | settings
        inner = copy.copy(model)  # the caller may fit theirs again
        training = inner.pipeline_.stage.training_set(settings["seed"], settings["threads"])
        training = training if items is None else training.with_items(as_items(items))
        truth = None if valid is None else as_judgments(valid)
        return cls(model.clone(), method, **settings)._wrap(inner, training, truth)

    def fit(
        self,
        data: Events | Frame,
        *,
        items: Items | Frame | None = None,
        valid: Judgments | Interactions | Frame | None = None,
        previous: Recommender | None = None,
    ) -> Self:
        """Train a copy of the model, and find the strength.

        Args:
            data: Interactions, or a frame with user and item columns.
            items: The items' tags, vectors or distances.
            valid: Where a budget is spent. By default, an inner hold-out of the model's horizon.
            previous: As for `Recommender.fit`. The search starts from its strength.
        """
        training = self.prepared(data, items, previous)
        return self.fit_on(training, None if valid is None else as_judgments(valid))

    def as_previous(self) -> Previous:
        plain = self.model_.as_previous()
        if not self.record.is_adjustable:  # its factors are not the plain model's
            return plain.with_scorer(None)
        return replace(plain, strengths={self.method: self.strength_})

    def training_set(
        self, data: Interactions, items: Items | None, previous: Previous | None = None
    ) -> TrainingSet:
        return self.model.training_set(data, items, previous)

    def fit_on(self, training: TrainingSet, valid: Judgments | None = None) -> Self:
        require_some_tagged(space_of(required_items(training.items)))
        # A regulariser trains again from the seed, and the previous model may have seen `valid`.
        if valid is not None or not self.record.is_adjustable:
            training = training.starting_from(None)
        inner = self.model.clone().use_threads(self.threads or self.model.threads)
        with nullcontext() if self.budget is None else sharing_work():  # a budget needs a copy
            trend = inner.fit_on(training).pipeline_.stage.fallback.scores
            training = replace(training, seed=self.seed, threads=inner.threads, trend=trend)
            return self._wrap(inner, training, valid)

    def with_chosen_settings(self) -> Self:
        aim: dict[str, Any] = {"strength": self.strength_, "gain": None, "scale": self.scale_}
        if not self.record.is_adjustable and self.strength is None:
            aim |= {"strength": None, "gain": max(self.gain_ or 0, 0)}
        return self.clone(model=self.model_.with_chosen_settings(), budget=None, **aim)

    def extended(self, added: AddedItems) -> Self:
        other = super().extended(added)
        other.model_ = self.model_.extended(added)
        return other

    def _adjust(self) -> None:
        diversity = AdjustableDiversity(self.method, self.strength_)
        self.pipeline_ = diversity.adjusted(self.pipeline_, self.strength_).at_scale(self.scale_)

    def _wrap(self, model: Recommender, training: TrainingSet, valid: Judgments | None) -> Self:
        search = self._search(model, training, training.histories, valid)
        if self.budget is not None and valid is None:
            inner = self._spend_on_inner_fold(model, training)
            # What carries over to all the data is the strength or, for a regulariser, the gain.
            adjustable = self.record.is_adjustable
            found = search.at(inner.strength) if adjustable else search.for_gain(inner.gain)
            found = found._replace(cost=inner.cost)
        else:
            found = search.solve()
        self.pipeline_ = search.adopt(found)
        if not self.record.is_adjustable:  # the model itself was trained again
            model, plain = copy.copy(model), model.pipeline_
            stage = replace(plain.stage, scorer=self.pipeline_.stage.scorer)
            model.pipeline_ = replace(plain, stage=stage)
        self.model_, self.gain_ = model, found.gain
        self.strength_, self.scale_ = float(found.strength), search.variants.scale
        return self

    def _spend_on_inner_fold(self, model: Recommender, training: TrainingSet) -> SearchResult:
        validation = Validation.of(training)
        if not validation:
            raise InputError("There are too few users to measure a budget on. Use --gain.")
        (held,) = validation.folds
        with muted():
            plain = model.with_chosen_settings().fit_on(held.known)
            return self._search(plain, held.known, held.asked, held.truth).solve()

    def _search(
        self, model: Recommender, training: TrainingSet, users: Histories, truth: Judgments | None
    ) -> StrengthSearch:
        items = required_items(training.items)
        require_some_tagged(space_of(items))
        plain = replace(model.pipeline_, stage=replace(model.pipeline_.stage, items=items))
        candidates = UserCandidates(plain.stage, users, training.threads)
        setup = Setup(plain, candidates, self.goal, training, self.threads)
        # A fold's copy is given all that a search would find, and nobody sees its gain.
        is_given = training.is_inner and self.strength is not None and self.scale
        most = _LISTS_FOR_A_COPY if is_given else LISTS_FOR_A_GAIN
        return StrengthSearch(self.record, setup, truth, most)

    def verify(self) -> None:
        super().verify()
        own, inner = self.pipeline_.stage, self.model_.pipeline_.stage
        require(own.histories is inner.histories, "the inner model does not fit")
        require(own.items is not None, "the items are missing")


# Help and editors read a class's signature from `__new__`, which only chooses the class.
update_wrapper(Diversified.__new__, Diversified.__init__, assigned=())
