"""Erasure from model files, and the command."""

import time
from functools import cache
from pathlib import Path

import polars as pl
import pytest

import rankwise as rw
from rankwise.store.records import NewEvent
from rankwise.store.store import Store
from tests.models import RECOMMENDERS, USER_FORECASTER, films
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

GONE = "person-007"
MODELS = {name: RECOMMENDERS[name] for name in ("ials", "ease", "tilt", "stack with msd")}
MODELS |= {"forecaster": USER_FORECASTER, "timed": rw.Sequential(horizon="100")}


@cache
def log():
    rows = films()[0].to_frame()
    user = "person-" + pl.col("user").cast(pl.String).str.zfill(3)
    return rows.select("item", user=user, time=pl.int_range(pl.len()).shuffle(0) % 1000)


def trained(name):
    data = log() if name == "timed" else log().drop("time")
    return MODELS[name].clone().fit(data, items=films()[1])


@pytest.mark.parametrize("name", MODELS)
def test_a_file_keeps_no_trace_of_the_user_and_the_others_keep_their_lists(tmp_path, name):
    model, others = trained(name), ["person-001", "person-008", "person-300"]
    model.save(tmp_path / "m.rw")
    assert GONE.encode() in (tmp_path / "m.rw").read_bytes()
    rw.forget(tmp_path / "m.rw", GONE)
    assert GONE.encode() not in (tmp_path / "m.rw").read_bytes()
    after = rw.load(tmp_path / "m.rw")
    assert after.rank(users=[GONE])[GONE] == after.rank(users=["stranger"])["stranger"]
    assert len(after.rank()) == len(model.rank()) - 1
    for user in others:
        kept = set(after.rank(users=[user], n=10)[user]) & set(model.rank(users=[user], n=10)[user])
        assert len(kept) >= (9 if "stack" in name else 10)  # its signals count who likes an item


def test_every_worker_stops_using_a_forgotten_users_history(location):
    model = trained("ials")
    one, other = (client_for(model, store=location) for _ in range(2))
    posted(one, "/events", events=[{"user": GONE, "item": 5}])
    posted(other, "/recommend", user=GONE)
    assert posted(one, "/forget", user=GONE)["events"] == 1
    for client in (one, other, client_for(model, store=location)):
        answer = posted(client, "/recommend", user=GONE)
        assert items_of(answer) == model.rank(users=["x"])["x"] and answer["unknown_user"]
        assert client.get(f"/history?user={GONE}").json()["items"] == []
        assert client.get(f"/users?prefix={GONE}").json() == []


def test_the_command_erases_a_user_with_their_time_as_a_guest_and_prunes(cli, location):
    now = time.time()
    with Store(location, create=True) as store:
        store.add_events([NewEvent(None, "tea", now, session="cookie")])
        store.add_events([NewEvent("bob", item, now - age) for item, age in [("a", 0), ("b", 9e4)]])
        rw.Popular().fit(rw.read_interactions(location)).save("m.rw")
        store.add_events([NewEvent("ann", "jam", now, session="cookie")])
    assert b"cookie" in Path("m.rw").read_bytes()
    said = cli("forget", "m.rw", location, "--user", "ann", "--older-than", "1d").err
    assert "item factors" in said and b"cookie" not in Path("m.rw").read_bytes()
    assert rw.read_interactions(location).to_frame()["user", "item"].rows() == [("bob", "a")]
