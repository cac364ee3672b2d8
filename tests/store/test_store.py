"""The store by itself, on both databases."""

import sqlite3
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

import rankwise as rw
from rankwise.store import schema
from rankwise.store.location import shown
from rankwise.store.records import NewEvent, ServedList, StoredEvents
from rankwise.store.store import Store
from tests.databases import PASSWORD

THEN = 1.7e9


@pytest.fixture
def store(location):
    with Store(location, create=True) as store:
        yield store


def event(user, item, **fields):
    return NewEvent(user, item, fields.pop("time", THEN), **fields)


def served(session, person, when=THEN):
    entries = [{"item": "tea", "position": 1, "score": 1.0}]
    return ServedList(session, when, person, person, "m", "/recommend", None, entries)


def read(store, after=0):
    blocks = store.events_between(after, store.head().position)
    return [StoredEvents(*row) for block in blocks for row in zip(*block, strict=True)]


def pairs(store, after=0):
    return [(each.person, each.item) for each in read(store, after)]


def test_an_id_counts_once_and_an_event_without_one_each_time(store):
    batch = [event("ann", "tea", id="1"), event("ann", "tea", id="1"), event("ann", "jam")]
    assert [store.add_events(batch)[:2] for _ in range(2)] == [(2, 1), (1, 2)]
    assert pairs(store) == [("ann", "tea"), ("ann", "jam"), ("ann", "jam")]


def test_events_that_fill_several_blocks_are_each_read_once(store, monkeypatch):
    monkeypatch.setattr("rankwise.store.store._READ_AT_ONCE", 3)
    store.add_events([event("ann", str(at)) for at in range(7)])
    assert [len(block.item) for block in store.events_between(1, 7)] == [3, 3]
    assert pairs(store) == [("ann", str(at)) for at in range(7)]


def test_a_reader_beside_several_writers_skips_nothing_and_repeats_nothing(location):
    def write(writer):
        with Store(location, create=True) as own:  # they also race to create it
            for at in range(25):
                own.add_events([event("ann", f"{writer}-{at}"), event("ann", f"{at}", id=f"{at}")])

    with ThreadPoolExecutor(3) as pool, Store(location, create=True) as store:
        writers, seen, position = [pool.submit(write, name) for name in "abc"], [], 0
        while True:
            finished, last = all(each.done() for each in writers), store.head().position
            seen += [item for block in store.events_between(position, last) for item in block.item]
            position = last
            if finished:
                break
            time.sleep(0.002)
    assert [each.result() for each in writers] == [None] * 3
    assert sorted(seen) == sorted(
        f"{who}{at}" for who in ("a-", "b-", "c-", "") for at in range(25)
    )


def test_a_guests_events_join_the_first_user_who_signs_in(store):
    store.add_events([event(None, "tea", session="s"), event(None, "pot", session="other")])
    before = store.head().position
    store.add_events([event(None, "jam", session="s"), event("ann", "mug", session="s")])
    store.add_events([event(None, "lid", session="s"), event("bob", "cup", session="s")])
    assert pairs(store, before) == [
        *[("ann", item) for item in ("tea", "jam", "mug", "lid")],
        ("bob", "cup"),
    ]
    assert [each.first_position for each in read(store)[:3]] == [None, 1, None]
    assert (store.owner_of("s"), store.owner_of("other")) == ("bob", "visit-other")
    assert store.peek("s") == (store.head().position, "bob", False)


def test_an_event_that_names_a_list_is_its_persons_whichever_comes_first(store):
    store.add_events([event(None, "early", session="list1")])
    for _ in range(2):
        store.add_lists([served("list1", "ann"), served("list2", "visit-s")])
    store.add_events([event(None, "late", session="list1"), event(None, "tea", session="list2")])
    assert pairs(store) == [("ann", "early"), ("ann", "late"), ("visit-s", "tea")]
    store.add_events([event("bob", "jam", session="s"), event(None, "pot", session="list2")])
    assert pairs(store)[2:] == [("bob", "tea"), ("bob", "jam"), ("bob", "pot")]
    assert store.peek("list1")[2]


def test_an_erased_persons_past_stays_out_and_they_may_come_back(store):
    store.add_events([event("ann", "tea", session="s"), event("bob", "tea")])
    store.add_lists([served("list1", "visit-s")])
    assert store.erase(["ann"]) == ({"ann", "visit-s"}, 1, 1)
    store.scrub()
    store.add_lists([served("list2", "ann")])
    later = event("ann", "pot", time=time.time() + 1)
    assert store.add_events([event("ann", "tea"), later]) == (1, 0, 1)
    assert pairs(store) == [("bob", "tea"), ("ann", "pot")] and not store.peek("list2")[2]


