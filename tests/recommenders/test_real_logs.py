"""Logs as shops have them: odd clocks, blank and stray times, and misspelt types."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.tuning.objectives import RecommenderObjective
from tests.logs import random_log

LOG = random_log(0).select("user", "item", "time")
UNIX = LOG.with_columns(pl.col("time").dt.epoch("s"))
TYPED = {
    "user": [1, 1, 1, 1, 2],
    "item": ["tea", "tea", "jam", "jam", "ink"],
    "event": ["view", "purchase", "view", "view", "view"],
    "time": [1, 2, 3, 4, 5],
}


def with_first_time(log, value):
    return log.with_columns(time=pl.when(pl.int_range(pl.len()) > 0).then("time").otherwise(value))


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m%d%H%M%S"])
def test_packed_dates_are_dates(form):
    text = pl.col("time").dt.strftime(form)
    packed = rw.Interactions.from_frame(LOG.with_columns(text.cast(pl.Int64)))
    dated = rw.Interactions.from_frame(LOG.with_columns(text.str.to_datetime(form)))
    assert packed.to_frame().equals(dated.to_frame())
    day = LOG["time"].median().date()
    expected = dated.split(at=day)[1].to_frame()
    for at in [int(f"{day:%Y%m%d}"), f"{day:%Y%m%d}", f"{day:%Y%m%d}000000", np.datetime64(day)]:
        assert packed.split(at=at)[1].to_frame().equals(expected)


def test_files_in_different_time_zones_share_one_clock(tmp_path):
    utc = pl.col("time").dt.replace_time_zone("UTC")
    LOG[:300].with_columns(utc.dt.convert_time_zone("Asia/Tokyo")).write_parquet(tmp_path / "a.pq")
    LOG[300:].write_parquet(tmp_path / "b.pq")
    events = rw.read_interactions([tmp_path / "a.pq", tmp_path / "b.pq"]).events
    np.testing.assert_array_equal(events.ticks(), rw.Interactions.from_frame(LOG).events.ticks())


@pytest.mark.parametrize(
    ("time", "said"),
    [
        (0, "1 of 600 rows have times far from .* 1970-01-01"),
        (4_102_444_800, "1 of 600 rows have times far from .* 2100-01-01"),
    ],
)
def test_a_stray_time_is_named(time, said):
    data = rw.Interactions.from_frame(with_first_time(UNIX, time))
    with pytest.warns(rw.RankwiseWarning, match=said):
        rw.Trending(horizon="7d").fit(data)
    with pytest.warns(rw.RankwiseWarning, match=said):
        data.split(horizon="7d")


@pytest.mark.filterwarnings("error")
def test_rows_with_no_time_are_counted_where_time_decides(cli, tmp_path):
    rated = {"user": [1, 1, 2, 2], "item": list("aabc"), "rating": [5, 1, 5, 5]}
    rated["time"] = [3, None, None, 4]
    data = rw.Interactions.from_frame(rated, min_rating=4)
    for job in [data.split, lambda: rw.Popular().fit(data)]:
        with pytest.warns(rw.RankwiseWarning, match="1 rows of repeated pairs have no time"):
            job()
    model = rw.Popular().fit(
        rw.Interactions.from_frame(rated, min_rating=0)
    )  # time decides nothing
    with pytest.warns(rw.RankwiseWarning, match="2 of 4 new events have no time"):
        model.rank(rated)
    with pytest.warns(rw.RankwiseWarning, match="1 of 600 rows have no time"):
        rw.Trending().fit(with_first_time(UNIX, float("inf")))
    pl.DataFrame(rated).write_csv(tmp_path / "log.csv")
    assert "2 with no time" in cli("train", "log.csv", "--model", "popular", "--out", "m.rw").err


@pytest.mark.parametrize("model", ["popular", "sequence", "stack"])
def test_train_says_each_thing_once(cli, tmp_path, model):
    random_log(0, rows=2000, users=60, items=40).write_csv(tmp_path / "log.csv")
    train = ["train", "log.csv", "--model", model, "--out", "m.rw"]
    said = cli(*train).err
    assert said.count("--horizon") == said.count("-repeats") == 1
    said = cli(*train, "--horizon", "7d", "--repeats").err
    assert not any(words in said for words in ["--horizon", "--repeats", "returning users"])
    assert cli(*train, "--horizon", "900d").err.count("900d leaves 0 of the 30 returning") == 1


def test_misspelt_types_are_named(cli, tmp_path):
    pl.DataFrame(TYPED).write_csv(tmp_path / "log.csv")
    train = ["train", "log.csv", "--model", "popular", "--out", "m.rw"]
    assert "No row has a type" in cli(*train, "--events", "buy=1", status=2).err
    assert "'buy', which no row has. The log has: purchase, view" in cli(*train, "--hide=buy").err
    cli(*train, "--events", "view=1,purchase=5")
    assert "weigh the same" not in cli("rank", "m.rw", "log.csv").err


def test_a_user_whose_new_events_are_all_of_unused_types_keeps_their_list():
    model = rw.Popular().fit(rw.Interactions.from_frame(TYPED, events="view=1,purchase=5"))
    with pytest.warns(rw.RankwiseWarning, match="wish"):
        run = model.rank({"user": [1], "item": ["ink"], "event": ["wish"]})
    assert run[1] == ["ink"]


def test_again_leaves_out_hidden_types_and_likes_taken_back():
    model = rw.Again(half_life=9).fit(rw.Interactions.from_frame(TYPED, hide="purchase"))
    assert model.rank()[1] == ["jam", "ink"]
    assert model.rank({"user": [1], "item": ["jam"], "event": ["dislike"]}).score.max() < 1e-5


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_trending_scores_a_stranger_as_it_lists_for_them():
    model = rw.Trending(half_life="1h").fit(LOG)
    run = model.rank(users=[999], n=3)
    np.testing.assert_allclose(model.score({"user": [999] * 3, "item": run[999]}), run.score)


@pytest.mark.parametrize("half_life", [0, 7, "soon", "next"])
def test_a_bad_half_life_is_called_one(half_life):
    for model in [rw.Trending, rw.Again]:
        with pytest.raises(rw.RankwiseError, match="A half-life is"):
            model(half_life=half_life).fit(LOG)


def test_a_model_that_goes_by_time_is_never_tuned_on_a_random_split():
    fold = RecommenderObjective(rw.Sequential(), LOG, None, None).fold
    expected = rw.Interactions.from_frame(LOG).split(horizon="next")[0]
    assert sorted(fold.known.timeline.time) == sorted(expected.events.ticks())
