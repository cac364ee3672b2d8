"""What the gate of `train --previous` lets through, on real logs.

A model is trained on the oldest 90% of a log, and retrained five times with 2% more. Then its last
retraining is tried again with each fault. A log with no times is taken in a random order.
"""

import warnings

import polars as pl

import rankwise as rw
from benchmarks import real
from rankwise.core.errors import NotReplacedError

LOGS = {
    "online-retail": ("events.parquet", "timestamp"),
    "deskdrop": ("events.parquet", "time"),
    "tmall": ("events.parquet", "time"),
    "globo": ("events.parquet", "time"),
    "ml-latest-small": ("ratings.csv", "timestamp"),
    "citeulike": ("likes.csv.gz", None),
}
MODELS = ["ials", "stack"]
RUINED = {"ials": {"factors": 1, "iterations": 1, "regularisation": 1e-6, "alpha": 1e-3}}
RUINED["stack"] = {"combiner": "popular"}


def rows_of(data, name):
    file, time = LOGS[name]
    path = data / name / file
    log = pl.read_parquet(path) if file.endswith("parquet") else pl.read_csv(path)
    log = log.rename({"userId": "user", "movieId": "item"}, strict=False)
    return log.sample(fraction=1, shuffle=True, seed=0) if time is None else log.sort(time)


def retrained(log, previous, **settings):
    """Return the new model, or None if it was refused."""
    try:
        return rw.train(log, previous=previous, **settings)
    except NotReplacedError:
        return None


def trial(log, kind):
    def part(start, stop):
        return log[len(log) * start // 100 : len(log) * stop // 100]

    model, passed = rw.train(part(0, 90), model=kind, card=False), 0
    for stop in range(92, 101, 2):
        old, new = model, retrained(part(0, stop), model)
        model, passed = new or old, passed + (new is not None)
    window = rw.train(part(10, 90), previous=old, force=True)
    cases = {
        "another seed": retrained(log, old, seed=1),
        "rolling window": retrained(part(20, 100), window),
        "cut off by time": retrained(part(0, 90), old),
        "cut off by user": retrained(log.sort("user").head(len(log) * 8 // 10), old),
        "only new rows": retrained(part(98, 100), old),
        "items shuffled": retrained(log.with_columns(pl.col("item").shuffle(0)), old),
        "ruined settings": retrained(log, old, set=RUINED[kind]),
    }
    outcomes = {case: "refused" if new is None else "passed" for case, new in cases.items()}
    return {"ordinary, of 5": passed} | outcomes


def measure(data, scale=1.0):
    warnings.simplefilter("ignore", rw.RankwiseWarning)
    for name in real.some(LOGS, scale):
        for kind in real.some(MODELS, scale):
            log = real.fewer_users(rows_of(data, name), scale)
            yield {"log": name, "model": kind} | trial(log, kind)
