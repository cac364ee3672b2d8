"""One shell and one request, whatever the model."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise as rw
from rankwise.diversity.adjusting import adjustable
from rankwise.pipeline.event_columns import Event
from rankwise.pipeline.listed import RunStage
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import ForecastOptions, Request, Visitor
from rankwise.synthetic.shop import generate_shop
from tests import models
from tests.models import fitted, queries


def test_visitors_get_the_lists_that_a_table_of_their_events_gives():
    model = fitted("ials")
    table = {"user": [3, 3, "new"], "item": [5, 9, 7], "rating": [5, 1, 4]}
    visitors = [
        Visitor(3, [Event(5, rating=5), Event(9, rating=1)]),
        Visitor(4),
        Visitor(None, [Event(7, rating=4)]),
    ]
    run = model.pipeline_.answer(Request(visitors=visitors)).run
    expected = model.rank(pl.DataFrame(table, strict=False), users=["3", "4", "new"])
    assert run.item.tolist() == expected.item.tolist()


def test_now_moves_the_present_forward_and_never_back():
    log = generate_shop(users=90, items=24, events=1500, days=90)[0]
    pipeline, user = rw.Again(repeats=True).fit(log).pipeline_, log["user"][0]
    first, last = log["time"].min(), log["time"].max()

    def present(now):
        return pipeline.answer(Request(users=[user], now=now)).candidates.histories.timeline.now[0]

    assert present(first) == present(None)
    assert present(last + timedelta(days=2)) == present(None) + 2 * 86400


def test_a_ranker_and_its_run_take_the_same_rules_and_strength():
    model, documents = fitted("ranksvm"), queries(1)
    ids = documents.items.to_list()
    items = {"item": ids, "tags": [f"topic {at % 3}" for at in range(len(ids))]}
    asked = {"n": 4, "rules": {"exclude": ids[:2]}, "items": items, "strength": 0.5}
    own = adjustable(model.pipeline_).answer(Request(documents, **asked)).run
    theirs = adjustable(Pipeline(RunStage())).answer(Request(model.rank(documents), **asked)).run
    assert own.item.tolist() == theirs.item.tolist()
    assert own.item.tolist() != model.rank(documents, 4, exclude=ids[:2]).item.tolist()


def test_only_lists_that_are_not_empty_are_forecast():
    only = {"user": [2], "item": [fitted("users").rank(users=[2])[2][0]]}
    only = pl.concat([pl.DataFrame(only), pl.DataFrame({"user": [1], "item": [-1]})])
    request = Request(users=[1, 2], rules={"only": only}, forecast=ForecastOptions())
    with pytest.warns(rw.RankwiseWarning):
        response = fitted("users").pipeline_.answer(request)
    assert response.run.lengths.tolist() == [0, 1]
    assert response.forecasts.rows.tolist() == [1] and np.isfinite(response.forecasts.forecast)


@pytest.mark.parametrize("asked", [{"users": [1]}, {"rules": {"keep_seen": True}}, {"now": 5}])
def test_what_only_a_recommender_can_use_is_refused_by_a_search_model(asked):
    with pytest.raises(rw.RankwiseError, match="has no use for a search model"):
        fitted("ranksvm").pipeline_.answer(Request(queries(), **asked))


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_lists_made_in_blocks_are_those_made_at_once(monkeypatch):
    model, ranker = models.fitted("msd"), models.fitted("ranksvm with msd")

    def lists():
        similar = model.similar(n=4, max_per_group=1)
        runs = model.rank(n=4, explain=True), similar, ranker.rank(models.queries())
        return [run.to_frame() for run in runs]

    at_once = lists()
    monkeypatch.setattr("rankwise.pipeline.candidates.BLOCK_USERS", 50)
    for in_blocks, whole in zip(lists(), at_once, strict=True):
        assert_frame_equal(in_blocks, whole)


def test_a_diverse_ranker_at_another_strength_is_one_wrapped_at_that_strength():
    model, data = models.fitted("ranksvm with msd"), models.queries()
    plain = model.model_
    assert model.with_strength(0).rank(data).item.tolist() == plain.rank(data, 4).item.tolist()
    anew = rw.DiversifiedRanker.around(plain, "msd", model.items_, strength=3, n=4)
    assert model.with_strength(3).rank(data).item.tolist() == anew.rank(data).item.tolist()
    assert np.array_equal(model.score(data), plain.score(data))
    assert_frame_equal(model.importance(), plain.importance())
