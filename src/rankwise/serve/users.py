"""Answering for a recommender."""

import copy
import math
from collections.abc import Sequence
from itertools import islice
from typing import Self

from rankwise.core.errors import SettingError
from rankwise.data.ids import Ids, as_series
from rankwise.measures.distance import ild
from rankwise.pipeline import request as requests
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import Request, Visitor
from rankwise.pipeline.users import UserStage
from rankwise.rules.described import distances_of
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.events import recent_events
from rankwise.serve.forecasts import attach_forecasts, forecast_options
from rankwise.serve.labels import Labels
from rankwise.serve.posted_items import new_items
from rankwise.serve.schemas import (
    Boost,
    Event,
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
        other = copy.copy(self)
        other._hold(self.pipeline.with_items(new_items(entries, self.items)))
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

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        """Return the first user ids, as text, that start with the prefix."""
        texts = (str(user) for user in self.user_ids)
        return list(islice((text for text in texts if text.startswith(prefix)), limit))

    def history(self, user: Id, limit: int) -> Fields:
        """Return the fields of a `History`."""
        histories = self.pipeline.stage.histories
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
        events = [_as_event(each) for each in history]
        request = Request(
            n=asked.n,
            visitors=[Visitor(users[0], events), *map(Visitor, users[1:])],
            rules=asked.rules(),
            strength=asked.strength,
            explain=asked.explain,
            forecast=forecast_options(asked),
        )
        response = self.pipeline.answer(request, 1)
        answer = Answer(self._described(response))
        self._name_users(answer, users)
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

    def _described(self, response: Response) -> list[Fields]:
        run = response.run
        lists = self.labels.lists(run, None if run.because is None else run.because.tolist())
        spreads = [] if self.space is None else ild(run, self.space, threads=1).tolist()
        for served, spread in zip(lists, spreads, strict=False):
            if math.isfinite(spread):
                served["ild"] = spread
        for served in lists:
            if len(served["items"]) < response.n:
                served["short"] = True
        return lists

    def _name_users(self, answer: Answer, users: Sequence[Id | None]) -> None:
        known = self.pipeline.stage.histories.users
        for served, user in zip(answer.lists, users, strict=True):
            if user is not None:
                row = known.find([user])[0]
                served["query"] = self.user_ids[row] if row >= 0 else user
                if row < 0:
                    served["unknown_user"] = True


def _as_event(posted: Id | Event) -> requests.Event:
    if not isinstance(posted, Event):
        return requests.Event(posted)
    return requests.Event(posted.item, posted.time, posted.event, posted.rating, posted.weight)
