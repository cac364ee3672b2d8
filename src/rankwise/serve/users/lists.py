"""A recommender's lists, with all that would otherwise be rebuilt for each request."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rankwise.core.errors import SettingError
from rankwise.data.catalogue.distances import Space
from rankwise.data.ids import Ids, as_series
from rankwise.measures.distance import ild_of_list
from rankwise.pipeline.pipeline import Pipeline, Response
from rankwise.pipeline.request import Request, Visitor
from rankwise.pipeline.users import UserStage
from rankwise.rules.described import distances_of
from rankwise.serve.answers import Answer, Fields, new_session, request_of
from rankwise.serve.labels import Labels
from rankwise.serve.schemas import Id, ListOptions, NewItem, SimilarRequest
from rankwise.serve.users.catalogue import new_items
from rankwise.serve.users.exploring import Explorer


class Recommender(NamedTuple):
    """A pipeline, with its catalogue's labels and any distances."""

    pipeline: Pipeline[UserStage]
    labels: Labels
    space: Space | None

    @staticmethod
    def of(pipeline: Pipeline[UserStage]) -> "Recommender":
        items = pipeline.stage.items
        space = distances_of(items) if items is not None and items.tagged.any() else None
        return Recommender(pipeline, Labels(pipeline.stage.catalogue, items), space)

    def with_new_items(self, entries: Sequence[NewItem]) -> "Recommender":
        """Return one for a single request, whose catalogue has these items too."""
        if not entries:
            return self
        stage = self.pipeline.stage
        if not stage.new_items:
            raise SettingError("Only a model trained with --new-items can list new items.")
        return Recommender.of(self.pipeline.with_items(new_items(entries, stage.items)))

    def seen_by(self, visitor: Visitor) -> list[Id]:
        """Return the items that a visitor's own lists leave out."""
        stage = self.pipeline.stage
        _, codes = stage.histories_for(Request(visitors=[visitor])).seen(repeats=stage.task.repeats)
        return [self.labels.ids[code] for code in codes.tolist()]

    def recommend(
        self, visitors: Sequence[Visitor], asked: ListOptions, explorer: Explorer | None = None
    ) -> Answer:
        """Return a list for each visitor, and the forecast of that very list."""
        sessions = [] if explorer is None else [new_session() for _ in visitors]
        explore = None if explorer is None else explorer.exploration(self.pipeline.stage, sessions)
        response = self.pipeline.answer(request_of(asked, visitors=visitors, explore=explore), 1)
        lists = self._described(response)
        if explorer is not None:
            if asked.log:  # a trial exposes nothing
                explorer.count([served["items"] for served in lists])
            for served, session in zip(lists, sessions, strict=True):
                served["session"] = session
        return Answer(lists).with_forecasts(response, asked.level)

    def similar(self, asked: SimilarRequest) -> Answer:
        """Return the items most like one."""
        item = Ids(as_series([asked.item]))
        request = Request(n=asked.n, similar_to=item, rules=asked.rules(), strength=asked.strength)
        response = self.pipeline.answer(request, 1)
        [served] = self._described(response)
        return Answer([served | {"query": response.run.queries.to_list()[0]}])

    def _described(self, response: Response) -> list[Fields]:
        run, space = response.run, self.space
        lists = self.labels.lists(run, response.propensities)
        for served, (start, stop) in zip(lists, pairwise(run.offsets.tolist()), strict=True):
            if space is not None and math.isfinite(ild := ild_of_list(space, run.item[start:stop])):
                served["ild"] = ild
            if stop - start < response.n:
                served["short"] = True
        return lists
