"""Answering about a list that another system made."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.ids import Ids, as_series
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.run import Run
from rankwise.diversity import diversify
from rankwise.diversity.methods import RERANKERS, reranker_named
from rankwise.forecast import Forecaster
from rankwise.serve.answers import forecasts_by_query, listed
from rankwise.serve.schemas import Candidate, DiversifyRequest, ForecastRequest, OneList, Scored


def diversify_posted(asked: DiversifyRequest, known: Items | None) -> OneList:
    usual = reranker_named(asked.method).usual
    run, past = _run_of(asked.items), asked.history
    items = _items_of(asked.items) or known
    if items is None:
        raise InputError("This model has no tags of its own. Give each item its tags or vector.")
    varied = diversify(
        run,
        items,
        asked.n,
        method=asked.method,
        strength=usual if asked.strength is None else asked.strength,
        history=Interactions.from_arrays([0] * len(past), past) if past else None,
        threads=1,
    )
    return OneList(items=listed(varied, items.aligned(varied.items))[0])


def forecast_posted(asked: ForecastRequest, forecaster: Forecaster) -> OneList:
    run = _run_of(asked.items)
    table = forecaster.predict(run, level=asked.level, below=asked.below)
    return OneList(items=listed(run)[0], forecasts=forecasts_by_query(table)[0])


def warm_up(forecaster: Forecaster | None) -> None:
    tagged = [Candidate(item=at, score=1 / (at + 1), tags=[str(at)]) for at in range(3)]
    for method in RERANKERS:
        diversify_posted(DiversifyRequest(items=tagged, n=2, method=method), None)
    if forecaster is not None:
        scored = [Scored(item=each.item, score=each.score) for each in tagged]
        forecast_posted(ForecastRequest(items=scored), forecaster)


def _run_of(entries: Sequence[Candidate | Scored]) -> Run:
    ids = Ids.of([entry.item for entry in entries])
    if len(ids) < len(entries):
        raise InputError("An item appears twice in the list. Give each one once.")
    score = np.array([entry.score for entry in entries])
    order = np.argsort(-score, kind="stable").astype(np.int32)
    return Run(Ids.of([0]), ids, np.array([0, len(order)]), order, score[order])


def _items_of(entries: Sequence[Candidate]) -> Items | None:
    ids = as_series([entry.item for entry in entries])
    if widths := {len(entry.vector) for entry in entries if entry.vector}:
        if len(widths) > 1 or not all(entry.vector for entry in entries):
            raise InputError("Give every item a vector of the same length, or give none.")
        return Items.from_vectors(np.array([entry.vector for entry in entries]), ids)
    if any(entry.tags for entry in entries):
        tags = pl.Series([entry.tags or [] for entry in entries], dtype=pl.List(pl.String))
        return Items.from_frame(pl.DataFrame({"item": ids, "tags": tags}))
    return None
