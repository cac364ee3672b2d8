"""Answering for a recommender."""

import copy
import math
from collections.abc import Sequence
from itertools import islice
from typing import Self

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.core.types import Codes
from rankwise.data.catalogue.distances import space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, as_series
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.data.tables.columns import some
from rankwise.diversity import Diversified
from rankwise.forecast import Forecaster
from rankwise.measures.distance import ild
from rankwise.pipeline.pipeline import Pipeline
from rankwise.rules import Rules
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.events import posted_rows, recent_events
from rankwise.serve.forecasts import attach_forecasts
from rankwise.serve.labels import Labels
from rankwise.serve.posted_items import new_items
from rankwise.serve.schemas import (
    Boost,
    Controls,
    Event,
    Id,
    ListOptions,
    NewItem,
    Pin,
    SimilarRequest,
    Slider,
)
from rankwise.sources.base import Recommender

# Histories need ids, and making ids takes the table library. One user is always this one.
_ONE_USER = Ids(as_series([0]))


class Users:
    """A recommender, with all that would otherwise be rebuilt for each request.

    Args:
        model: The fitted recommender.
        forecaster: What forecasts its lists, if anything does.
        items: Items to know, as for the model's `with_items`.
    """

    def __init__(
        self, model: Recommender, forecaster: Forecaster | None, items: Items | None
    ) -> None:
        # Either way a copy, since the caller may fit theirs again.
        model = copy.copy(model) if items is None else model.with_items(items)
        self.forecaster = forecaster
        self.user_ids = model.pipeline_.histories.users.to_list()
        self._hold(model.pipeline_)
        self.adjustable: Diversified | None = None
        if isinstance(model, Diversified) and model.record.is_adjustable:
            self.adjustable = model
        elif self.space is not None:
            n = max(self.pipeline.n, 2)
            self.adjustable = Diversified.around(model, "msd", self.items, strength=0, n=n)

    def _hold(self, pipeline: Pipeline) -> None:
        self.pipeline, self.items = pipeline, pipeline.items
        self.labels = Labels(pipeline.catalogue, self.items)
        has_distances = self.items is not None and self.items.tagged.any()
        self.space = space_of(self.items) if self.items is not None and has_distances else None

    def with_new_items(self, entries: Sequence[NewItem]) -> Self:
        """Return a copy for one request, whose catalogue has these items too."""
        if not entries:
            return self
        if not self.pipeline.new_items:
            raise SettingError("Only a model trained with --new-items can list new items.")
        added, other = self.pipeline.added(new_items(entries, self.items)), copy.copy(self)
        other._hold(self.pipeline.extended(added))
        other.adjustable = None if self.adjustable is None else self.adjustable.extended(added)
        return other

    @property
    def slider(self) -> Slider | None:
        """The diversity method that a request's `strength` applies to, and its useful range."""
        model = self.adjustable
        if model is None:
            return None
        most = model.record.slider_end(model.strength_)
        return Slider(method=model.method, strength=model.strength_, most=most)

    @property
    def event_types(self) -> list[str]:
        """The types of event that the model weighs."""
        return list(self.pipeline.reading.events or [])

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        """Return the first user ids, as text, that start with the prefix."""
        texts = (str(user) for user in self.user_ids)
        return list(islice((text for text in texts if text.startswith(prefix)), limit))

    def history(self, user: Id, limit: int) -> Fields:
        """Return the fields of a `History`."""
        histories = self.pipeline.histories
        [row] = histories.users.find([user])
        items = [] if row < 0 else recent_events(histories, row, self.labels, limit)
        return {"items": items, "in_order_of_time": histories.timeline is not None}

    def recommend(
        self, users: Sequence[Id | None], history: Sequence[Id | Event], asked: ListOptions
    ) -> Answer:
        """Return a list for each user, and the forecast of that very list.

        Args:
            users: None is an anonymous visitor.
            history: New events of the first user.
            asked: The rest of the request.
        """
        n = asked.n or self.pipeline.n
        pipeline, rules = self._at_strength(asked.strength), self._rules(asked, n)
        rows = np.array([-1]) if users[0] is None else pipeline.histories.users.find(list(users))
        names = _ONE_USER if len(users) == 1 else Ids(as_series(np.arange(len(users))))
        histories = pipeline.histories.take(rows, names)
        if history:
            histories = histories.extended(
                posted_rows(pipeline, history), adds=pipeline.reading.adds
            )
        self._warn_of_cold(histories, users)
        run = pipeline.lists(histories, n, rules, 1)
        because = pipeline.explain(histories, run, self.labels.names) if asked.explain else None
        answer = Answer(self._described(run, n, because))
        self._name_users(answer, users, rows)
        if self.forecaster is not None and asked.forecast:
            self._forecast(self.forecaster, answer, run, histories, asked, rules)
        return answer

    def similar(self, asked: SimilarRequest) -> Answer:
        """Return the items most like one."""
        pipeline, rules = self._at_strength(asked.strength), self._rules(asked, asked.n)
        run = pipeline.similar(Ids(as_series([asked.item])), asked.n, rules, 1)
        [served] = self._described(run, asked.n)
        served["query"] = run.queries.to_list()[0]
        return Answer([served])

    def warm_up(self) -> None:
        """Compile and cache whatever the first requests would wait for."""
        user, item = str(self.user_ids[0]), str(self.labels.ids[0])
        self.recommend([user, f"{user}'"], [], ListOptions(explain=True))
        ruled = ListOptions(boost=[Boost(item=item, amount=1)], pin=[Pin(item=item, position=1)])
        self.recommend([None], [item], ruled)
        self.recommend([None], [item], ListOptions())
        if self.space is not None:
            self.recommend([user], [], ListOptions(min_distance=0.1))
        self.answer_usual()
        slider = self.slider
        if slider is not None:
            self.recommend([user], [], ListOptions(strength=slider.most))

    def answer_usual(self) -> None:
        """Answer the usual requests, so that they can be timed."""
        self.recommend([str(self.user_ids[0])], [], ListOptions())
        self.similar(SimilarRequest(item=str(self.labels.ids[0])))

    def _is_own(self, strength: float | None) -> bool:
        return self.adjustable is not None and strength == self.adjustable.strength_

    def _at_strength(self, strength: float | None) -> Pipeline:
        if strength is None or self._is_own(strength):
            return self.pipeline
        if self.adjustable is None:
            raise SettingError("A strength needs the items' tags or vectors: serve with --items.")
        return self.adjustable.with_strength(strength).pipeline_

    def _rules(self, asked: Controls, n: int) -> Rules | None:
        given = asked.rules()
        if not given:
            return None
        rules = Rules.of(self.pipeline.catalogue, self.items, **given)
        rules.review(n)
        return rules

    def _warn_of_cold(self, histories: Histories, users: Sequence[Id | None]) -> None:
        cold = self.pipeline.scorer.cold(histories)
        if cold.any():
            names = [
                "a visitor" if users[at] is None else str(users[at])
                for at in np.flatnonzero(cold).tolist()
            ]
            warn(
                f"{len(names):,} of {len(users):,} users like no item that the model knows, and "
                f"get the {self.pipeline.fallback_name} list: {some(names)}."
            )

    def _described(self, run: Run, n: int, because: list[str] | None = None) -> list[Fields]:
        lists = self.labels.lists(run, because)
        spreads = [] if self.space is None else ild(run, self.space, threads=1).tolist()
        for served, spread in zip(lists, spreads, strict=False):
            if math.isfinite(spread):
                served["ild"] = spread
        for served in lists:
            if len(served["items"]) < n:
                served["short"] = True
        return lists

    def _name_users(self, answer: Answer, users: Sequence[Id | None], rows: Codes) -> None:
        for served, user, row in zip(answer.lists, users, rows.tolist(), strict=True):
            if row >= 0:
                served["query"] = self.user_ids[row]
            elif user is not None:
                served |= {"query": user, "unknown_user": True}

    def _forecast(
        self,
        forecaster: Forecaster,
        answer: Answer,
        run: Run,
        histories: Histories,
        asked: ListOptions,
        rules: Rules | None,
    ) -> None:
        filled = np.flatnonzero(run.lengths)
        if not len(filled):
            return
        if len(filled) < len(run):
            run, histories = run.take(filled), histories.take(filled)
        forecasts = forecaster.predict_ranked(
            run,
            histories,
            level=asked.level,
            below=asked.below,
            strength=None if self._is_own(asked.strength) else asked.strength,
            ruled=rules is not None and rules.any_given,
        )
        attach_forecasts(answer, filled.tolist(), forecasts, asked.level, forecaster.caveat)
