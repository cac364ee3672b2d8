import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import rankwise as rw
from rankwise.cluster import shards
from rankwise.cluster.connection import RemoteParts, Workers
from rankwise.cluster.files import FileFormat
from rankwise.cluster.sides import ClusterSides
from rankwise.core.parts import Parts
from rankwise.data.log.histories import Histories
from rankwise.data.log.reading import Reading
from rankwise.io.finding import files_of
from rankwise.io.style import Style
from rankwise.synthetic.ratings import generate_ratings
from rankwise.synthetic.shop import generate_shop
from rankwise.tuning.journal import fingerprint
from tests.logs import shoppers
from tests.models import queries

RATINGS, FILMS = generate_ratings(600, 300, 20_000)
SHOP, PRODUCTS = generate_shop(300, 120, 9000)
LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "silence_logs": 50,
}


@pytest.fixture(scope="module")
def client():
    local = LocalCluster(n_workers=2, **LOCAL)
    with local, Client(local, set_as_default=False) as connected:
        yield connected


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """A log by day: each user is spread over the files, and some pairs repeat in later ones."""
    folder, rows = tmp_path_factory.mktemp("log"), RATINGS.sample(fraction=1, shuffle=True, seed=0)
    rows = pl.concat([rows, rows[:500].with_columns(rating=pl.lit(1, pl.Int64))])
    for day, part in enumerate(rows.iter_slices(4100)):
        (folder / f"day={day}").mkdir()
        part.write_parquet(folder / f"day={day}/part.parquet")
    return folder


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A log in no order, with ratings, a bot, rows with no time, guests, and an empty part."""
    folder, rng = tmp_path_factory.mktemp("shop"), np.random.default_rng(0)
    rows = pl.concat(
        [
            SHOP,
            *[SHOP[:1].with_columns(user=pl.lit(999, pl.Int64), event=pl.lit("purchase"))] * 3000,
        ]
    )
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    rows = rows.with_columns(rating=rng.integers(1, 6, rows.height))
    rows = rows.with_columns(
        pl.when(pl.int_range(pl.len()) % 500 > 0).then("time"),
        pl.when(pl.int_range(pl.len()) % 700 > 1).then("user"),
    )
    for number, part in enumerate([rows[:0], *rows.iter_slices(4100)]):
        part.write_parquet(folder / f"part-{number}.parquet")
    return folder


def agreement(first, second):
    assert first.queries.to_list() == second.queries.to_list()
    return np.mean(first.to_frame()["item"].to_numpy() == second.to_frame()["item"].to_numpy())


@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (rw.RankALS(), None),
        (rw.IALS(factors=48), "rating"),
        (rw.Diversified(rw.RankALS(iterations=4), "plapdq-max", strength=1e-4), None),
        (rw.Diversified(rw.IALS(factors=8), "tilt", strength=1.0), "count"),
    ],
    ids=repr,
)
def test_two_workers_give_one_machines_lists(client, parts, model, weight, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "MOST_ENTRIES", 6000)
    reading = {"min_rating": 3, "weight": weight}
    alone = model.clone().fit(rw.read_interactions(parts, **reading), items=FILMS)
    with rw.Cluster(client) as cluster:
        spread = cluster.fit(model, parts, items=FILMS, **reading)
        listed = cluster.rank(spread, exclude_tags="Drama")
    assert agreement(listed, alone.rank(exclude_tags="Drama")) > 0.98
    spread.save(tmp_path / "model.rw")
    assert agreement(rw.load(tmp_path / "model.rw").rank(exclude_tags="Drama"), listed) > 0.999


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize(
    ("task", "reading"),
    [
        ({"horizon": "28d", "repeats": True}, {"weight": "count"}),
        ({"horizon": "next"}, {"events": "view=1,cart=3,purchase=10", "hide": "purchase"}),
        ({"horizon": "14d"}, {"weight": "rating", "min_rating": 3}),
        ({"repeats": True}, {"events": "cart=1,purchase=4"}),
    ],
    ids=str,
)
def test_windows_repeats_and_event_weights_are_as_on_one_machine(
    client, shop, task, reading, tmp_path
):
    model = rw.IALS(factors=8, **task)
    alone = model.clone().fit(rw.read_interactions(shop, **reading))
    new = SHOP[-200:].with_columns(pl.col("user") + 250, rating=4)
    with rw.Cluster(client) as cluster:
        cluster.fit(model, shop, **reading).save(tmp_path / "model.rw")
        spread = rw.load(tmp_path / "model.rw")
        with_new_events = cluster.rank(spread, new)
    assert spread.pipeline_.stage.reading == alone.pipeline_.stage.reading
    assert fingerprint(spread.pipeline_.stage.histories) == fingerprint(
        alone.pipeline_.stage.histories
    )
    assert agreement(spread.rank(), alone.rank()) > 0.99
    assert agreement(with_new_events, alone.rank(new)) > 0.99
    assert spread.rank(users=["stranger"])["stranger"] == alone.rank(users=["stranger"])["stranger"]


def test_the_command_passes_event_types_on_and_says_what_the_workers_found(
    client, shop, cli, monkeypatch
):
    monkeypatch.setattr("rankwise.sources.trends._MOST_EVENTS", 5000)
    flags = ["--events", "view=1,purchase=5", "--hide", "purchase", "--horizon", "28d"]
    flags += ["--guests", "none", "--min-rating", "0"]
    train = ["train", shop, "--model", "ials", "--set", "factors=8", *flags, "--out"]
    said = cli(*train, "spread.rw", "--cluster", client.scheduler.address).err
    for remark in ("does not name: cart", "guests", "have no time", "limited: 999"):
        assert remark in said
    cli(*train, "alone.rw")
    assert agreement(rw.load("spread.rw").rank(), rw.load("alone.rw").rank()) > 0.99


@pytest.mark.parametrize("model", [rw.Again(), rw.Sequential(), rw.Trending()], ids=repr)
def test_models_that_go_by_time_rank_on_a_cluster(client, model):
    model = model.clone(horizon="28d").fit(SHOP)
    rules = {"pin": [{"user": 300, "item": 5, "position": 2}], "exclude": [1, 2]}
    with rw.Cluster(client) as cluster:
        assert cluster.rank(model, **rules).to_frame().equals(model.rank(**rules).to_frame())


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("horizon", [None, "none"])
def test_a_stack_is_as_on_one_machine_though_a_worker_is_lost(
    client, horizon, tmp_path, monkeypatch
):
    log = generate_shop(1200, 150, 30_000)[0].select("user", "item", "time")
    burst = log[-1:].select("item", "time").join(log.select("user").unique(), how="cross")
    for at, part in enumerate(pl.concat([log, burst], how="diagonal").iter_slices(9000)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    monkeypatch.setattr(shards, "MOST_ENTRIES", 12_000)
    monkeypatch.setattr("rankwise.stack.fitting._FEWEST_SAMPLED", 0)
    for name in ("_MOST_SAMPLED", "_EVENTS_TO_TELL"):
        monkeypatch.setattr(f"rankwise.stack.fitting.{name}", 7000)
    monkeypatch.setattr("rankwise.sources.trends._MOST_EVENTS", 7000)
    monkeypatch.setattr("rankwise.sources.scorer_model._EVENTS_TO_TELL", 7000)
    model = rw.Stack(horizon=horizon, factors=8, ease_regularisation=50, trees=10, candidates=20)
    alone = model.clone().fit(rw.read_interactions(tmp_path), items=PRODUCTS)
    summed, total = [], Parts.total

    def watched(parts, work, *arguments, **options):
        summed.extend(len(part) for part in parts.values if isinstance(part, Histories))
        return total(parts, work, *arguments, **options)

    def with_a_loss(parts, work, *arguments, **options):
        if work.__name__ == "_counts" and not killed:
            killed.append(max(client.has_what().items(), key=lambda held: len(held[1]))[0])
            os.kill(client.run(os.getpid)[killed[0]], signal.SIGKILL)
        return remote_total(parts, work, *arguments, **options)

    killed, remote_total = [], RemoteParts.total
    monkeypatch.setattr(Parts, "total", watched)
    monkeypatch.setattr(RemoteParts, "total", with_a_loss)
    with rw.Cluster(client) as cluster:
        spread = cluster.fit(model, tmp_path, items=PRODUCTS)
        listed = cluster.rank(spread)
    assert spread.pipeline_.stage.scorer.combiner.rescaling is not None
    client.wait_for_workers(2)
    assert bool(killed) == (horizon is None)
    assert 0 < max(summed) < 600  # the client sums over samples alone
    assert agreement(listed, alone.rank()) > 0.98


def test_workers_write_a_folder_of_lists_and_replace_nothing_else(client, shop, cli):
    cluster, quick = ["--cluster", client.scheduler.address], ["--set", "trees=5"]
    assert "Report card" in cli("train", shop, *cluster, *quick, "--out", "m.rw").err
    cli("rank", "m.rw", "--explain", "--out", "one.parquet")
    for n in (30, 20):
        cli("rank", "m.rw", *cluster, "-n", n, "--explain", "--out", "lists")
    one, parts = pl.read_parquet("one.parquet"), pl.read_parquet("lists")
    assert len(list(Path("lists").iterdir())) == 2 and parts.columns == one.columns
    assert (parts["item"] == one["item"]).mean() > 0.99 and not list(Path().glob(".lists*"))
    assert (
        "holds more than earlier lists"
        in cli("rank", "m.rw", *cluster, "--out", shop, status=2).err
    )


def test_a_folder_of_the_users_own_lists_or_inputs_is_not_replaced(cli):
    rw.Popular().fit(SHOP).save("m.rw")
    Path("daily").mkdir()
    rank = ["rank", "m.rw", "--cluster", "local", "--out", "daily"]
    SHOP.select("item").write_parquet("daily/lists-000000.parquet")
    assert "holds an input" in cli(*rank, "--exclude", "daily/lists-000000.parquet", status=2).err
    Path("daily/lists-000000.parquet").rename("daily/lists-20261228.parquet")
    assert "holds more than earlier lists" in cli(*rank, status=2).err


def test_new_items_get_vectors_as_on_one_machine(client, tmp_path):
    known = SHOP.filter(pl.col("item") > 20)
    for number, part in enumerate(known.iter_slices(4100)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    model = rw.IALS(factors=8, new_items=True)
    with rw.Cluster(client) as cluster:
        spread = cluster.fit(model, tmp_path, items=PRODUCTS)
    alone = model.fit(known, items=PRODUCTS)
    assert agreement(*(each.rank(n=5, only=range(1, 21)) for each in (spread, alone))) > 0.95


def test_a_backtest_on_a_cluster_gives_one_machines_table(client, shop, cli):
    command = ["backtest", shop, "--model", "ease", "--horizon", "28d", "--windows", 2, "--repeats"]
    assert cli(*command, "--cluster", client.scheduler.address).out == cli(*command).out


def test_what_a_cluster_cannot_train_is_refused_before_it_starts(cli, shop, monkeypatch):
    monkeypatch.delattr(rw.Cluster, "__init__")
    command = ["train", shop, "--model", "sequence", "--cluster", "local", "--out", "m.rw"]
    assert "trains stack, ials and rankals, not sequence" in cli(*command, status=2).err


@pytest.mark.parametrize(("label", "likes"), [("clicked", 2), ("liked", 1)])
def test_a_view_in_a_later_file_leaves_a_click_as_on_one_machine(client, tmp_path, label, likes):
    (tmp_path / "1.csv").write_text(f"user,item,{label},time\n1,a,1,1\n2,b,1,2\n")
    (tmp_path / "2.csv").write_text(f"user,item,{label},time\n1,a,0,5\n2,a,0,6\n")
    spread = rw.Cluster(client).fit(rw.RankALS(factors=1, iterations=1), tmp_path)
    alone = rw.RankALS(factors=1, iterations=1).fit(rw.read_interactions(tmp_path))
    assert (
        spread.pipeline_.stage.histories.like_count
        == alone.pipeline_.stage.histories.like_count
        == likes
    )


@pytest.mark.parametrize(
    ("column", "cells", "reading"),
    [
        ("rating", [5, 5, 5, 5, 1], {"min_rating": 3, "columns": "liked=clicked"}),
        ("event", ["buy", "buy", "view", "buy", "dislike"], {}),
    ],
)
def test_a_later_dislike_takes_back_a_click_but_a_view_does_not(
    client, tmp_path, column, cells, reading
):
    rows = {"user": [1, 2, 1, 3, 2], "item": list("abacb"), "clicked": [1, 1, 0, 1, 1]}
    log = pl.DataFrame(rows | {column: cells, "time": range(5)})
    log[:2].write_csv(tmp_path / "1.csv")
    log[2:].write_csv(tmp_path / "2.csv")
    spread = rw.Cluster(client).fit(rw.RankALS(factors=1, iterations=1), tmp_path, **reading)
    alone = rw.RankALS(factors=1, iterations=1).fit(rw.read_interactions(tmp_path, **reading))
    assert (
        spread.pipeline_.stage.histories.items.to_list()
        == alone.pipeline_.stage.histories.items.to_list()
        == ["a", "c"]
    )


def test_the_task_is_inferred_as_on_one_machine(client, cli):
    log = shoppers()
    log[::2].write_csv("1.csv")
    log[1::2].write_csv("2.csv")
    train = ["train", "1.csv", "2.csv", "--model", "rankals", "--no-card"]
    train += ["--set", "factors=1", "--set", "iterations=1"]
    for where in [[], ["--cluster", client.scheduler.address]]:
        assert "--no-repeats" in cli(*train, *where, "--out", "m.rw").err
        task = rw.load("m.rw").task_
        assert (task.horizon, task.repeats) == ("28d", True)


def test_a_horizon_needs_times(client, tmp_path):
    for name in "ab":
        SHOP.drop("time").write_parquet(tmp_path / f"{name}.parquet")
    with rw.Cluster(client) as cluster, pytest.raises(rw.RankwiseError, match="--columns time="):
        cluster.fit(rw.IALS(horizon="7d"), tmp_path)


def test_no_worker_is_given_all_the_interactions(client, parts):
    form = FileFormat(Reading(), None, Style.of())
    found = shards.read_shards(Workers(client), list(map(str, files_of(parts))), form)
    sizes = [len(part.result().item) for part in found.parts.values]
    assert sum(sizes) == len(RATINGS) and max(sizes) < 0.55 * len(RATINGS)


@pytest.mark.parametrize("method", ["msd", "xquad"])
def test_diversifying_in_blocks_changes_nothing(client, method):
    run = rw.RankALS().fit(RATINGS).rank(n=60)
    options = {"method": method, "gain": 0.01, "history": RATINGS}
    with rw.Cluster(client) as cluster:
        varied = cluster.diversify(run, FILMS, **options)
    assert varied.to_frame().equals(rw.diversify(run, FILMS, **options).to_frame())


def test_the_commands_take_an_address(client, parts, cli):
    there = ["--cluster", client.scheduler.address]
    cli("train", parts, "--model", "rankals", "--out", "m.rw", *there)
    assert cli("rank", "m.rw", *there).out == cli("rank", "m.rw").out
    rw.write(queries(), "queries.txt")
    study = [
        "study",
        "forecast",
        "queries.txt",
        "--ranker",
        "ranksvm",
        "--forecaster",
        "wig",
        "--fold",
        1,
        "-m",
        "p@5",
    ]
    cli(*study, "--out", "spread", *there)
    cli(*study, "--out", "alone")
    assert Path("spread/results.csv").read_text() == Path("alone/results.csv").read_text()


def test_a_workers_refusal_reaches_the_user(client, cli):
    Path("bad.csv").write_text("user,item,rating\n1,2,3\n1,3,good\n")
    command = ["train", "bad.csv", "--model", "ials", "--out", "m.rw"]
    assert "line 3" in cli(*command, "--cluster", client.scheduler.address, status=2).err


def test_training_finishes_when_a_worker_is_killed_midway(client, parts, monkeypatch):
    plain_step, steps = ClusterSides.solve_items, []

    def step(*arguments):
        steps.append(client.run(os.getpid) if len(steps) == 4 else None)
        if steps[-1]:
            busiest = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            os.kill(steps[-1][busiest], signal.SIGKILL)
        return plain_step(*arguments)

    monkeypatch.setattr(ClusterSides, "solve_items", step)
    with rw.Cluster(client) as cluster:
        spread = cluster.fit(rw.RankALS(), parts)
    assert len(steps) == 10 and set(client.run(os.getpid).values()) != set(steps[4].values())
    assert agreement(spread.rank(), rw.RankALS().fit(rw.read_interactions(parts)).rank()) > 0.98


def test_a_worker_that_joins_later_imports_the_package_before_any_task():
    with LocalCluster(n_workers=1, **LOCAL) as local, Client(local, set_as_default=False) as client:
        first = set(client.nthreads())
        with rw.Cluster(client):
            local.scale(2)
            client.wait_for_workers(2, timeout=120)
            [later] = set(client.nthreads()) - first
            question = "'rankwise.cluster' in __import__('sys').modules"
            assert client.submit(eval, question, workers=later).result()


def test_losing_the_only_worker_is_said_and_then_fails_with_the_cause(parts, monkeypatch):
    plain_step = ClusterSides.solve_items

    def step(*arguments):
        worker.kill()
        return plain_step(*arguments)

    monkeypatch.setattr(ClusterSides, "solve_items", step)
    with LocalCluster(n_workers=0, **LOCAL) as local:
        # With no nanny, nothing starts it again.
        flags = ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--nthreads", "1"]
        flags += ["--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, *flags]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
            try:
                local.wait_for_workers(1, timeout=120)
                with (
                    rw.Cluster(local.scheduler_address, patience=1) as cluster,
                    pytest.warns(rw.RankwiseWarning, match="is gone. Waiting 1 s for another"),
                    pytest.raises(rw.RankwiseError, match=r"was lost, and none joined in 1 s"),
                ):
                    cluster.fit(rw.RankALS(), parts)
            finally:
                worker.kill()
