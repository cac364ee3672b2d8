"""Stray dates, quiet days and bursts move nothing, and dead items are not listed."""

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.data.log.strays import believable_range
from tests.logs import dated, shoppers

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def fashions():
    """Return a year in which the twenty items in fashion change every five weeks."""
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 350, 30_000)
    hot = (day // 35).astype(int) * 20 + rng.integers(20, size=len(day))
    item = np.where(rng.random(len(day)) < 0.6, hot, rng.integers(1000, 3000, len(day)))
    return dated(rng.integers(2000, size=len(day)), item, day)


@pytest.mark.parametrize(
    "odd",
    [
        dated([1], [5], [350 + 40]),
        dated([1], [5], [350 + 3000]),
        dated(np.arange(8), np.arange(8), np.full(8, -19_700)),
    ],
    ids=["next year", "far ahead", "1970"],
)
def test_odd_rows_leave_the_trend_as_it_was(odd):
    listed = rw.Trending().fit(pl.concat([fashions(), odd])).rank(users=["new"])["new"]
    assert set(listed) == set(range(180, 200))


def test_a_burst_on_the_last_day_leaves_lasting_favourites_on_top():
    rng = np.random.default_rng(0)
    item = np.where(
        rng.random(30_000) < 0.6, rng.integers(20, size=30_000), rng.integers(50, 999, 30_000)
    )
    log = dated(rng.integers(9000, size=len(item)), item, rng.uniform(0, 350, len(item)))
    burst = dated(
        np.arange(900).repeat(20), np.tile(np.arange(900, 920), 900), np.full(18_000, 349.9)
    )
    assert set(rw.Trending().fit(pl.concat([log, burst])).rank(users=[-1])[-1]) == set(range(20))


def test_a_stray_date_moves_no_split_and_no_backtest():
    log = shoppers()
    odd = pl.concat([log, dated([1], [5], [900])])
    clean, dirty = (rw.Interactions.from_frame(rows).split()[1].to_frame() for rows in (log, odd))
    assert clean.equals(dirty)
    clean, dirty = (rw.backtest(rows, horizon="28d", windows=1) for rows in (log, odd))
    assert clean.equals(dirty)


def test_a_thin_tail_and_a_reopening_are_believed():
    thinning = np.r_[np.linspace(0, 200, 50_000), np.linspace(200, 1000, 2000)]
    reopened = np.r_[np.linspace(0, 300, 50_000), np.linspace(340, 341, 400)]
    assert believable_range(thinning) == (0, 1000) and believable_range(reopened) == (0, 341)


def test_a_quiet_last_day_is_passed_over():
    log = pl.concat([shoppers(visits=20, days=27), dated([0, 1], [3, 4], [27.5, 27.99])])
    folds = list(rw.Popular(horizon="1d", repeats=True).prepared(log, None, None).folds())
    assert len(folds) == 3 and min(map(len, folds)) > 150


def test_no_model_lists_an_item_that_has_long_been_dead():
    log = fashions().filter(pl.col("item") < 200)
    items = {"item": np.arange(200), "tags": [f"tag{item % 7}" for item in range(200)]}
    for model in (rw.Content(horizon="7d"), rw.Popular(horizon="7d")):
        model.fit(log, items=items)
        assert model.rank(n=5).to_frame()["item"].min() >= 180
        assert min(model.similar([0], n=5)[0]) >= 180
        assert model.rank(users=["new"], pin={0: 1})["new"][0] == 0
        assert set(model.rank(users=["new"], only=[0, 190])["new"]) == {0, 190}
