"""Reading an experiment from a store, whose history may be untidy."""

import json
from unittest import mock

import numpy as np
import pytest

import rankwise as rw
from rankwise.store.records import NewEvent, ServedList
from rankwise.store.store import Store
from tests.reports.test_commands import text_in

CARDS = {"control": ["nDCG@20", "90 users", 0.2, 0.1], "new": ["nDCG@20", "90 users", 0.25, 0.375]}


class Shop:
    """Writes a store as a server would, at the times given."""

    def __init__(self, path):
        self.path, self.store = path, Store(path, create=True)

    def show(self, time, arms, share=0.5, name="spring"):
        shares = {"control": 1 - share, "new": share}
        setup = {"name": name, "shares": shares, "interleaved": False, "cards": CARDS}
        setup = json.dumps(setup | {"served": {"control": ["a.rw", None], "new": ["b.rw", None]}})
        lists = []
        for user, arm in arms.items():
            entries = [{"item": 7, "forecast": 0.6 if arm == "new" else 0.5}]
            about = f"s{time}-{user}", time, str(user), "q", "m", "/recommend"
            lists.append(ServedList(*about, arm, entries, arm and setup))
        self.store.add_lists(lists)

    def click(self, time, users, session=None):
        with mock.patch("time.time", return_value=time):
            self.store.add_events(
                [NewEvent(str(user), "7", time, "click", session=session) for user in users]
            )

    def clicks(self):
        frame = rw.experiment(self.path, "clicks").to_frame()
        return dict(frame["arm", "value"].iter_rows())


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path / "events.db")
    with shop.store:
        yield shop


def test_a_store_with_no_experiment_says_how_to_start_one(shop):
    shop.show(10, {1: None})
    with pytest.raises(rw.RankwiseError, match="Serve with --arm"):
        shop.clicks()


def test_only_events_between_a_users_first_list_and_the_end_count(shop):
    shop.show(10, {1: "control"})
    shop.click(15, [1, 2])
    shop.show(20, {2: "new"})
    shop.show(30, {1: None, 2: None})
    shop.click(35, [1, 2])
    assert shop.clicks() == {"control": 1, "new": 0}


def test_users_whom_a_raised_share_moved_are_not_in_two_arms(shop):
    shop.show(10, {user: "control" if user else "new" for user in range(10)}, share=0.1)
    shop.click(15, range(10))
    shop.show(20, {user: ["new", "control"][user % 2] for user in range(10)})
    found = rw.experiment(shop.path)
    assert found.decision == "go on" and "shares changed" in repr(found)
    assert shop.clicks() == {"control": 0, "new": 0}


def test_a_guest_who_signs_in_keeps_their_outcomes(shop):
    shop.show(10, {"visit-abc": "new", 5: "control"})
    shop.click(15, ["ann"], session="abc")
    assert shop.clicks() == {"control": 0, "new": 1}


def test_earlier_events_narrow_the_interval_unasked(shop):
    habit = np.random.default_rng(0).integers(6, size=100)
    shop.click(5, np.repeat(np.arange(100), habit))
    shop.show(10, {user: ["control", "new"][user % 2] for user in range(100)})
    shop.click(15, np.repeat(np.arange(100), habit + np.arange(100) % 2))
    row = rw.experiment(shop.path, "clicks").to_frame().row(1, named=True)
    assert (row["low"], row["high"]) == pytest.approx((1, 1), abs=0.25)


def test_the_cards_and_forecasts_stand_beside_what_happened(shop, cli):
    shop.show(10, {user: ["control", "new"][user % 2] for user in range(8)})
    shop.click(15, [0, 2, 1, 3, 5])
    new = rw.experiment(shop.path).promises().filter(arm="new").drop("arm", "card_measure")
    assert new.row(0) == pytest.approx((0.25, 0.375, 0.25, 0.6, 0.2, 0.5))
    said = cli("experiment", shop.path, "--out", "report").err
    assert "gained +37.5%" in said and "forecast was 0.600" in said and "by +50.0%" in said


@pytest.mark.parametrize(
    ("clickers", "command"),
    [
        (range(1, 400, 2), "rankwise serve b.rw --store events.db"),
        (range(0, 400, 2), "rankwise serve a.rw --store events.db"),
        ([], "rankwise experiment events.db --out report"),
    ],
    ids=["ship", "stop", "go on"],
)
def test_the_report_opens_with_the_command_to_run_next(shop, cli, monkeypatch, clickers, command):
    monkeypatch.setattr("rankwise.reports.report.to_png", lambda figure: b"")
    shop.show(10, {user: ["control", "new"][user % 2] for user in range(400)})
    shop.click(15, [*range(40), *clickers])
    cli("experiment", "events.db", "--out", "report")
    assert text_in("report", "<code>(.*?)</code>") == command


def test_an_experiment_that_has_just_begun_goes_on(shop, tmp_path):
    shop.show(10, {1: "new"})
    found = rw.experiment(shop.path, ["clicks", "revenue/conversions"], out=tmp_path / "report")
    assert "too early" in repr(found) and "nan" not in repr(found)
