"""Answering about a list that another system made."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rankwise.core.errors import InputError
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import posted_items
from rankwise.data.ids import Ids, as_series
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.diversity import diversify as diversify_run
from rankwise.diversity.goal import CANDIDATES_PER_PLACE
from rankwise.diversity.methods import RERANKERS, reranker_named
from rankwise.pipeline.request import ForecastOptions, Request
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.endpoint import InUse, new_router
from rankwise.serve.labels import Labels
from rankwise.serve.limits import require_at_most
from rankwise.serve.responses import OneList
from rankwise.serve.schemas import Candidate, DiversifyRequest, ForecastRequest, Scored
from rankwise.serve.service import Service

_ONE_QUERY = Ids(as_series([0]))
_SCORED = [{"item": f"item-{at + 1}", "score": 1 - at / 10} for at in range(4)]
_TAGS = ["tea", "tea", "mugs", "jam"]
DIVERSIFY_EXAMPLE = {
    "items": [entry | {"tags": [tag]} for entry, tag in zip(_SCORED, _TAGS, strict=True)],
    "n": 3,
}

diversifying, forecasting = new_router(), new_router()


class RunService(Service):
    """A forecaster for another system's runs."""

    def _answer_usual(self) -> None:
        _forecast(self, ForecastRequest.model_validate({"items": _SCORED}))

    def examples(self) -> dict[str, Fields | str]:
        return {"/forecast": {"items": _SCORED}}


@forecasting.post("/forecast", response_model=OneList)
def forecast(service: InUse[Service], asked: ForecastRequest) -> Answer:
    """The forecast for one list from the system that the model learned about."""
    require_at_most("The number of items", len(asked.items), service.limits.rows)
    return _forecast(service, asked)


def _forecast(service: Service, asked: ForecastRequest) -> Answer:
    run = _run_of(asked.items)
    request = Request(run, forecast=ForecastOptions(asked.level, asked.below, floor=asked.floor))
    response = service.pipeline.answer(request, 1)
    return Answer(Labels(run.items).lists(run)).with_forecasts(response, asked.level)


@diversifying.post("/diversify", response_model=OneList)
def diversify(service: InUse[Service], asked: DiversifyRequest) -> Answer:
    """A diverse top n from any scored list."""
    require_at_most("n", asked.n, service.limits.n)
    most = CANDIDATES_PER_PLACE * service.limits.n
    require_at_most("The number of items", len(asked.items), most)
    return _diversified(asked, service.items)


@cache
def warm_up_rerankers() -> None:
    """Compile whatever the first requests to `/diversify` would wait for."""
    for method in RERANKERS:
        _diversified(DiversifyRequest.model_validate(DIVERSIFY_EXAMPLE | {"method": method}), None)


def _diversified(asked: DiversifyRequest, known: Items | None) -> Answer:
    """Return a diverse top n of a posted list, by its own tags or vectors or else the known."""
    usual = reranker_named(asked.method).usual
    run, past = _run_of(asked.items), asked.history
    items = posted_items(run.items, [vars(each) for each in asked.items]) or known
    if items is None:
        raise InputError("This model has no tags of its own. Give each item its tags or vector.")
    if known is not None and known.retired is not None and items is not known:
        items = replace(items, available=known.aligned(items.ids).available)
    varied = diversify_run(
        run,
        items,
        asked.n,
        method=asked.method,
        strength=usual if asked.strength is None else asked.strength,
        history=Interactions.from_arrays([0] * len(past), past) if past else None,
        threads=1,
    )
    return Answer(Labels(varied.items, items.aligned(varied.items)).lists(varied))


def _run_of(entries: Sequence[Candidate | Scored]) -> Run:
    if len({str(entry.item) for entry in entries}) < len(entries):
        raise InputError("An item appears twice in the list. Give each one once.")
    score = np.array([entry.score for entry in entries])
    order = np.argsort(-score, kind="stable").astype(np.int32)
    ids = Ids(as_series([entry.item for entry in entries]))
    return Run(_ONE_QUERY, ids, np.array([0, len(order)]), order, score[order])
