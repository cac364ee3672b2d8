import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import rankwise as rw
from rankwise.cluster import shards
from rankwise.cluster.sides import ClusterSides
from rankwise.io.generated import generate_ratings
from tests.models import queries

RATINGS, FILMS = generate_ratings(600, 300, 20_000)
LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "silence_logs": 50,
}


@pytest.fixture(scope="module")
def client():
    local = LocalCluster(2, **LOCAL)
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


def test_no_worker_is_given_all_the_interactions(client, parts):
    from rankwise.cluster.connection import Workers
    from rankwise.io.finding import files_of
    from rankwise.io.style import Style

    reading = shards.Reading(None, None, None, Style.of())
    found = shards.read_shards(Workers(client), list(map(str, files_of(parts))), reading, None)
    sizes = [len(part.result().item) for part in found.parts]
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
    with LocalCluster(1, **LOCAL) as local, Client(local, set_as_default=False) as client:
        first = set(client.nthreads())
        with rw.Cluster(client):
            local.scale(2)
            client.wait_for_workers(2, timeout=120)
            later = list(set(client.nthreads()) - first)
            question = "'rankwise.cluster' in __import__('sys').modules"
            assert client.submit(eval, question, workers=later).result()
