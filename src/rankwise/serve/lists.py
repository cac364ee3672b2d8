"""Answering about a list that another system made."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import posted_items
from rankwise.data.ids import Ids, as_series
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.diversity import diversify
from rankwise.diversity.methods import RERANKERS, reranker_named
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import ForecastOptions, Request
from rankwise.serve.answers import Answer
from rankwise.serve.forecasts import attach_forecasts
from rankwise.serve.labels import Labels
from rankwise.serve.schemas import Candidate, DiversifyRequest, ForecastRequest, Scored

_ONE_QUERY = Ids(as_series([0]))


def diversify_posted(asked: DiversifyRequest, known: Items | None) -> Answer:
    """Return a diverse top n of a posted list, by its own tags or vectors or else the known."""
    usual = reranker_named(asked.method).usual
    run, past = _run_of(asked.items), asked.history
    items = posted_items(run.items, [vars(each) for each in asked.items]) or known
    if items is None:
        raise InputError("This model has no tags of its own. Give each item its tags or vector.")
    if known is not None and known.retired is not None and items is not known:
        items = replace(items, available=known.aligned(items.ids).available)
    varied = diversify(
        run,
        items,
        asked.n,
        method=asked.method,
        strength=usual if asked.strength is None else asked.strength,
        history=Interactions.from_arrays([0] * len(past), past) if past else None,
        threads=1,
    )
    return Answer(Labels(varied.items, items.aligned(varied.items)).lists(varied))


def forecast_posted(asked: ForecastRequest, pipeline: Pipeline[Any]) -> Answer:
    """Return a posted list in order, with its forecast."""
    run = _run_of(asked.items)
    answer = Answer(Labels(run.items).lists(run))
    request = Request(run, forecast=ForecastOptions(asked.level, asked.below, floor=asked.floor))
    attach_forecasts(answer, pipeline.answer(request, 1), asked.level)
    return answer


def warm_up(pipeline: Pipeline[Any]) -> None:
    """Compile and cache whatever the first requests would wait for."""
    _warm_up_rerankers()
    if pipeline.stage.serves == "runs":
        scored = [Scored(item=at, score=1 / (at + 1)) for at in range(3)]
        forecast_posted(ForecastRequest(items=scored), pipeline)


@cache
def _warm_up_rerankers() -> None:
    tagged = [Candidate(item=at, score=1 / (at + 1), tags=[str(at)]) for at in range(3)]
    for method in RERANKERS:
        diversify_posted(DiversifyRequest(items=tagged, n=2, method=method), None)


def _run_of(entries: Sequence[Candidate | Scored]) -> Run:
    if len({str(entry.item) for entry in entries}) < len(entries):
        raise InputError("An item appears twice in the list. Give each one once.")
    score = np.array([entry.score for entry in entries])
    order = np.argsort(-score, kind="stable").astype(np.int32)
    ids = Ids(as_series([entry.item for entry in entries]))
    return Run(_ONE_QUERY, ids, np.array([0, len(order)]), order, score[order])
