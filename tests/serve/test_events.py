"""A server with a store: what it takes, and what its lists make of that. On both databases."""

from datetime import datetime, timedelta
from functools import cache

import polars as pl
import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rankwise as rw
from rankwise.pipeline.event_columns import Event
from rankwise.pipeline.live import Live
from rankwise.pipeline.request import Request, Visitor
from rankwise.serve.limits import MAX_EVENTS
from tests.databases import PASSWORD
from tests.models import fitted
from tests.serve.helpers import client_for, items_of, posted
from tests.serve.test_visits import READINGS, START, TYPES, shop

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def send(client, *events):
    return posted(client, "/events", events=list(events))


def stored_items(client, **who):
    found = client.get("/history", params=who | {"limit": 1000}).json()["items"]
    return [entry["item"] for entry in found if entry.get("stored")]


def day(number):
    return (START + timedelta(days=number)).isoformat()


EVENTS = st.fixed_dictionaries(
    {
        "user": st.sampled_from([3, 4, 1000]),
        "item": st.integers(0, 44),  # the last few are not in the catalogue
        "time": st.integers(60, 130).map(day),  # before the end of training, and after it
        "event": st.sampled_from([*TYPES, "impression", "dislike"]),
        "rating": st.integers(1, 5),
    }
)


@pytest.mark.parametrize(
    ("name", "reading"), [("sequence", "types"), ("ials", "ratings"), ("ials", "counts")]
)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(events=st.lists(EVENTS, min_size=1, max_size=20), data=st.data())
def test_live_lists_are_those_computed_afresh(new_location, name, reading, events, data):
    """Batches overlap, go to either of two workers, and are replayed by a third."""
    model, path = shop(name, reading)[0], new_location()
    workers, sent = [client_for(model, store=path) for _ in range(2)], 0
    while sent < len(events):
        start, sent = data.draw(st.integers(0, sent)), data.draw(st.integers(sent + 1, len(events)))
        batch = [events[at] | {"id": at} for at in range(start, sent)]
        send(data.draw(st.sampled_from(workers)), *batch)
    frame = pl.DataFrame(events).with_columns(pl.col("time").str.to_datetime())
    pipeline = model.pipeline_
    if model.task_.is_timed:  # then everyone's events count, in the trend and in the catalogue
        said = [
            Visitor(e["user"], [Event(e["item"], e["time"], e["event"], e["rating"])])
            for e in events
        ]
        live = Live.of(pipeline).observing(said)
        pipeline = live.applied_to(live.grown)
    afresh = pipeline.answer(Request(frame, users=[3, 4, 1000])).run
    for client in [*workers, client_for(model, store=path)]:
        answers = posted(client, "/recommend/batch", users=[3, 4, 1000])["queries"]
        assert [items_of(each) for each in answers] == [afresh[user] for user in (3, 4, 1000)]
        scores = [entry["score"] for each in answers for entry in each["items"]]
        assert scores == pytest.approx(afresh.score, abs=1e-5)


def test_the_next_request_to_another_worker_knows_an_event(location):
    one, other = (client_for(fitted("ials"), store=location) for _ in range(2))
    seen = []
    for _ in range(3):
        seen.append(items_of(posted(other, "/recommend", user="new"))[0])
        assert send(one, {"user": "new", "item": seen[-1], "id": len(seen)})["stored"] == 1
        answer = posted(other, "/recommend", user="new")
        assert items_of(answer) == items_of(posted(one, "/recommend", history=seen))
        assert "unknown_user" not in answer
    assert send(other, {"user": "new", "item": 1, "id": "3"})["duplicates"] == 1
    assert stored_items(one, user="new") == seen[::-1]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"item": 1}, "a user, a session"),
        ({"user": 1}, "item"),
        ({"user": "", "item": 1}, "user"),
        ({"user": "a\0b", "item": 1}, "user"),
        ({"user": 1, "item": "x" * 257}, "item"),
        ({"user": 1, "item": 1, "time": "soon"}, "not a time"),
        ({"user": 1, "item": 1, "time": "1970-01-01"}, "no date since"),
        ({"user": 1, "item": 1, "evnet": "view"}, "evnet"),
    ],
)
def test_a_batch_with_a_bad_event_is_refused_whole(tmp_path, bad, cause):
    client = client_for(shop("sequence", "types")[0], store=tmp_path / "events.db")
    refused = client.post("/events", json={"events": [{"user": 1, "item": 1}, bad]})
    detail = refused.json()["detail"]
    assert refused.status_code == 422 and "body.events.1" in detail and cause in detail
    assert stored_items(client, user=1) == []


