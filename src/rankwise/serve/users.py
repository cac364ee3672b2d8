"""Answering for a recommender."""

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.data.distances import space_of
from rankwise.data.ids import Ids, as_series
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.diversity import METHODS, Diversified
from rankwise.forecast import Forecaster
from rankwise.measures.distance import ild
from rankwise.recommenders.base import Recommender, warn_of_cold
from rankwise.serve.answers import forecasts_by_query, listed
from rankwise.serve.schemas import Event, Id, OneList, RecommendRequest, Slider


class Users:
    def __init__(
        self, model: Recommender, forecaster: Forecaster | None, items: Items | None
    ) -> None:
        self.model, self.forecaster = model, forecaster
        self.items = model.items_ if items is None else items.aligned(model.catalogue)
        has_distances = self.items is not None and self.items.tagged.any()
        self.space = space_of(self.items) if self.items is not None and has_distances else None
        self.adjustable: Diversified | None = None
        if isinstance(model, Diversified) and model.family != "regulariser":
            self.adjustable = model
        elif has_distances:
            n = max(model.list_length, 2)
            self.adjustable = Diversified.around(model, "msd", self.items, strength=0, n=n)

    @property
    def slider(self) -> Slider | None:
        if (model := self.adjustable) is None:
            return None
        method = METHODS[model.method]
        most = method.most if method.blend else max(method.most, 2 * model.strength_)
        return Slider(method=model.method, strength=model.strength_, most=most)

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        text = self.model.history_.users.text
        return text.filter(text.str.starts_with(prefix)).head(limit).to_list()

    def recommend(self, asked: RecommendRequest) -> OneList:
        if asked.user is None and not asked.history:
            raise InputError("Give a user, a history, or both.")
        user = self._stranger() if asked.user is None else asked.user
        model = self._at_strength(asked.strength)
        filters = asked.model_dump(
            include={"only", "exclude", "exclude_tags", "keep_seen", "max_per_group"},
            exclude_defaults=True,
        )
        events = self._events(user, asked.history)
        audience, n, rules = model.request(
            events, asked.n, users=[user], items=self.items, **filters
        )
        warn_of_cold(audience)
        run = model.lists(audience, n, rules)
        answer = OneList(items=listed(run, self.items)[0])
        answer.query = None if asked.user is None else audience.users.values[0]
        if self.space is not None and np.isfinite(spread := ild(run, self.space)[0]):
            answer.ild = float(spread)
        if self.forecaster is not None and asked.forecast and answer.items:
            if filters or model is not self.model:
                warn("The forecaster was calibrated with no filter and the model's own diversity.")
            table = self.forecaster.predict_lists(model, audience, rules, asked.level, asked.below)
            [answer.forecasts] = forecasts_by_query(table).values()
        return answer

    def warm_up(self) -> None:
        user, item = self.model.history_.users.text[0], self.model.catalogue.text[0]
        self.recommend(RecommendRequest(user=user))
        self.recommend(RecommendRequest(history=[item], exclude=[item]))
        if (slider := self.slider) is not None:
            self.recommend(RecommendRequest(user=user, strength=slider.most))

    def _at_strength(self, strength: float | None) -> Recommender:
        if strength is None:
            return self.model
        if self.adjustable is None:
            raise SettingError("A strength needs the items' tags or vectors: serve with --items.")
        if strength == self.adjustable.strength_:
            return self.model
        return self.adjustable.with_strength(strength)

    def _stranger(self) -> str:
        name = "new user"
        while self.model.history_.users.find([name])[0] >= 0:
            name += "'"
        return name

    def _events(self, user: Id, history: list[Id | Event]) -> Interactions | None:
        """Read a history as `rank` reads a file of events."""
        if not history:
            return None
        events = [each if isinstance(each, Event) else Event(item=each) for each in history]
        weighted_by = self.model.weighted_by_
        if weighted_by is None and any(event.weight is not None for event in events):
            warn("Ignoring the weights: the model was trained without any.")
        ratings: dict[str, float | None] = {}
        weights: dict[str, float] = {}
        for event in events:
            item, weight = str(event.item), 1 if event.weight is None else event.weight
            ratings[item] = event.rating
            weights[item] = weight + (weights.get(item, 0) if weighted_by == "count" else 0)
        return Interactions(
            Ids(as_series([user])),
            Ids(as_series(list(ratings))),
            np.zeros(len(ratings), np.int32),
            np.arange(len(ratings), dtype=np.int32),
            rating=np.array(list(ratings.values()), np.float64),
            weight=None if weighted_by is None else np.array(list(weights.values()), np.float32),
        )
