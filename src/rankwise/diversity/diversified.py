"""A recommender whose own lists are diverse."""

import copy
from dataclasses import field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.progress import muted, note
from rankwise.core.stored import require, require_finite
from rankwise.core.types import Codes, Frame, Singles
from rankwise.data.coerce import as_interactions, as_items, as_judgments
from rankwise.data.distance_products import DistanceProducts
from rankwise.data.distances import Space, space_of
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.diversity.aspects import Past
from rankwise.diversity.lists import require_some_tagged
from rankwise.diversity.methods import METHODS, check_aim
from rankwise.diversity.regularisers import Regulariser, gentle_strength, regularised
from rankwise.diversity.reranking import rerank
from rankwise.diversity.search import MOST_LISTS, Dial, Found
from rankwise.diversity.tilt import Tilt, tilt_features
from rankwise.model.base import learned
from rankwise.model.settings import Within
from rankwise.recommenders.base import Audience, Recommender
from rankwise.recommenders.factors import FactorModel
from rankwise.recommenders.histories import Histories
from rankwise.recommenders.holdout import HoldOut, sample_rows
from rankwise.recommenders.rules import Rules
from rankwise.recommenders.selection import Barred
from rankwise.recommenders.vectors import vector_frame

Length = Annotated[int, Within(2, MAX_LIST_LENGTH)]


