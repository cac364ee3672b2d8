"""Posted events, many users at once, and the look-ups behind the page."""

import cProfile
import pstats
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.serve.app import service_for
from rankwise.serve.limits import Limits
from rankwise.serve.options import Options
from rankwise.serve.releases import Release
from rankwise.serve.schemas import RecommendRequest
from rankwise.serve.users.routes import recommend
from tests.models import RECOMMENDERS, films, fit, fitted
from tests.serve.helpers import client_for, items_of, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

START = datetime(2024, 1, 1)
TYPES = ["view", "Cart", "purchase", "wishlist"]
READINGS = {
    "types": {"events": "view=1,cart=3,purchase=10", "hide": "purchase"},
    "ratings": {"min_rating": 3, "weight": "rating"},
    "counts": {"weight": "count"},
}


def random_events(rng, count, days):
    return pl.DataFrame(
        {
            "item": rng.zipf(1.3, count) % 40,
            "rating": rng.integers(1, 6, count),
            "event": rng.choice(TYPES, count),
            "time": [START + timedelta(days=day) for day in rng.uniform(*days, count)],
        }
    )


@cache
def shop(model, reading):
    rng = np.random.default_rng(0)
    log = random_events(rng, 3000, (0, 100)).with_columns(user=rng.integers(100, size=3000))
    models = {"ials": rw.IALS(factors=8, iterations=3), "sequence": rw.Sequential(horizon="14d")}
    return models[model].fit(rw.Interactions.from_frame(log, **READINGS[reading])), log


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("name", ["ials", "sequence"])
def test_posted_events_give_the_list_that_a_frame_of_them_gives(name, reading):
    model, rng = shop(name, reading)[0], np.random.default_rng(1)
    client = client_for(model)
    for user in [None, 3, 4, None, 1000]:
        events = random_events(rng, 12, (90, 120))
        history = events.with_columns(pl.col("time").cast(pl.String)).to_dicts()
        answer = posted(client, "/recommend", user=user, history=history)
        run = model.rank(events.with_columns(user=user or 2000))
        assert items_of(answer) == run[user or 2000]
        assert [entry["score"] for entry in answer["items"]] == pytest.approx(run.score)


def test_events_that_are_left_out_are_named():
    history = [{"item": 1, "event": "wishlist"}, "no such item", 2]
    warnings = posted(client_for(shop("ials", "types")[0]), "/recommend", history=history)[
        "warnings"
    ]
    assert "wishlist" in warnings[0] and "no such item" in warnings[1]


def test_a_history_is_the_users_latest_events():
    model, log = shop("sequence", "counts")
    latest = log.filter(user=3).sort("time", descending=True).head(4)
    history = client_for(model).get("/history?user=3&limit=4").json()
    assert items_of(history) == latest["item"].to_list()
    assert history["items"][0]["time"].startswith(str(latest["time"][0].date()))


def test_many_users_get_what_each_would_get_alone():
    client, users = client_for(fitted("users")), [5, "stranger", "7", 5]
    together = posted(client, "/recommend/batch", users=users, n=12)["queries"]
    for user, answer in zip(users, together, strict=True):
        alone = posted(client, "/recommend", user=user, n=12)
        assert (answer["query"], answer["items"]) == (alone["query"], alone["items"])
        assert answer["forecasts"] == [pytest.approx(alone["forecasts"][0])]
    assert [answer.get("unknown_user", False) for answer in together] == [False, True, False, False]


def test_a_refit_of_the_callers_model_changes_no_answer():
    model = fit(RECOMMENDERS["ials"])
    client, before = client_for(model), model.rank()[1]
    model.fit(films()[0].split(0.5)[0])
    assert items_of(posted(client, "/recommend", user=1)) == before != model.rank()[1]


@pytest.mark.parametrize("name", ["users", "msd", "stack with msd"])
def test_a_list_is_made_without_the_table_library(name):
    service = service_for(fitted(name), None, Release("m", 0), Options(Limits()))
    bodies = [
        {"user": 2},
        {"user": "stranger", "n": 5},
        {"history": [1, {"item": 2, "rating": 5}], "strength": 0.2},
        {"user": 2, "exclude": [1], "exclude_tags": ["Drama"], "max_per_group": 2},
    ]
    for _ in range(2):  # the first round may fill caches
        with cProfile.Profile() as profile:
            for body in bodies:
                recommend(service, RecommendRequest(**body))
    called = {name for file, _, name in pstats.Stats(profile).stats if "polars" in file}
    assert not called


PRODUCTS = {"item": ["mug", "pot", "hat"], "Description": ["Red mug", "Blue teapot", "Wool hat"]}
ADDED = {"item": ["jug"], "Description": ["Red jug"]}


@cache
def by_titles():
    log = {"user": [1, 2, 3], "item": ["mug", "pot", "hat"]}
    return rw.Content().fit(log, items=rw.Items.from_frame(PRODUCTS, text="Description"))


@pytest.mark.parametrize("strength", [None, 0.01])
def test_new_items_in_a_request_are_listed_and_explained_for_that_request_only(strength):
    client, jug = client_for(by_titles()), [{"item": "jug", "title": "Red jug"}]
    expected = by_titles().with_items(ADDED).rank(users=[1], explain=True).to_frame()
    answer = posted(client, "/recommend", user=1, new_items=jug, explain=True, strength=strength)
    assert items_of(answer) == expected["item"].to_list() and items_of(answer)[0] == "jug"
    assert answer["items"][0]["because"] == expected["because"][0]
    assert items_of(posted(client, "/similar", item="jug", new_items=jug))[0] == "mug"
    assert "jug" not in items_of(posted(client, "/recommend", user=1))


def test_a_model_that_cannot_list_new_items_says_so():
    asked = {"user": 1, "new_items": [{"item": "jug", "tags": ["Drama"]}]}
    assert "--new-items" in client_for(fitted("popular")).post("/recommend", json=asked).text


def test_items_added_to_a_watched_file_are_listed(serve, tmp_path):
    pl.DataFrame(PRODUCTS).write_csv(tmp_path / "items.csv")
    server = serve(by_titles(), "--items", tmp_path / "items.csv", "--watch")
    assert "jug" not in items_of(posted(server, "/recommend", user=1))
    with (tmp_path / "items.csv").open("a") as file:
        file.write("jug,Red jug\n")
    server.wait_for("Now serving")
    assert items_of(posted(server, "/recommend", user=1))[0] == "jug"
    assert [found["item"] for found in server.get("/items?search=JUG").json()] == ["jug"]
