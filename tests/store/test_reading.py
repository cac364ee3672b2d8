"""A store, or a team's own table, wherever a log is read."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.io.stored_items import with_posted_items
from rankwise.store.database import Database
from rankwise.store.location import Location
from rankwise.store.records import NewEvent
from rankwise.store.store import Store
from tests.databases import PASSWORD
from tests.models import fitted, queries
from tests.serve.helpers import items_of, posted
from tests.serve.test_records import post_documents

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

NOON = datetime(2024, 3, 9, 12, tzinfo=UTC).timestamp()


def rows_of(data):
    events = data.events
    seconds = events.ticks() / events.clock.per_second - NOON
    people, items = events.users.text.gather(events.user), events.items.text.gather(events.item)
    return sorted(zip(people, items, seconds.tolist(), strict=True))


@pytest.mark.parametrize(
    "noon", ["2024-03-09 12:00:00", "2024-03-09T14:00:00+02:00", int(NOON), int(NOON) * 1000]
)
def test_a_row_in_a_file_and_the_store_counts_once_however_its_time_is_written(tmp_path, noon):
    rows = "".join(f"{user},tea,{noon}\n" for user in ("7.0", "8.0", "9.0", ""))
    (tmp_path / "history.csv").write_text(f"Buyer,Thing,When\n{rows}")
    with Store(tmp_path / "events.db", create=True) as store:
        store.add_events([NewEvent("7", "tea", NOON + late) for late in (0, 0, 60)])
        store.erase(["9"])
    paths = [tmp_path / "events.db", tmp_path / "history.csv"]
    data = rw.read_interactions(paths, columns="user=Buyer,item=Thing,time=When")
    assert rows_of(data) == [("7", "tea", 0), ("7", "tea", 0), ("7", "tea", 60), ("8", "tea", 0)]


def test_types_and_missing_ratings_mean_in_training_what_they_did_in_the_server(tmp_path):
    (tmp_path / "history.csv").write_text("user,item,rating\n1,tea,5\n1,jam,1\n")
    with Store(tmp_path / "events.db", create=True) as store:
        typed = [NewEvent("2", "tea", NOON, "dislike"), NewEvent("2", "pot", NOON, "impression")]
        store.add_events([NewEvent("2", "jam", NOON), *typed])
    data = rw.read_interactions([tmp_path / "history.csv", tmp_path / "events.db"], min_rating=4)
    assert data.likes().to_frame()["user", "item"].sort("user").rows() == [(1, "tea"), (2, "jam")]


def test_commands_take_a_store_and_print_no_password(cli, location):
    with Store(location, create=True) as store:
        assert "no events yet" in cli("train", location, "--out", "m.rw", status=2).err
        store.add_events([NewEvent(f"{at % 7}", f"{at % 5}", NOON + at) for at in range(20)])
    Path("run.csv").write_text("user,item,rank\n0,0,1\n")
    said = cli("train", location, "--model", "popular", "--out", "m.rw").err
    judged = cli("evaluate", location, "run.csv", "--measure", "p@1")
    assert "20 rows, 7 users, 5 items" in said and "0.142857" in judged.out
    assert PASSWORD not in said + judged.err + judged.out
    assert PASSWORD.encode() not in Path("m.rw").read_bytes()


def test_posted_items_are_laid_over_those_of_a_training(location):
    given = {"item": ["mug", "pot"], "title": ["Red mug", "Blue pot"], "tags": ["Sale", "Sale"]}
    given = rw.Items.from_frame(given, text="title", columns="tags=tags")
    with Store(location, create=True) as store:
        assert with_posted_items(given, [location, "history.csv"]) is given
        store.change_items([("jug", {"title": "Red jug"}), ("pot", {"stock": 0, "tags": None})])
    items = with_posted_items(given, [location])
    assert items.to_frame().rows() == [
        ("mug", "Red mug", ["Sale"], None),
        ("pot", "Blue pot", [], False),
        ("jug", "Red jug", [], None),
    ]
    assert rw.Content().fit({"user": [1, 2], "item": ["mug", "pot"]}, items=items).rank()[1] == [
        "jug"
    ]
    assert with_posted_items(None, [location]).to_frame()["available"].to_list() == [None, False]


@pytest.mark.parametrize("flags", [[], ["--items", "items.csv"]])
def test_training_on_a_store_takes_its_items(cli, flags):
    Path("items.csv").write_text("item,tags\nmug,blue\n")
    with Store("events.db", create=True) as store:
        liked = {"ann": "mug", "bob": "pot", "cy": "lid"}
        store.add_events([NewEvent(user, item, NOON) for user, item in liked.items()])
        red = [(item, {"tags": ["red"]}) for item in ("mug", "jug")]
        store.change_items([*red, ("pot", {"tags": ["green"]}), ("lid", {"stock": 0})])
        cli("train", "events.db", "--model", "content", *flags, "--out", "m.rw")
        assert rw.load("m.rw").rank()["ann"] == ["jug", "pot"]
        store.change_items([("jug", {"retired": True})])
    cli("train", "events.db", "--previous", "m.rw", "--out", "m.rw")
    assert rw.load("m.rw").rank()["ann"] == ["pot"]


def test_a_teams_own_table_is_a_log(location, tmp_path):
    with Database(Location.of(location), create=True) as database, database.writing() as own:
        own.exec_driver_sql('CREATE TABLE "Order lines" (user_id BIGINT, sku TEXT, date TIMESTAMP)')
        own.exec_driver_sql("CREATE TABLE other (id INTEGER)")
        values = ", ".join(f"({at}, 'tea', '2024-03-09 12:00:00')" for at in range(150))
        own.exec_driver_sql(f'INSERT INTO "Order lines" VALUES {values}')
    data = rw.read_interactions(f"{location}?table=Order lines")
    assert rows_of(data) == sorted((str(user), "tea", 0) for user in range(150))
    with pytest.raises(rw.RankwiseError, match=r"table=NAME.*Order lines"):
        rw.read_interactions(location)


def test_a_search_models_clicks_need_no_join_by_hand(cli, location):
    documents = queries(1)
    liked = set(documents.to_frame().filter(pl.col("grade") > 0)["query", "item"].rows())
    fitted("blend").save("m.rw")
    with TestClient(rw.create_app(fitted("blend"), store=location, log="log.jsonl")) as client:
        served = post_documents(client, documents, n=6)
        events = [
            {"session": each["session"], "item": item, "event": "click"}
            | ({} if (each["query"], item) in liked else {"event": "impression"})
            for each in served
            for item in items_of(each)
        ]
        posted(client, "/events", events=events)
    log = pl.read_ndjson("log.jsonl")
    clicks = [pair in liked for pair in log["query", "item"].rows()]
    log.with_columns(click=pl.Series(clicks)).write_ndjson("by_hand.jsonl")

    def judged(path):
        return rw.read_judgments(path).to_frame().cast({"query": pl.String}).sort("query", "item")

    assert judged(location).equals(judged("by_hand.jsonl"))
    cli("train", location, "--model", "ranksvm", "--out", "next.rw")
    assert rw.load("next.rw").features_.names == documents.features.names
    logged, stored = (cli("monitor", "m.rw", path, status=None) for path in ("log.jsonl", location))
    assert stored.out == logged.out != ""
