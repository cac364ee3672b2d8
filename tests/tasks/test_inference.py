"""The log says what the task is, and `split` agrees."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from tests.logs import dated, random_log, readers, shoppers

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

SESSIONS = np.arange(900).repeat(3)


def task_of(log, **settings):
    task = rw.Popular(**settings).fit(log).task_
    return task.horizon, task.repeats


def reloads():
    once = shoppers(repeat=0)
    return pl.concat([once, once.with_columns(pl.col("time") + pl.duration(minutes=1))])


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (shoppers, ("28d", True)),
        (lambda: shoppers(visits=40), ("7d", True)),
        (lambda: shoppers(repeat=0), ("28d", False)),
        (reloads, ("28d", False)),
        (readers, ("next", False)),
        (
            lambda: dated(SESSIONS, np.arange(2700) % 97, SESSIONS / 9 + np.arange(2700) % 3 / 999),
            ("next", False),
        ),
        (
            lambda: shoppers().with_columns(time=pl.col("time").rank("dense").over("user")),
            ("next", True),
        ),
        (lambda: shoppers().with_columns(time=pl.col("time").dt.ordinal_day()), ("20", True)),
        (lambda: shoppers().drop("time"), ("none", False)),
        (
            lambda: shoppers().with_columns(time=pl.col("time").first().over("user")),
            ("none", False),
        ),
        (lambda: random_log(0).select("user", "item", "time"), ("none", False)),
    ],
    ids=[
        "a shop",
        "a weekly shop",
        "no repeats",
        "reloads",
        "news",
        "sessions",
        "places",
        "day numbers",
        "no times",
        "one time for each user",
        "too small",
    ],
)
def test_the_task_follows_from_the_log(log, expected):
    horizon, repeats = task_of(log())
    assert repeats == expected[1]
    assert horizon == expected[0]


def test_what_is_stated_is_not_inferred():
    log = shoppers()
    assert task_of(log, horizon="14d") == ("14d", False)
    assert task_of(log, horizon="none") == ("none", False)
    assert task_of(log, repeats=False) == ("28d", False)
    assert list(rw.Popular(repeats=False).fit(log).task_.inferred) == ["horizon"]


def test_a_fit_after_a_random_split_is_judged_at_random():
    data = rw.Interactions.from_frame(shoppers())
    assert task_of(data.split(by="random")[0]) == task_of(data.split(seed=1)[0]) == ("none", False)


@pytest.mark.parametrize("log", [shoppers, readers])
def test_split_holds_out_what_train_then_infers(cli, log):
    log().write_csv("log.csv")
    assert "train parts/train.csv --out" in cli("split", "log.csv", "--out", "parts").err
    train, test = (pl.read_csv(f"parts/{name}.csv") for name in ("train", "test"))
    assert train["time"].max() < test["time"].min()
    said = cli("train", "parts/train.csv", "--model", "popular", "--no-card", "--out", "m.rw").err
    assert said.count("--horizon changes that") == said.count("repeats changes that") == 1
    cli("split", "log.csv", "--horizon", rw.load("m.rw").task_.horizon, "--out", "stated")
    assert pl.read_csv("stated/test.csv").equals(test)
    said = cli("split", "log.csv", "--by", "random", "--out", "drawn").err
    assert "train drawn/train.csv --horizon none" in said


def test_a_basket_is_one_step():
    log = shoppers(users=60)
    last = pl.col("time") == pl.col("time").max().over("user")
    train, test = rw.Interactions.from_frame(log).split(horizon="next")
    assert (len(train.events), len(test.events)) == (log.filter(~last).height, 180)
    fold = next(rw.Popular(horizon="next", repeats=True).prepared(log, None, None).folds())
    assert len(fold.truth.item) == log.filter(last).n_unique(["user", "item"])
