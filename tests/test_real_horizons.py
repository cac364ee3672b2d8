"""Floors on accuracy for real logs that are cut by time, a little under the manual's figures."""

import polars as pl
import pytest

import rankwise as rw

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def judged(train, test, models, measure="ndcg@20"):
    test = test.keep(train.users.find(test.users)[test.user] >= 0)
    runs = {model.kind: model.fit(train).rank(users=test.users) for model in models}
    found = rw.evaluate(test, runs, measure)
    return [found[name, measure] for name in runs]


@pytest.mark.parametrize(
    ("name", "window", "floor"), [("online-retail", "28d", 0.36), ("deskdrop", "28d", 0.048)]
)
def test_with_no_settings_the_stack_beats_the_baselines(shared, name, window, floor):
    log = rw.read_interactions(shared / "data" / name / "events.parquet")
    stack, *baselines = judged(*log.split(horizon=window), [rw.Stack(), rw.Again(), rw.Trending()])
    assert stack > max(floor, 1.05 * max(baselines))


def test_the_next_basket_beats_a_users_own_counts(shared):
    rows = pl.read_parquet(shared / "data/tafeng/events.parquet").filter(pl.col("user") % 4 == 0)
    train, test = (
        rw.Interactions.from_frame(rows.filter(split=s).drop("split")) for s in ("train", "test")
    )
    stack, again = judged(train, test, [rw.Stack(), rw.Again()], "recall@10")
    assert stack > max(0.14, again)