def test_a_batch_past_the_limit_is_refused(tmp_path):
    client = client_for(fitted("popular"), store=tmp_path / "events.db")
    events = [{"user": 1, "item": 1}] * (MAX_EVENTS + 1)
    assert "at most 10000" in client.post("/events", json={"events": events}).text


def test_a_time_in_the_future_does_not_move_the_present(tmp_path):
    model = shop("sequence", "counts")[0]
    client = client_for(model, store=tmp_path / "events.db")
    send(client, {"user": 4, "item": 1, "time": day(101)})
    assert "future" in send(client, {"user": 3, "item": 2, "time": "2999-01-01"})["warnings"][0]
    expected = model.rank({"user": [3], "item": [2], "time": [datetime.fromisoformat(day(101))]})
    answer = posted(client, "/recommend", user=3)
    assert [entry["score"] for entry in answer["items"]] == pytest.approx(expected.score)


def test_a_value_means_what_the_training_rows_number_did(tmp_path):
    model = shop("ials", "ratings")[0]
    client = client_for(model, store=tmp_path / "events.db")
    send(client, {"user": 900, "item": 1, "value": 5}, {"user": 900, "item": 2, "value": 1})
    expected = model.rank({"user": [900, 900], "item": [1, 2], "rating": [5, 1]})[900]
    assert items_of(posted(client, "/recommend", user=900)) == expected
    weights = {e["item"]: e["weight"] for e in client.get("/history?user=900").json()["items"]}
    assert weights == {1: 5, 2: 0}


def test_a_guest_keeps_their_visit_when_they_sign_in(location):
    client = client_for(fitted("ials"), store=location)

    def listed(**asked):
        return items_of(posted(client, "/recommend", **asked))

    shown = posted(client, "/recommend", session="cookie")
    send(client, {"session": "cookie", "item": 5}, {"session": shown["session"], "item": 6})
    assert listed(session="cookie") == listed(history=[5, 6]) != items_of(shown)
    expected = fitted("ials").rank({"user": [9] * 3, "item": [5, 6, 7]})[9]
    assert listed(user=9, session="cookie", history=[7]) == expected != listed(user=9)
    send(client, {"user": 9, "session": "cookie", "item": 7})
    for asked in ({"user": 9}, {"session": "cookie"}, {"user": 9, "session": "cookie"}):
        assert listed(**asked) == expected
        assert sorted(stored_items(client, **asked)) == [5, 6, 7]


@pytest.mark.parametrize("reading", READINGS)
def test_a_model_trained_on_the_store_is_given_only_what_came_later(location, tmp_path, reading):
    model, log = shop("ials", reading)
    log.write_csv(tmp_path / "history.csv")
    twice = log.head(5).with_columns(pl.col("time").cast(pl.String)).to_dicts()
    early = {"user": 3, "item": 1, "event": "purchase", "rating": 4, "time": day(101)}
    late = early | {"item": 2, "time": day(50)}
    client = client_for(model, store=location)
    send(client, *twice, early)
    both = rw.read_interactions([location, tmp_path / "history.csv"], **READINGS[reading])
    send(client, late)

    def as_frame(event):
        return pl.DataFrame([event]).with_columns(pl.col("time").str.to_datetime())[log.columns]

    by_hand = rw.Interactions.from_frame(pl.concat([log, as_frame(early)]), **READINGS[reading])
    newer, expected = model.clone().fit(both), model.clone().fit(by_hand).rank(as_frame(late))
    assert len(both.events) == len(by_hand.events)
    newer.save(tmp_path / "newer.rw")
    client = client_for(rw.load(tmp_path / "newer.rw"), store=location)
    scores = [entry["score"] for entry in posted(client, "/recommend", user=3)["items"]]
    assert scores == pytest.approx(expected.score) and stored_items(client, user=3) == [2]


def test_the_token_and_the_origin_guard_every_route_that_writes(tmp_path):
    bodies = {
        "/events": {"events": [{"user": 1, "item": 1}]},
        "/items": {"items": [{"item": 1, "stock": 1}]},
        "/forget": {"user": 2},
    }
    guarded = client_for(fitted("popular"), store=tmp_path / "events.db", token="secret")
    local = client_for(fitted("popular"), store=tmp_path / "events.db")
    for path, body in bodies.items():
        assert guarded.post(path, json=body).status_code == 401
        for origin in ("http://other.example", "http://testserver:81", "null"):
            assert local.post(path, json=body, headers={"Origin": origin}).status_code == 403
    assert stored_items(local, user=1) == []
    for path, body in bodies.items():
        assert local.post(path, json=body, headers={"Origin": "http://testserver"}).is_success


