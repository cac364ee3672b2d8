"""Whole jobs from the command line, with files in and out, beside a script of the peers.

Linux only. `python -m benchmarks.jobs --scale 0.1 default ials` runs two on a tenth of the users.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import polars as pl

import rankwise as rw
from benchmarks import shapes
from benchmarks.__main__ import markdown
from benchmarks.stages import STAGES
from benchmarks.timing import THREADS, in_a_process
from rankwise.synthetic.documents import generate_documents

DIVERSE = "--items items.csv --gain 0.05"
RECOMMENDERS = {
    "default": "events.csv",
    "ials": "events.csv --model ials",
    "untimed": "likes.csv",
}
JOBS = [*RECOMMENDERS, "forecast", "search"]
DAYS, HORIZON_DAYS, JUDGED_USERS = 365, 28, 20_000
QUERIES, FEATURES = 2000, 50

_POOLS = ("RANKWISE", "POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM")
_ENVIRONMENT = os.environ | {f"{pool}_THREADS": str(THREADS) for pool in _POOLS}
_HERE = f"sys.path.append({str(Path(__file__).parents[1])!r})\n"
_WATCHED = """
from benchmarks import stages
stages.record("stages.json")
from rankwise.cli.main import main
main(sys.argv[1:])
"""


class Cost(NamedTuple):
    seconds: float
    peak: int
    stages: Counter

    def then(self, other):
        """Return the cost of both, one after the other."""
        peak = max(self.peak, other.peak)
        return Cost(self.seconds + other.seconds, peak, self.stages + other.stages)


def command(folder, line):
    seconds, peak = in_a_process(*line.split(), code=_HERE + _WATCHED, cwd=folder, env=_ENVIRONMENT)
    stages = json.loads((folder / "stages.json").read_text(encoding="utf-8"))
    return Cost(seconds, peak, Counter(stages))


def script(folder, name, *files):
    code = f"{_HERE}from benchmarks.scripts.{name} import main; main(*sys.argv[1:])"
    return Cost(*in_a_process(*files, code=code, cwd=folder, env=_ENVIRONMENT), Counter())


def write_logs(folder, shape):
    """Write a year's log as of its last day and of the day after, and return the weeks that follow.

    The times are random, so a job for a horizon has its real cost, and nothing to gain by them.
    """
    span = DAYS + 1 + HORIZON_DAYS
    likes, items = shapes.generate(shape._replace(likes=shape.likes * span // DAYS))
    events = shapes.at_random_times(likes, span)
    day = (pl.col("time") - shapes.FIRST_DAY).dt.total_days()
    for prefix, days in [("", DAYS), ("next-", DAYS + 1)]:
        events.filter(day < days).write_csv(folder / f"{prefix}events.csv")
        events.filter(day < days).drop("time").write_csv(folder / f"{prefix}likes.csv")
    items.write_csv(folder / "items.csv")
    later = events.filter(day > DAYS).join(events.filter(day < DAYS), "user", how="semi")
    users = later.select("user").unique().sort("user").head(JUDGED_USERS)
    users.write_csv(folder / "users.csv")
    return later.join(users, "user").drop("time"), rw.Items.from_frame(items)


def quality(folder, truth, items):
    lists = pl.read_csv(folder / "lists.csv").filter(pl.col("query").is_in(truth["user"].implode()))
    found = rw.evaluate(truth, rw.Run.from_frame(lists), ["ndcg@20", "ild@20"], items=items)
    return {"nDCG@20": f"{found['ndcg@20']:.4f}", "ILD@20": f"{found['ild@20']:.3f}"}


def whole_job(name, cost, peers):
    speed = f"{peers.seconds / cost.seconds:.2f}×"
    return {"job": name, "seconds": cost.seconds, "speed-up": speed, "peak, MB": cost.peak}


def by_stage(name, cost):
    return {"seconds of": name} | {
        stage: f"{cost.stages[stage]:.1f}" for stage in [*STAGES, "other"]
    }


def recommending(folder, names, scale):
    """Yield each table's rows, by the table's name."""
    judge = write_logs(folder, shapes.MOVIELENS_20M.scaled(scale))
    peers = script(folder, "diverse_lists", "likes.csv", "items.csv", "lists.csv")
    yield (
        "lists",
        whole_job("pandas, implicit and pyversity", peers, peers) | quality(folder, *judge),
    )
    for name in (name for name in RECOMMENDERS if name in names):
        train = f"train {RECOMMENDERS[name]} {DIVERSE}"
        full = command(folder, f"{train} --out model.rw")
        whole = full.then(command(folder, "rank model.rw --out lists.csv"))
        reached = quality(folder, *judge)
        yield "lists", whole_job(name, whole, peers) | reached
        yield "stages", by_stage(name, whole)

        if name == "default" and "forecast" in names:
            more = command(folder, f"{train} --forecast ndcg@20 --out forecast.rw")
            times = {"without, s": full.seconds, "with --forecast, s": more.seconds}
            yield "forecast", times | {"it adds": f"{more.seconds / full.seconds - 1:.0%}"}

        # A full run on the next day's log would differ from this one by a day in 365.
        log = RECOMMENDERS[name].split()[0]
        again = command(folder, f"train next-{log} --previous model.rw --out model.rw")
        command(folder, "rank model.rw --users users.csv --out lists.csv")
        times = {"full, s": full.seconds, "a day later, s": again.seconds}
        speed = {"speed-up": f"{full.seconds / again.seconds:.2f}×"}
        before, after = reached["nDCG@20"], quality(folder, *judge)["nDCG@20"]
        accuracy = {"nDCG@20, full": before, "nDCG@20, a day later": after}
        yield "retraining", {"`train`": name} | times | speed | accuracy
        yield "stages", by_stage(f"{name}, retrained", again)


def searching(folder, scale):
    queries = max(round(QUERIES * scale), 40)
    test = generate_documents(queries, FEATURES, seed=1)[0]
    rw.write(generate_documents(queries, FEATURES)[0], folder / "train.txt")
    rw.write(test, folder / "test.txt")

    def accuracy():
        found = rw.evaluate(test.to_judgments(), rw.read_run(folder / "run.csv"), "ndcg@10")
        return {"nDCG@10": f"{found['ndcg@10']:.4f}"}

    peers = script(folder, "ranked_documents", "train.txt", "test.txt", "run.csv")
    yield "search", whole_job("scikit-learn and LightGBM, no forecasts", peers, peers) | accuracy()
    cost = command(folder, "train train.txt --forecast ndcg@10 --out model.rw")
    cost = cost.then(command(folder, "rank model.rw test.txt --out run.csv"))
    cost = cost.then(command(folder, "forecast model.rw test.txt --out forecasts.csv"))
    yield "search", whole_job("lambdamart, with forecasts", cost, peers) | accuracy()
    yield "stages", by_stage("search", cost)


def measure(scale=1.0, names=None):
    """Kernels must be compiled already, or their compiling counts as start-up."""
    tables = {"lists": [], "search": [], "forecast": [], "retraining": [], "stages": []}
    names = names or (JOBS if scale >= 0.01 else ["default", "search"])
    recommends = any(name in RECOMMENDERS for name in names)
    with tempfile.TemporaryDirectory() as folder:
        found = list(recommending(Path(folder), names, scale)) if recommends else []
        found += searching(Path(folder), scale) if "search" in names else []
    for table, row in found:
        tables[table].append(row)
    for rows in tables.values():
        yield from rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jobs", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--scale", type=float, default=1.0, help="Times the users or queries.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(JOBS):
        parser.error(f"there is no job {', '.join(unknown)}")
    print(markdown(measure(options.scale, options.names)))
