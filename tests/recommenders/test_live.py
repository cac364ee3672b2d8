"""Live signals: as training would count them, whatever the order in which events came."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise as rw
from rankwise.data.log import crowd
from rankwise.pipeline.event_columns import Event
from rankwise.pipeline.live import Live
from rankwise.pipeline.request import Request, Visitor
from rankwise.sources.live import Glance
from tests.logs import readers, shoppers
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@cache
def trained(name):
    log = readers() if name == "news" else shoppers(users=200)
    model = rw.Trending(half_life="9d") if name == "trending" else rw.Stack(trees=20, factors=8)
    return model.fit(log), log["time"].dt.epoch("s").max()


def lists(live, visitors):
    run = live.applied_to(live.grown).answer(Request(visitors=visitors, n=10)).run
    return [run[at] for at in range(len(visitors))], run.score


def arrivals(rows):
    return [Visitor(user, [Event(item, time)]) for user, item, time in rows]


@pytest.mark.parametrize("name", ["trending", "shop", "news"])
@settings(max_examples=8)
@given(data=st.data())
def test_lists_depend_on_neither_the_order_nor_the_batches(name, data):
    model, end = trained(name)
    event = st.tuples(
        st.integers(0, 5), st.sampled_from([3, 180, 181, 7001, 7002]), st.integers(-4000, 4000)
    )
    rows = [(u, i, end + t) for u, i, t in data.draw(st.lists(event, min_size=1, max_size=25))]
    start = live = Live.of(model.pipeline_)
    shuffled = data.draw(st.permutations(rows))
    for batch in np.array_split(np.array(shuffled), data.draw(st.integers(1, len(rows)))):
        live = live.observing(arrivals(batch.tolist()))
    asked = [Visitor(None), Visitor(1), Visitor(None, [Event(rows[0][1])])]
    (found, scores), (afresh, expected) = (
        lists(live, asked),
        lists(start.observing(arrivals(rows)), asked),
    )
    assert found == afresh and scores == pytest.approx(expected, rel=1e-5)


def test_the_live_trend_is_that_of_training_again():
    log = shoppers(users=200).with_columns(pl.col("time").dt.epoch("s"))
    live = Live.of(rw.Trending(half_life="9d").fit(log[:4000]).pipeline_)
    live = live.observing(arrivals(log[4000:].rows()))
    again = rw.Trending(half_life="9d").fit(log).rank(users=["new"], n=10)
    found, scores = lists(live, [Visitor(None)])
    assert found == [again["new"]] and scores == pytest.approx(again.score, rel=1e-3)


def test_a_glance_equals_plain_sums_over_what_came_before():
    log = readers(users=600)
    fold = next(rw.Popular(horizon="next").prepared(log, None, None).folds(most=15))
    timeline, catalogue = fold.asked.timeline, fold.asked.items
    glance = Glance.of(fold.asked, (3600.0, 9e4), visits=True)
    rows = log.with_columns(pl.col("time").dt.epoch("us") / 1e6)
    for at, user in enumerate(fold.asked.users.to_list()):
        past = rows.filter(pl.col("time") <= timeline.now[at])
        truth = fold.truth.items.decode(fold.truth.item[fold.truth.offsets[at] :][:1])[0]
        assert past.filter(user=user, item=truth).is_empty()
        last = past.filter(user=user)["item"].to_list()[-5:]
        own = {item: 0.5 ** (len(last) - 1 - place) for place, item in enumerate(last)}
        expected = np.zeros((len(catalogue), 3))
        for _, history in past.group_by("user"):
            items, ages = history["item"].to_list(), timeline.now[at] - history["time"].to_numpy()
            for place, (item, code) in enumerate(zip(items, catalogue.find(items), strict=True)):
                if item not in items[:place]:
                    near = sum(own.get(i, 0) / 2**k for k, i in enumerate(items[:place][::-1][:3]))
                    slow = 0.5 ** (ages[place] / 9e4)
                    expected[code] += 0.5 ** (ages[place] / 3600), slow, slow * near
        entries = slice(*glance.offsets[at : at + 2])
        np.testing.assert_allclose(
            glance.values[entries, :3], expected[glance.item[entries]], 1e-2, 1e-2
        )


def test_no_more_likes_are_remembered_as_events_arrive(monkeypatch):
    monkeypatch.setattr(crowd, "MEMORY", 50)
    model, end = trained("trending")
    live = Live.of(model.pipeline_).observing(arrivals((u, 3, end + u) for u in range(80)))
    assert live.crowd.time.tolist() == [end + u for u in range(30, 80)]


@pytest.mark.parametrize("name", ["trending", "shop", "news"])
def test_a_server_lists_an_item_first_seen_a_minute_ago(name, tmp_path):
    model, end = trained(name)
    client = client_for(model, store=tmp_path / "events.db")
    rush = [{"user": 1000 + at, "item": 9999, "time": end + at} for at in range(150)]
    posted(client, "/events", events=rush)
    for each in (client, client_for(model, store=tmp_path / "events.db")):
        assert items_of(posted(each, "/recommend", user="new"))[0] == 9999
        assert 9999 in items_of(posted(each, "/recommend", user=1))
    posted(client, "/items", items=[{"item": 9999, "retired": True}])
    posted(client, "/events", events=[{"user": 5, "item": 9998, "time": end + 200}])
    assert 9999 not in items_of(posted(client, "/recommend", user="new"))


def test_a_backtest_of_news_is_a_replay_in_which_the_stack_beats_the_live_trend():
    rows = rw.backtest(readers(), rw.Stack(trees=20, factors=8), horizon="next", windows=1, n=5)
    rows = rows.filter(window="all", group="all", measure="ndcg@5")
    assert (
        rows.filter(model="trending")["value"][0] > 0.3
    )  # a trend from the cut finds next to none
    assert rows.filter(model="stack")["difference_low"][0] > 0


def test_forgetting_takes_a_person_out_of_the_latest_likes(tmp_path):
    trained("news")[0].save(tmp_path / "m.rw")
    rw.forget(tmp_path / "m.rw", [7])
    before, after = (
        m.pipeline_.stage.histories.timeline.crowd
        for m in (trained("news")[0], rw.load(tmp_path / "m.rw"))
    )
    assert len(before) - len(after) == 6 and crowd.user_keys([7])[0] not in after.user
