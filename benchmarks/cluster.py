"""The default path on local Dask workers, each under a cap on its memory. Linux only.

`train` and `rank` run as commands. Memory is the peak of a process's own pages, without the files
that it maps. Traffic is what loopback carried, so it counts every hop.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import psutil

import rankwise as rw
from benchmarks import shapes

EVENTS, DAYS, HORIZON_DAYS = 50_000_000, 365, 14  # the horizon that `train` infers
CAP = "4GB"
RANKED = 0.05  # of the users, since the rest cost the same for each


def write_log(folder, scale):
    """Write files of MovieLens 20M's shape, and return the next weeks of the first one's users."""
    events = (EVENTS * scale if scale >= 0.01 else 0) * (DAYS + HORIZON_DAYS) / DAYS
    files = max(round(events / shapes.MOVIELENS_20M.likes), 2)
    shape = shapes.MOVIELENS_20M.scaled(events / files / shapes.MOVIELENS_20M.likes)
    is_past = (pl.col("time") - shapes.FIRST_DAY).dt.total_days() < DAYS
    (folder / "log").mkdir()
    for crowd in reversed(range(files)):
        likes, items = shapes.generate(shape, crowd=crowd)
        log = shapes.at_random_times(likes, DAYS + HORIZON_DAYS, crowd)
        log.filter(is_past).write_parquet(folder / f"log/{crowd}.parquet")
    items.write_csv(folder / "items.csv")
    users = pl.DataFrame({"user": range(round(files * shape.users * RANKED))})
    users = users.join(pl.read_parquet(folder / "log", columns=["user"]), "user", how="semi")
    users.write_csv(folder / "users.csv")
    return log.filter(~is_past).join(users, "user").drop("time")


def loopback_megabytes():
    return int(re.search(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[1]) / 1e6


def own_megabytes(pid):
    try:
        memory = psutil.Process(pid).memory_info()
    except psutil.NoSuchProcess:
        return 0
    return (memory.rss - memory.shared) / 1e6


def watched(line, folder, cluster):
    command = [sys.executable, "-m", "rankwise", *line.split(), "--cluster"]
    start, sent, client, worker = time.perf_counter(), loopback_megabytes(), 0, 0
    with subprocess.Popen([*command, cluster.scheduler_address], cwd=folder) as running:
        while running.poll() is None:
            pids = [nanny.pid for nanny in cluster.workers.values() if nanny.pid]
            client = max(client, own_megabytes(running.pid))
            worker = max([worker, *map(own_megabytes, pids)])
            time.sleep(0.1)
    assert running.returncode == 0
    return {
        "seconds": round(time.perf_counter() - start),
        "the command's peak, MB": round(client),
        "a worker's peak, MB": round(worker),
        "traffic, MB": round(loopback_megabytes() - sent),
    }


def measure(scale=1.0):
    from distributed import LocalCluster

    with tempfile.TemporaryDirectory() as name:
        folder, earlier = Path(name), None
        truth, events = write_log(folder, scale), pl.scan_parquet(folder / "log").select(pl.len())
        size = {"events": f"{events.collect().item():,}"}
        for workers in (2, 1) if scale >= 0.1 else (1,):
            local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
            one_thread = dict.fromkeys(["RANKWISE_THREADS", "POLARS_MAX_THREADS"], "1")
            with LocalCluster(
                n_workers=workers, threads_per_worker=1, memory_limit=CAP, env=one_thread, **local
            ) as cluster:
                train = watched(
                    "train log --items items.csv --gain 0.05 --out m.rw", folder, cluster
                )
                rank = watched("rank m.rw --users users.csv --out lists", folder, cluster)
            lists = pl.read_parquet(folder / "lists")
            ndcg = rw.evaluate(truth, rw.Run.from_frame(lists), "ndcg@20")["ndcg@20"]
            came = lists.join(truth, left_on="query", right_on="user", how="semi")
            hits = came.join(truth, left_on=["query", "item"], right_on=["user", "item"]).height
            chance = (
                f"{came['chance'].mean():.2%} ({hits / len(came):.2%})" if "chance" in came else ""
            )
            same = "" if earlier is None else f"{(lists['item'] == earlier['item']).mean():.1%}"
            row, earlier = size | {"workers": workers}, lists
            yield row | {"job": "`train`"} | train
            job = {"job": f"`rank`, {lists['query'].n_unique():,} users"}
            yield (
                row
                | job
                | rank
                | {"nDCG@20": f"{ndcg:.4f}", "chance (real)": chance, "places the same": same}
            )
