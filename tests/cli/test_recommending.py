import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import rankwise as rw
from rankwise.synthetic.ratings import generate_ratings

SMALL = ["--model", "ials", "--set", "factors=8"]


@pytest.fixture
def shop(cli):
    ratings, films = generate_ratings(200, 150, 5000)
    ratings.write_csv("ratings.csv")
    films.write_csv("films.csv")
    cli("train", "ratings.csv", *SMALL, "--min-rating", 3, "--items", "films.csv", "--out", "m.rw")
    return ratings, films


def test_the_command_gives_the_librarys_lists_and_says_what_it_read(cli, shop):
    said = cli("train", "ratings.csv", *SMALL, "--min-rating", 3, "--out", "again.rw").err
    assert "5,000 rows, 200 users" in said and "user=user" in said and "not liked" in said
    model = rw.IALS(factors=8).fit(rw.Interactions.from_frame(shop[0], min_rating=3))
    assert cli("rank", "again.rw", "-n", 7).table.equals(model.rank(n=7).to_frame())


def test_several_files_train_as_one(cli, shop):
    shop[0][:2000].write_parquet("a.parquet")
    shop[0][2000:].write_csv("b.tsv", separator="\t")
    cli("train", "b.tsv", "a.parquet", *SMALL, "--min-rating", 3, "--out", "two.rw")
    assert cli("rank", "two.rw").out == cli("rank", "m.rw").out


def test_todays_events_join_a_known_users_history(cli, shop):
    before = cli("rank", "m.rw").table.filter(query=5)["item"].to_list()
    today = pl.DataFrame({"user": 5, "item": before[:2], "rating": [5, 1]})
    today.write_csv("today.csv")
    after = cli("rank", "m.rw", "today.csv").table
    whole = pl.concat([shop[0].filter(user=5).drop("timestamp"), today], how="vertical_relaxed")
    expected = rw.load("m.rw").rank(whole.with_columns(user=pl.lit("twin")))["twin"]
    assert after["query"].unique().to_list() == [5] and after["item"].to_list() == expected
    assert not set(before[:2]) & set(expected)


def test_filters_come_from_files(cli, shop):
    Path("users.txt").write_text("3\n9\n")
    Path("banned.txt").write_text("\n".join(map(str, range(1, 40))))
    shop[1][:120].write_csv("stock.csv")
    filters = ["--users", "users.txt", "--only", "stock.csv", "--exclude", "banned.txt"]
    listed = cli(
        "rank", "m.rw", "-n", 8, *filters, "--exclude-tag", "Comedy", "--max-per-group", 1
    ).table
    listed = listed.join(shop[1], "item", maintain_order="left")
    assert listed["query"].to_list() == [3] * 8 + [9] * 8
    assert (
        listed["item"].is_between(40, 120).all()
        and not listed["genres"].str.contains("Comedy").any()
    )
    assert not listed.select("query", "studio").is_duplicated().any()


def test_a_diverse_model_gives_what_diversify_gives_and_keeps_its_strength(cli, shop):
    varied = ["--items", "films.csv", "--gain", 0.03, "-n", 10]
    cli(
        "train",
        "ratings.csv",
        *SMALL,
        "--min-rating",
        3,
        "--diversity",
        "msd",
        *varied,
        "--out",
        "v.rw",
    )
    cli("rank", "m.rw", "-n", 50, "--out", "plain.trec")
    assert cli("rank", "v.rw").out == cli("diversify", "plain.trec", *varied).out
    found = json.loads(cli("info", "v.rw", "--json").out)["diversity"]
    assert found["gain"] == pytest.approx(0.03, abs=0.002) and found["strength"] > 0


