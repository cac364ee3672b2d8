"""Nothing from after a cut reaches training, whatever is repeated."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.data.log.clock import Clock, Horizon
from tests.logs import random_log

START = datetime(2024, 1, 1)


def rows_of(part):
    return part.events.to_frame()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "how", [{"by": "time"}, {"horizon": "9d"}, {"at": "2024-02-01"}, {"at": START + timedelta(30)}]
)
def test_all_of_training_comes_before_all_of_testing(seed, how):
    log = random_log(seed)
    train, test = rw.Interactions.from_frame(log, weight="count").split(**how)
    assert rows_of(train)["time"].max() <= rows_of(test)["time"].min()
    assert len(train.events) + len(test.events) == log.height
    counts = rows_of(train).group_by("user", "item").len().sort("user", "item")
    assert train.to_frame().sort("user", "item")["weight"].to_list() == counts["len"].to_list()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("how", [{"by": "time", "per_user": True}, {"horizon": "next"}])
def test_each_users_training_comes_before_their_testing(seed, how):
    train, test = rw.Interactions.from_frame(random_log(seed), min_rating=4).split(**how)
    last = rows_of(train).group_by("user").agg(pl.col("time").max())
    both = rows_of(test).join(last, "user")
    assert both.height and (both["time"] >= both["time_right"]).all()
    assert "per_user" in how or rows_of(test).n_unique(["user", "time"]) == len(test.users)


@pytest.mark.parametrize("seed", range(8))
def test_what_follows_the_cut_changes_nothing_before_it(seed):
    log, cut = random_log(seed, lowest_rating=1), START + timedelta(30)
    later = pl.col("time") >= cut
    changed = log.with_columns(rating=pl.when(later).then(6 - pl.col("rating")).otherwise("rating"))
    first, second = (
        rw.Interactions.from_frame(rows, min_rating=3, weight="rating").split(at=cut)[0]
        for rows in (log, changed)
    )
    assert first.to_frame().equals(second.to_frame())


def test_a_random_split_keeps_a_pairs_rows_together():
    train, test = rw.Interactions.from_frame(random_log(0)).split(by="random")
    assert rows_of(train).join(rows_of(test), ["user", "item"]).is_empty()
    assert len(test) == round(0.2 * (len(train) + len(test))) and len(test.events) > len(test)


def test_a_horizon_after_a_date_is_that_span_alone():
    log = {"user": [1] * 6, "item": list("abcdef"), "time": [1, 2, 3, 4, 5, 6]}
    train, test = rw.Interactions.from_frame(log).split(at=3, horizon=2)
    assert (train.items.to_list(), test.items.to_list()) == (["a", "b"], ["c", "d"])


def test_rows_with_no_time_are_counted_and_the_others_keep_theirs():
    log = random_log(0).with_row_index()
    log = log.with_columns(time=pl.when(pl.col("index") != 5).then("time"))
    data = rw.Interactions.from_frame(log)
    with pytest.warns(rw.RankwiseWarning, match="1 of 600 rows have no time"):
        train, test = data.split(horizon="7d")
    assert len(train.events) + len(test.events) == 599


@pytest.mark.parametrize("scale", [1, 10**3, 10**6, 10**9])
def test_unix_times_of_any_unit_take_a_horizon_in_days(scale):
    clock = Clock.of(pl.Series([1_700_000_000 * scale]))
    assert clock.span(Horizon.parse("2d")) == 172_800 * scale
    assert clock.tick("2023-11-14T23:13:20+01:00") == 1_700_000_000 * scale


@pytest.mark.parametrize(
    ("time", "how", "message"),
    [
        ([1, 2, 3], {"horizon": "2d"}, "unknown unit"),
        ([1, 2, 3], {"horizon": "soon"}, "A horizon is"),
        ([1, 2, 3], {"at": 9}, "No like is after the cut: the log runs from 1 to 3"),
        ([1, 2, 3], {"at": "2024-01-01"}, "as numbers"),
        ([START] * 3, {"horizon": 2}, "give the horizon a unit: 2d"),
        (None, {"horizon": "next"}, "--columns time=NAME"),
    ],
)
def test_a_cut_that_cannot_be_made_says_why(time, how, message):
    log = {"user": [1, 1, 1], "item": [1, 2, 3]} | ({"time": time} if time else {})
    with pytest.raises(rw.RankwiseError, match=message):
        rw.Interactions.from_frame(log).split(**how)


def test_event_types_are_weighed_and_summed_and_an_unnamed_one_is_named():
    log = {
        "user": [1, 1, 1, 1, 1],
        "item": ["a", "a", "b", "b", "c"],
        "event": ["view", "Purchase", "view", "view", "wish"],
    }
    with pytest.warns(rw.RankwiseWarning, match=r"does not name: wish \(1\)"):
        data = rw.Interactions.from_frame(log, events="view=1,purchase=10", hide="purchase")
    assert data.to_frame().select("item", "weight").rows() == [("a", 11), ("b", 2)]
    np.testing.assert_array_equal(data.hides, [True, False])


def test_written_events_keep_their_repeats(tmp_path):
    data = rw.Interactions.from_frame(random_log(0))
    rw.write(data.events, tmp_path / "events.parquet")
    assert rows_of(rw.read_interactions(tmp_path / "events.parquet")).equals(rows_of(data))
    assert len(data.events) == 600 > len(data)