class Diversified(Recommender, kind="diversified"):
    """Wraps a recommender with a re-ranker, `tilt` or a regulariser.

    Give one of `gain`, the rise in mean ILD@n to reach; `budget`, the share of held-out nDCG@n to
    spend; and `strength`, the method's own λ. Re-rankers and tilt choose among `candidates`
    items, by default five times n. `strength_` and `gain_` are what fitting arrived at.
    """

    model: Recommender = field(kw_only=False)
    method: str = field(default="msd", kw_only=False)
    strength: float | None = None
    gain: float | None = None
    budget: float | None = None
    n: Length = 20
    candidates: Length | None = None

    model_: Recommender = learned()
    features_: Singles | None = learned()
    strength_: float = learned()
    gain_: float | None = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("diversity method", self.method, METHODS)
        check_aim(METHODS[self.method], self.strength, self.gain, self.budget)
        if self.family != "reranker" and not isinstance(self.model, FactorModel):
            raise SettingError(
                f"{self.method} needs a factor model, which {self.model.kind} is not. "
                "Use --model ials or rankals, or a re-ranker such as msd."
            )
        if self.depth < self.n:
            raise SettingError(f"candidates must be at least n, {self.n}, not {self.candidates}.")

    @property
    def family(self) -> str:
        return METHODS[self.method].family

    @property
    def depth(self) -> int:
        return self.candidates or 5 * self.n

    @property
    def list_length(self) -> int:
        return self.n

    @classmethod
    def around(
        cls,
        model: Recommender,
        method: str = "msd",
        items: Items | Frame | None = None,
        *,
        valid: Judgments | Interactions | Frame | None = None,
        **settings: Any,
    ) -> Self:
        """Wrap a model that is already fitted. Only a regulariser has to train it again."""
        model.require_fitted()
        settings = {"seed": model.seed, "threads": model.threads} | settings
        wrapper = cls(model.clone(), method, **settings)
        wrapper._wrap(model, _required(model.items_ if items is None else as_items(items)))
        wrapper._aim(None if valid is None else as_judgments(valid))
        return wrapper.remember_reading(model.min_rating_, model.weighted_by_)

    def fit(
        self,
        data: Interactions | Frame,
        *,
        items: Items | Frame | None = None,
        valid: Judgments | Interactions | Frame | None = None,
    ) -> Self:
        """Train a copy of the model. A budget is spent on `valid`, or else an inner hold-out."""
        data, known = as_interactions(data), None if items is None else as_items(items)
        self.learn(Histories.of(data), known, None if valid is None else as_judgments(valid))
        return self.remember_reading(data.min_rating, data.weighted_by)

    def learn(
        self, histories: Histories, items: Items | None = None, valid: Judgments | None = None
    ) -> Self:
        items = _required(items).aligned(histories.items)
        require_some_tagged(space_of(items))
        inner = self.model.clone().use_threads(self.threads or self.model.threads)
        self._wrap(inner.learn(histories, items), items)
        self._aim(valid)
        return self

    def settled(self) -> Self:
        # A regulariser's strength does not carry over to other data, but its gain does.
        aim: dict[str, Any] = {"strength": self.strength_, "gain": None, "budget": None}
        if self.family == "regulariser" and self.strength is None:
            aim |= {"strength": None, "gain": max(self.gain_ or 0, 0)}
        return self.clone(model=self.model_.settled(), **aim)

    def with_strength(self, strength: float) -> Self:
        """Return this fitted re-ranker or tilt at another strength, with no training."""
        if self.family == "regulariser":
            raise SettingError(f"Another strength for {self.method} needs another fit.")
        other = copy.copy(self).set_params(strength=strength, gain=None, budget=None)
        other.strength_, other.gain_ = float(strength), None
        return other

    def _wrap(self, model: Recommender, items: Items) -> None:
        self.remember(model.history_, items)
        require_some_tagged(self.space)
        self.model_ = model
        self.features_ = tilt_features(self.space, self.seed) if self.family == "tilt" else None

    def _aim(self, valid: Judgments | None) -> None:
        rows = np.arange(len(self.history_))
        if valid is not None and self.budget is not None:
            rows = rows[valid.queries.find(self.history_.users) >= 0]
        dial = self._dial(self.audience().take(sample_rows(rows, MOST_LISTS, self.seed)))
        if self.strength is not None:
            gain = dial.mean_ild(dial.lists_at(self.strength)) - dial.mean_ild(dial.plain)
            found = Found(self.strength, gain if np.isfinite(gain) else 0.0)
        elif self.budget is None:
            found = dial.for_gain(self.gain or 0)
        elif valid is not None:
            found = dial.for_budget(self.budget, valid)
        else:
            inner = self._spend_on_inner_holdout(self.budget)
            found = dial.for_gain(inner.gain)._replace(cost=inner.cost)
        note(found.describe(self.method, self.n))
        self.strength_, self.gain_ = float(found.strength), found.gain
        if self.family == "regulariser":
            self.model_ = self._refitted(found.strength)
            vars(self).pop("_refits")

    def _spend_on_inner_holdout(self, budget: float) -> Found:
        held = HoldOut.of(self.history_, self.seed)
        if not held.is_telling:
            raise InputError("There are too few users to measure a budget on. Use --gain.")
        twin = self.clone()
        with muted():
            twin._wrap(self.model_.settled().learn(held.rest, self.items_), _required(self.items_))
            return twin._dial(held.audience).for_budget(budget, held.truth)

    def _dial(self, audience: Audience) -> Dial:
        method, model = METHODS[self.method], self.model_
        if isinstance(model, FactorModel) and self.family == "regulariser":
            start = gentle_strength(model, self.method, self._refits[0])
            plain = model.lists(audience, self.n)
        else:
            start, plain = method.usual, model.lists(audience, self.depth)

        def lists_at(strength: float) -> Run:
            if self.family == "regulariser":
                return self._refitted(strength).lists(audience, self.n)
            if self.family == "reranker":
                return self._reranked(audience, plain, strength, self.n)
            barred = self.no_rules.barred(audience.histories)
            users = self._tilted(audience, plain, barred, strength)
            return self.tilt.index.top(audience.users, users, self.n, barred, self.threads)

        return Dial(method, plain.top(self.n), lists_at, self.space, self.n, start, self.threads)

    @cached_property
    def _refits(self) -> tuple[DistanceProducts, dict[float, Recommender]]:
        return DistanceProducts(self.space), {}

    def _refitted(self, strength: float) -> Recommender:
        products, latest = self._refits
        if strength not in latest and isinstance(self.model_, FactorModel):
            latest.clear()
            latest[strength] = regularised(
                self.model_, Regulariser(self.method, products, strength)
            )
        return latest[strength]

    @cached_property
    def space(self) -> Space:
        return space_of(_required(self.items_))

    @cached_property
    def tilt(self) -> Tilt:
        assert isinstance(self.model_, FactorModel) and self.features_ is not None
        return Tilt(self.model_.index, self.features_, self.space)

    def _reranked(self, audience: Audience, candidates: Run, strength: float, n: int) -> Run:
        past = Past(self.space, *audience.histories.likes[:2])
        return rerank(candidates, self.space, self.method, strength, n, past, self.threads)

    def _tilted(
        self, audience: Audience, candidates: Run | None, barred: Barred, strength: float
    ) -> Singles:
        assert isinstance(self.model_, FactorModel)
        users = self.model_.user_vectors(audience)
        if candidates is None:
            candidates = self.tilt.plain.top(
                audience.users, users, self.depth, barred, self.threads
            )
        return self.tilt.user_vectors(users, candidates, barred, strength, self.n, self.threads)

    def lists(self, audience: Audience, n: int, rules: Rules | None = None) -> Run:
        if self.family == "tilt":
            return super().lists(audience, n, rules)
        if self.family == "regulariser":
            return self.model_.lists(audience, n, rules)
        candidates = self.model_.lists(audience, self.depth + max(n - self.n, 0), rules)
        return self._reranked(audience, candidates, self.strength_, n)

    def _top(self, audience: Audience, n: int, barred: Barred) -> Run:
        users = self._tilted(audience, None, barred, self.strength_)
        return self.tilt.index.top(audience.users, users, n, barred, self.threads)

    def _similar(self, items: Codes, n: int, barred: Barred) -> Run:
        return self.model_._similar(items, n, barred)

    def vectors(self, data: Interactions | Frame | None = None) -> tuple[Frame, Frame]:
        if self.family == "reranker":
            return super().vectors(data)
        data = None if data is None else self.as_in_training(as_interactions(data))
        if self.family == "regulariser":
            return self.model_.vectors(data)
        audience = self.audience(data)
        users = [
            self._tilted(some, None, self.no_rules.barred(some.histories), self.strength_)
            for some in map(audience.take, audience.blocks())
        ]
        items = vector_frame(self.catalogue, self.tilt.index.vectors)
        return vector_frame(audience.users, np.vstack(users)), items

    def summary(self) -> dict[str, Any]:
        found = {"method": self.method, "strength": self.strength_, "gain": self.gain_, "n": self.n}
        own = {key: value for key, value in super().summary().items() if key == "data"}
        return self.model_.summary() | own | {"diversity": found}

    def verify(self) -> None:
        super().verify()
        inside = isinstance(self.model_, type(self.model)) and self.model_.is_fitted
        require(inside and self.model_.history_ is self.history_, "the inner model does not fit")
        require(self.items_ is not None, "the items are missing")
        check_aim(METHODS[self.method], self.strength_, None, None)
        if self.family == "tilt":
            features: Any = self.features_
            require_finite("the tilt", features, np.float32, len(self.catalogue), None)


def _required(items: Items | None) -> Items:
    if items is None:
        raise InputError("Diverse lists need the items' tags or vectors: add --items.")
    return items
