"""Keeping account of the lists served."""

import logging
import time
from collections.abc import Iterator
from typing import Any

from rankwise.core.types import PathLike
from rankwise.serve.answers import Answer, Fields, new_session
from rankwise.serve.live.keeper import Keeper
from rankwise.serve.log import append_lists
from rankwise.serve.metrics import Metrics
from rankwise.serve.schemas import BatchRequest, Body, Visiting
from rankwise.store.records import GUEST, ServedList


class Recorder:
    """Counts served lists, and hands them to any log and any store. No request fails by those."""

    def __init__(self, metrics: Metrics, log: PathLike | None, keeper: Keeper | None) -> None:
        self.metrics, self.log, self.keeper = metrics, log, keeper
        self.failing = False

    def record(self, answer: Answer, asked: Body, model: str, route: str) -> None:
        """Note an answer that the named model gave on this route. Each list gets its `session`."""
        self.metrics.count_lists(answer)
        if self.log is None and self.keeper is None:
            return
        lists = list(_served(answer, asked, model, route))
        if self.keeper is not None:
            self.keeper.keep(lists)
        if self.log is None:
            return
        try:
            append_lists(self.log, lists)
        except OSError as error:
            self.metrics.log_failures.inc()
            if not self.failing:
                logging.getLogger("rankwise").warning("Cannot write %s: %s", self.log, error)
            self.failing = True
        else:
            self.failing = False


def _served(answer: Answer, asked: Body, model: str, route: str) -> Iterator[ServedList]:
    now, asker = time.time(), asked.person if isinstance(asked, Visiting) else None
    features = None if answer.log_features is None else iter(answer.log_features())
    for at, listed in enumerate(answer.lists):
        session = listed.setdefault("session", new_session())
        person = listed["query"] if isinstance(asked, BatchRequest) else asker
        person = GUEST + session if person is None else str(person)
        query: Any = listed.get("query", person)
        if str(query) == answer.unnamed_query:
            query = GUEST + session
        entries = _entries(listed, features)
        if entries and listed["forecasts"] and answer.log_forecast is not None:
            entries[0] |= answer.log_forecast(at)
        if entries and answer.experiment is not None and "ild" in listed:
            entries[0]["ild"] = listed["ild"]
        made_by = listed.get("model", model), route, listed.get("arm")
        yield ServedList(session, now, person, query, *made_by, entries, answer.experiment)


def _entries(listed: Fields, features: Iterator[Fields] | None) -> list[Fields]:
    items = listed["items"]
    entries = [{"item": e["item"], "position": e["rank"], "score": e["score"]} for e in items]
    for name in ("model_score", "team", "propensity"):
        for entry, item in zip(entries, items, strict=True):
            if name in item:
                entry[name] = item[name]
    if features is not None:
        entries = [entry | {"features": next(features)} for entry in entries]
    if listed["forecasts"]:
        entries = [entry | {"forecast": listed["forecasts"][0]["forecast"]} for entry in entries]
    return entries