def test_erasure_leaves_no_bytes_in_any_of_sqlites_files(tmp_path):
    with (
        Store(tmp_path / "events.db", create=True) as store,
        Store(store.location.address) as other,
    ):
        for turn in range(10):
            people = [f"person-{(7 * at + turn) % 300:03}" for at in range(300)]
            store.add_events([event(who, f"item-of-{who}", id=f"{who}/{turn}") for who in people])
        other.peek(None)  # another worker stays connected
        store.erase([f"person-{at:03}" for at in range(100)])
        store.scrub()
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"person-0" not in content and b"person-100" in content


def test_pruning_goes_by_when_things_happened(store):
    now = time.time()
    times = {"old": now - 100, "new": now, "in a log's own unit": 7}
    store.add_events([event("ann", item, time=when) for item, when in times.items()])
    store.add_lists([served("list1", "ann", now - 100), served("list2", "ann", now)])
    assert store.prune(now - 50) == (1, 1)
    assert [item for _, item in pairs(store)] == ["new", "in a log's own unit"]


def test_an_items_changes_are_laid_over_each_other(store):
    store.change_items([("tea", {"title": "Tea", "stock": 3}), ("jam", {})])
    before = store.head().position
    store.change_items([("tea", {"stock": 1}), ("tea", {"stock": 0})])
    assert store.items_after(before) == {"tea": {"title": "Tea", "stock": 0}}


def test_a_store_from_a_later_release_is_refused(store, location):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE rankwise_store SET version = 2")
    with pytest.raises(rw.RankwiseError, match=r"version 2.*Upgrade"):
        Store(location, create=True)


@pytest.mark.skipif(sys.platform == "win32", reason="reads the files' modes")
def test_only_its_owner_can_read_the_files(tmp_path):
    with Store(tmp_path / "50% of #1?.db", create=True) as store:
        store.add_events([event("ann", "tea")])
        assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600] * 3


def test_a_file_of_another_kind_is_left_as_it_was(tmp_path):
    (tmp_path / "log.csv").write_text("user,item\n" * 100)
    with pytest.raises(rw.RankwiseError, match="not a database"):
        Store(tmp_path / "log.csv", create=True)
    assert (tmp_path / "log.csv").read_text() == "user,item\n" * 100
    with closing(sqlite3.connect(tmp_path / "own.db")) as own:
        own.execute("CREATE TABLE orders (user, item)")
    with pytest.raises(rw.RankwiseError, match="holds no store"):
        Store(tmp_path / "own.db")
    assert Store.find(tmp_path / "own.db") is None


def test_a_store_whose_tables_were_emptied_by_hand_is_a_clear_error(tmp_path):
    with Store(tmp_path / "events.db", create=True) as store, store.database.writing() as writing:
        writing.execute(schema.head.delete())
    with pytest.raises(rw.RankwiseError, match=r"Cannot use .*events\.db"):
        Store(tmp_path / "events.db")


@pytest.mark.parametrize(
    ("typed", "instead"),
    [
        (PASSWORD, "hunter2"),
        (PASSWORD, "hunter2@127.0.0.1"),
        (PASSWORD, "hunter2%zz"),
        (f"shop:{PASSWORD}", "127.0.0.1:hunter2/x"),
        (f":{PASSWORD}", ""),
    ],
)
def test_no_message_holds_a_password(postgres, typed, instead):
    url = postgres.url.replace(typed, instead) + "?password=hunter2" * (not instead)
    with pytest.raises(rw.RankwiseError) as raised:
        Store(Path(url))
    assert "hunter2" not in f"{raised.value} {shown(url)}" and "***" in str(raised.value)


def test_threads_that_have_ended_leave_no_connections_behind(tmp_path):
    def open_files():
        return [each for each in psutil.Process().open_files() if tmp_path.name in each.path]

    with Store(tmp_path / "events.db", create=True) as store, ExitStack() as threads:
        store.head()
        before = len(open_files())
        for _ in range(8):  # each lives on, so that no later one takes its id
            threads.enter_context(ThreadPoolExecutor(1)).submit(store.head).result()
        threads.close()
        assert len(open_files()) == before
    assert not open_files()