def test_a_split_by_time_holds_out_the_latest_rows(cli, shop):
    cli("split", "ratings.csv", "--by", "time", "--min-rating", 4, "--out", "parts")
    train, test = (pl.read_csv(f"parts/{name}.csv") for name in ("train", "test"))
    assert train["timestamp"].max() <= test["timestamp"].min()
    assert train.height + test.height == (shop[0]["rating"] >= 4).sum()
    assert test.height == pytest.approx(train.height / 4, abs=1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train ratings.csv --model ails", "Did you mean 'ials'"),
        ("train ratings.csv --model ials --set factor=8", "Did you mean 'factors'"),
        ("train ratings.csv --model ials --set factors=0", "factors must be"),
        ("train ratings.csv --model ials --gain-of ild@5", "--diversity"),
        ("train ratings.csv --model ials --diversity msd --gain 0.1", "--items"),
        ("train ratings.csv --model ials --min-rating 9", "--min-rating"),
        ("train ratings.csv --model lambdamart", "ratings.csv"),
        ("train absent.csv --model ials", "absent.csv"),
        ("rank ratings.csv", "ratings.csv"),
        ("rank m.rw --exclude-tag Wetsern", "Western"),
        ("similar m.rw 9999", "9999"),
        ("forecast m.rw", "--forecast"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_old_output(cli, shop, command, cause):
    Path("old.csv").write_text("precious")
    said = cli(*command.split(), "--out", "old.csv", status=2).err
    assert said.count("Error:") == 1 and cause in said
    assert Path("old.csv").read_text() == "precious"


def test_the_help_loads_nothing_heavy():
    code = "import sys; from rankwise.cli.main import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "typer" in loaded.split() and not {"numpy", "polars", "numba"} & set(loaded.split())


def test_plain_lists_load_no_rankers_and_no_measures(shop):
    code = (
        "import atexit, sys; from rankwise.cli.main import main\n"
        "atexit.register(lambda: print(*sys.modules)); main(['rank', 'm.rw', '--out', 'one.csv'])"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert Path("one.csv").exists() and "rankwise.sources" in loaded.split()
    assert not {"rankwise.rankers", "rankwise.measures", "sklearn"} & set(loaded.split())


def test_a_ban_that_could_match_no_item_is_refused(cli, shop):
    films = shop[1].rename({shop[1].columns[0]: "item"})
    films.with_columns(item="i" + pl.col("item").cast(str), seller=1).write_csv("other.csv")
    for rule in (["--exclude-tag", "Crime"], ["--max-per-group", 1]):
        assert "same ids" in cli("rank", "m.rw", "--items", "other.csv", *rule, status=2).err
    said = cli("train", "ratings.csv", *SMALL, "--items", "other.csv", "--out", "o.rw").err
    assert "ids match" in said


def test_the_tags_can_be_the_groups_too(cli, shop):
    rules = ["--group", "genres", "--max-per-group", 1, "--exclude-tag", "Crime"]
    lists = cli("rank", "m.rw", "--items", "films.csv", *rules).table
    lists = lists.join(shop[1], left_on="item", right_on=shop[1].columns[0])
    assert not lists["genres"].str.contains("Crime").any()
    assert lists.height and lists.select("query", "genres").is_unique().all()


@pytest.mark.parametrize("form", [dict, pl.DataFrame, pd.DataFrame, rw.Interactions.from_frame])
def test_a_filter_may_be_a_frame_or_a_noun(shop, form):
    model = rw.load("m.rw")
    plain = model.rank(users=[5], n=3)[5]
    given = form({"user": [5], "item": plain[:1]})
    assert model.rank(users=given, exclude=given, n=2)[5] == plain[1:]
    assert model.rank(users=given, only=given)[5] == plain[:1]
    assert model.similar(given, 2)[plain[0]] == model.similar(plain[:1], 2)[plain[0]]


def test_a_model_is_retrained_in_place(cli, shop):
    before = rw.load("m.rw")
    pl.concat([shop[0], shop[0][:30].with_columns(pl.col("user") + 900)]).write_csv("more.csv")
    again = ["train", "more.csv", "--previous", "m.rw", "--out", "m.rw"]
    assert "previous model is ials" in cli(*again, "--model", "ease", status=2).err
    assert "--tune" in cli(*again, *SMALL, "--tune", status=2).err
    assert "starts from what it learned" in cli(*again).err
    after = rw.load("m.rw")
    assert after.chosen_ == before.chosen_ and len(after.pipeline_.stage.histories) > len(
        before.pipeline_.stage.histories
    )