def test_while_the_database_is_down_lists_are_served_and_events_are_refused(postgres):
    url = postgres.new_schema()
    with TestClient(rw.create_app(fitted("ials"), store=url)) as client:
        send(client, {"user": 1, "item": 5, "id": "before"})
        before = posted(client, "/recommend", user=1)
        postgres.stop()
        try:
            during = posted(client, "/recommend", user=1)
            refused = client.post("/events", json={"events": [{"user": 1, "item": 6}]})
            assert client.get("/ready").is_success
        finally:
            postgres.start()
        assert items_of(during) == items_of(before) and "may be missing" in during["warnings"][0]
        assert refused.status_code == 503 and PASSWORD not in refused.text + during["warnings"][0]
        clicked = items_of(during)[0]
        send(client, {"user": 1, "item": clicked, "session": during["session"]})
        assert stored_items(client, user=1) == [clicked, 5]
    # The list was kept until it could be stored.
    assert len(rw.read_clicks(url).to_judgments()) == 1


def test_items_change_at_once_on_every_worker_and_after_a_restart(location):
    model = fitted("msd")
    one, other = (client_for(model, store=location) for _ in range(2))
    first, second, third = model.rank()[1][:3]
    changes = [{"item": first, "stock": 0}, {"item": second, "retired": True}]
    posted(one, "/items", items=[*changes, {"item": third, "tags": ["Sale"], "title": "Bargain"}])
    posted(one, "/items", items=[{"item": second, "stock": 9}])
    for client in (other, client_for(model, store=location)):
        answer = posted(client, "/recommend", user=1, n=100)
        assert not {first, second} & set(items_of(answer))
        [entry] = [each for each in answer["items"] if each["item"] == third]
        assert (entry["title"], entry["tags"]) == ("Bargain", ["Sale"])
        assert third not in items_of(posted(client, "/recommend", user=1, exclude_tags=["Sale"]))
    posted(one, "/items", items=[{"item": first, "stock": 1}])
    assert items_of(posted(other, "/recommend", user=1))[0] == first


def test_a_null_clears_a_field_whether_it_was_trained_or_posted(tmp_path):
    items = {"item": ["mug", "pot"], "title": ["Mug", "Pot"], "tags": ["Sale", "Sale"]}
    model = rw.Popular().fit({"user": [1, 2, 3], "item": ["mug", "mug", "pot"]}, items=items)
    client = client_for(model, store=tmp_path / "events.db")
    posted(client, "/items", items=[{"item": "mug", "title": "Cup", "stock": 0}])
    posted(client, "/items", items=[{"item": "mug", "title": None, "stock": None, "tags": []}])
    for each in (client, client_for(model, store=tmp_path / "events.db")):
        listed = posted(each, "/recommend", history=[])["items"]
        assert [(e.get("title"), e["tags"]) for e in listed] == [(None, []), ("Pot", ["Sale"])]
        assert items_of(posted(each, "/recommend", history=[], exclude_tags=["Sale"])) == ["mug"]


def test_a_history_that_is_merged_once_is_its_own_persons_and_keeps_its_warning(tmp_path):
    model = fitted("ials")
    client = client_for(model, store=tmp_path / "events.db")
    same = [{"item": item, "time": day(0)} for item in (5, "unheard of")]
    send(client, *(event | {"user": user} for user in (1, 2) for event in same))
    for user in (1, 2, 1):
        answer = posted(client, "/recommend", user=user)
        assert items_of(answer) == model.rank({"user": [user], "item": [5]})[user]
        assert "unheard of" in answer["warnings"][0]


@cache
def by_titles():
    products = {"item": ["mug", "pot", "hat"], "title": ["Red mug", "Blue teapot", "Wool hat"]}
    log = {"user": [1, 2, 3], "item": ["mug", "pot", "hat"]}
    return rw.Content().fit(log, items=rw.Items.from_frame(products, text="title"))


def test_a_posted_item_is_listed_and_its_earlier_events_count(tmp_path):
    client = client_for(by_titles(), store=tmp_path / "events.db")
    send(client, {"user": "new", "item": "cap"})
    added = [{"item": "jug", "title": "Red jug"}, {"item": "cap", "title": "Wool cap"}]
    assert posted(client, "/items", items=added)["warnings"] == []
    assert items_of(posted(client, "/recommend", user=1))[0] == "jug"
    assert items_of(posted(client, "/recommend", user="new"))[0] == "hat"


def test_an_item_that_the_model_cannot_list_is_named(tmp_path):
    client = client_for(fitted("popular"), store=tmp_path / "events.db")
    [warning] = posted(client, "/items", items=[{"item": "jug", "tags": ["Drama"]}])["warnings"]
    assert "--new-items" in warning and "jug" in warning
    unlike = [{"item": 1, "vector": [1]}, {"item": 2, "vector": [1, 2]}]
    assert "one length" in client.post("/items", json={"items": unlike}).text
