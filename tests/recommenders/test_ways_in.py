"""The same new events give the same lists, however they arrive."""

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.pipeline.request import Request
from tests.logs import random_log

READINGS = [
    {},
    {"min_rating": 3},
    {"weight": "rating"},
    {"weight": "count", "min_rating": 2},
    {"events": "view=1,cart=3,purchase=10", "hide": "purchase"},
]

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def old_and_new(seed):
    """The new rows are the latest, in no order. Some repeat old pairs, and some users are new."""
    log = random_log(seed, rows=900, users=40, items=30, lowest_rating=1).unique(
        "time", maintain_order=True
    )
    is_new = pl.col("time") > log["time"].sort()[-80]
    new = log.filter(is_new).with_columns(pl.col("user") % 10 + 35)
    return log.filter(~is_new), new


def weights(histories):
    user = histories.users.decode(np.repeat(np.arange(len(histories)), np.diff(histories.offsets)))
    pairs = zip(user, histories.items.decode(histories.item), strict=True)
    return dict(zip(pairs, histories.weight.tolist(), strict=True))


def plain_weights(log, min_rating=None, weight=None, events=None, hide=None):
    """A rating replaces, a count adds, and a low rating takes the like back."""
    worth = {"view": 1, "cart": 3, "purchase": 10}
    found = {}
    events = events or weight is None  # the usual weights
    for row in log.sort("time").iter_rows(named=True):
        pair = row["user"], row["item"]
        if row["rating"] < (min_rating or 2.5):
            found[pair] = 0
        elif events or weight == "count":
            found[pair] = found.get(pair, 0) + (worth[row["event"]] if events else 1)
        else:
            found[pair] = row["rating"] if weight else 1
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("horizon", [None, "7d"])
@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_new_events_make_the_history_that_training_on_the_longer_log_would(seed, horizon, reading):
    old, new = old_and_new(seed)
    whole = pl.concat([old, new])
    model, retrained = (
        rw.Popular(horizon=horizon).fit(rw.Interactions.from_frame(rows, **reading))
        for rows in (old, whole)
    )
    extended = model.pipeline_.stage.histories_for(
        Request(new, users=retrained.pipeline_.stage.histories.users)
    )
    assert (
        weights(extended)
        == weights(retrained.pipeline_.stage.histories)
        == plain_weights(whole, **reading)
    )
    np.testing.assert_array_equal(extended.hides, retrained.pipeline_.stage.histories.hides)
    if horizon:
        np.testing.assert_array_equal(
            extended.timeline.time, retrained.pipeline_.stage.histories.timeline.time
        )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("horizon", [None, "7d"])
@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_a_file_a_frame_interactions_and_a_request_give_one_list(seed, horizon, reading, cli):
    old, new = old_and_new(seed)
    model = rw.EASE(regularisation=20, horizon=horizon)
    model.fit(rw.Interactions.from_frame(old, **reading)).save("m.rw")
    new.write_csv("new.csv")
    wanted = model.rank(new, n=5)
    table = wanted.to_frame()
    for same in (
        new.to_pandas(),
        rw.Interactions.from_frame(new),
        rw.Interactions.from_frame(new, **reading),
        rw.read_interactions("new.csv"),
    ):
        assert model.rank(same, n=5).to_frame().equals(table)
    from_file = cli("rank", "m.rw", "new.csv", "-n", 5).table
    assert from_file["item"].to_list() == table["item"].to_list()
    np.testing.assert_allclose(from_file["score"], table["score"], rtol=1e-6)

    client = TestClient(rw.create_app(model))
    for [user], rows in new.with_columns(pl.col("time").dt.to_string("iso:strict")).group_by(
        "user"
    ):
        body = {"user": user, "n": 5, "history": rows.drop("user").to_dicts()}
        answer = client.post("/recommend", json=body).json()
        assert [entry["item"] for entry in answer["items"]] == wanted[user]
        scores = [entry["score"] for entry in answer["items"]]
        np.testing.assert_allclose(scores, table.filter(query=user)["score"], rtol=1e-5)


def test_a_rating_sent_again_changes_nothing_and_a_count_grows():
    log = {"user": [1, 1, 2], "item": ["a", "b", "a"], "rating": [4, 3, 5]}
    again = {"user": [1], "item": ["a"], "rating": [4]}
    for weight, expected in [("rating", 4), ("count", 2)]:
        model = rw.Popular().fit(rw.Interactions.from_frame(log, weight=weight))
        assert weights(model.pipeline_.stage.histories_for(Request(again)))[1, "a"] == expected
