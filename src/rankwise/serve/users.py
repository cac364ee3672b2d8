"""Answering for a recommender."""

import copy
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

from rankwise.core.errors import SettingError
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, as_series
from rankwise.measures.distance import ild_of_list
from rankwise.pipeline.event_columns import Event
from rankwise.pipeline.live import Live
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import Request, Visitor
from rankwise.pipeline.users import UserStage
from rankwise.rules.described import distances_of
from rankwise.serve.answers import Answer, Fields, new_session
from rankwise.serve.forecasts import attach_forecasts, forecast_options
from rankwise.serve.labels import Labels
from rankwise.serve.live.exploring import Explorer
from rankwise.serve.new_items import new_items
from rankwise.serve.schemas import (
    Boost,
    Id,
    ListOptions,
    NewItem,
    Pin,
    SimilarRequest,
    Slider,
)


class Users:
    """A recommender's pipeline, with all that would otherwise be rebuilt for each request."""

    def __init__(self, pipeline: Pipeline[UserStage]) -> None:
        self.user_ids = pipeline.stage.histories.users.to_list()
        self.explorer: Explorer | None = None
        self._hold(pipeline)

    def _hold(self, pipeline: Pipeline[UserStage]) -> None:
        self.pipeline, self.items = pipeline, pipeline.stage.items
        self.labels = Labels(pipeline.stage.catalogue, self.items)
        has_distances = self.items is not None and self.items.tagged.any()
        self.space = distances_of(self.items) if has_distances else None

    def with_new_items(self, entries: Sequence[NewItem]) -> Self:
        """Return a copy for one request, whose catalogue has these items too."""
        if not entries:
            return self
        if not self.pipeline.stage.new_items:
            raise SettingError("Only a model trained with --new-items can list new items.")
        return self.with_items(new_items(entries, self.items))

    def with_items(self, items: Items) -> Self:
        """Return a copy that knows these items."""
        return self.holding(self.pipeline.with_items(items))

    def holding(self, pipeline: Pipeline[UserStage]) -> Self:
        """Return a copy for the same users, with another catalogue."""
        other = copy.copy(self)
        other._hold(pipeline)
        return other

    def as_of(self, live: Live) -> Self:
        """Return a copy that knows everyone's newest likes."""
        other = copy.copy(self)
        other.pipeline = live.applied_to(self.pipeline)
        return other

    @property
    def slider(self) -> Slider | None:
        """The diversity method that a request's `strength` applies to, and its useful range."""
        diversity = self.pipeline.diversity
        if diversity is None or (self.space is None and not diversity.strength):
            return None
        return Slider(method=diversity.method, strength=diversity.strength, most=diversity.most)

    @property
    def event_types(self) -> list[str]:
        """The types of event that the model weighs."""
        return list(self.pipeline.stage.reading.event_weights or [])

    def starting_with(self, prefix: str) -> Iterator[str]:
        """Yield the user ids, as text, that start with the prefix."""
        texts = (str(user) for user in self.user_ids)
        return (text for text in texts if text.startswith(prefix))

    def seen_by(self, visitor: Visitor) -> list[Id]:
        """Return the items that a visitor's own lists leave out."""
        stage = self.pipeline.stage
        _, codes = stage.histories_for(Request(visitors=[visitor])).seen(repeats=stage.task.repeats)
        return [self.labels.ids[code] for code in codes.tolist()]

    def recommend(self, visitors: Sequence[Visitor], asked: ListOptions) -> Answer:
        """Return a list for each visitor, and the forecast of that very list."""
        explorer, stage = self.explorer, self.pipeline.stage
        sessions = [] if explorer is None else [new_session() for _ in visitors]
        request = Request(
            n=asked.n,
            visitors=visitors,
            rules=asked.rules(),
            strength=asked.strength,
            explain=asked.explain,
            forecast=forecast_options(asked),
            explore=None if explorer is None else explorer.exploration(stage, sessions),
        )
        response = self.pipeline.answer(request, 1)
        answer = Answer(self._described(response))
        if explorer is not None:
            if asked.log:  # a trial exposes nothing
                explorer.count([served["items"] for served in answer.lists])
            for served, session in zip(answer.lists, sessions, strict=True):
                served["session"] = session
        attach_forecasts(answer, response, asked.level)
        return answer

    def similar(self, asked: SimilarRequest) -> Answer:
        """Return the items most like one."""
        item = Ids(as_series([asked.item]))
        request = Request(n=asked.n, similar_to=item, rules=asked.rules(), strength=asked.strength)
        response = self.pipeline.answer(request, 1)
        [served] = self._described(response)
        served["query"] = response.run.queries.to_list()[0]
        return Answer([served])

    def warm_up(self) -> None:
        """Compile and cache whatever the first requests would wait for."""
        user, item = str(self.user_ids[0]), str(self.labels.ids[0])
        self.recommend([Visitor(user), Visitor(f"{user}'")], ListOptions(explain=True))
        ruled = ListOptions(boost=[Boost(item=item, amount=1)], pin=[Pin(item=item, position=1)])
        self.recommend([Visitor(None, [Event(item)])], ruled)
        self.recommend([Visitor(None, [Event(item)])], ListOptions())
        if self.space is not None:
            self.recommend([Visitor(user)], ListOptions(min_distance=0.1))
        self.answer_usual()
        slider = self.slider
        if slider is not None:
            self.recommend([Visitor(user)], ListOptions(strength=slider.most))

    def answer_usual(self) -> None:
        """Answer the usual requests, so that they can be timed."""
        self.recommend([Visitor(str(self.user_ids[0]))], ListOptions())
        self.similar(SimilarRequest(item=str(self.labels.ids[0])))

    def _described(self, response: Response) -> list[Fields]:
        run = response.run
        lists = self.labels.lists(run, response.propensities)
        for served, (start, stop) in zip(lists, pairwise(run.offsets.tolist()), strict=True):
            spread = (
                math.nan if self.space is None else ild_of_list(self.space, run.item[start:stop])
            )
            if math.isfinite(spread):
                served["ild"] = spread
            if stop - start < response.n:
                served["short"] = True
        return lists

    def name(self, served: Fields, user: Id, visitor: Visitor) -> None:
        """Say whose list this is. `visitor` has the events that a store holds of them."""
        row = self.pipeline.stage.histories.users.find([user]).item()
        # Guests' ids make all of a model's ids text, which a client that sends numbers is spared.
        served["query"] = self.user_ids[row] if row >= 0 and isinstance(user, str) else user
        if (row < 0 or visitor.user is None) and visitor.stored is None:
            served["unknown_user"] = True
