"""An inner hold-out's training side depends on nothing from after its cut."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.tuning.journal import fingerprint
from tests.logs import random_log

READINGS = [{}, {"min_rating": 4, "weight": "rating"}, {"events": "view=1,cart=3,purchase=9"}]

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


class Spy:
    """Notes what every fit is given."""

    fits = []  # noqa: RUF012
    uses_time = True

    def fit(self, histories, items):
        self.fits.append(histories)

    def score(self, histories, items):
        return np.tile(np.cos(items), (len(histories), 1))


def rest_of(log, reading, horizon, back):
    data = rw.Interactions.from_frame(log, **reading)
    return list(rw.Popular(horizon=horizon).training_set(data, None).folds(count=back + 1))[
        back
    ].known


def events_in(histories):
    rows = histories.timeline.rows()
    users, items = histories.users.decode(rows.user), histories.items.decode(rows.item)
    return sorted(zip(users, items, rows.time, strict=True))


def events_of(log):
    return sorted(log.select("user", "item", pl.col("time").dt.epoch("s")).iter_rows())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("back", [0, 2])
@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_rewriting_everything_after_a_windows_cut_changes_nothing_before_it(seed, back, reading):
    log = random_log(seed).sort("time").with_columns(pl.col("rating").shift(-1, fill_value=5))
    later = pl.col("time") > log["time"].max() - timedelta(6 * (back + 1))
    other = random_log(seed + 100, log.filter(later).height, users=60, items=40)
    # New users, new items, a bot, and nothing but the times as they were.
    other = other.with_columns(time=log.filter(later)["time"], rating=pl.col("rating") * 1000)
    rewritten = pl.concat([log.filter(~later), other])
    first, second = (rest_of(rows, reading, "6d", back) for rows in (log, rewritten))
    assert events_in(first.histories) == events_of(log.filter(~later))
    assert fingerprint(first.histories) == fingerprint(second.histories)
    assert first.trend is second.trend is None


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("back", [0, 1])
def test_for_the_next_step_each_user_keeps_only_what_came_before(seed, back):
    log = random_log(seed).sort("time", maintain_order=True)
    before = log.filter(pl.col("time").rank("dense", descending=True).over("user") > 1 + back)
    assert events_in(rest_of(log, {}, "next", back).histories) == events_of(before)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: rw.Diversified(model, budget=0.05, n=3),
        lambda model: rw.Forecaster(model, "ndcg@3", method="mean"),
    ],
    ids=["budget", "forecaster"],
)
def test_every_inner_fit_is_given_exactly_the_log_up_to_some_cut(wrap):
    log = random_log(0, rows=4000, users=300, items=40)
    items = {"item": range(1, 41), "tags": [f"tag{item % 5}" for item in range(40)]}
    Spy.fits.clear()
    wrap(rw.CustomRecommender(Spy(), horizon="5d")).fit(log, items=items)
    cuts = [log["time"].max() - timedelta(5 * back) for back in range(8)]
    allowed = [events_of(log.filter(pl.col("time") <= cut)) for cut in cuts]
    assert max(allowed.index(events_in(given)) for given in Spy.fits) > 0
