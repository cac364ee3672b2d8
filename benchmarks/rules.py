"""The time that a rule's file adds to ranking, at three sizes. It should grow as the lines do."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks.timing import alternately
from rankwise.data.rule_table import BOOSTS, FILTER, PINS
from rankwise.io.readers import read_rule

USERS, ITEMS, LIKES = 50_000, 20_000, 1_000_000
LINES = [250_000, 500_000, 1_000_000]
KINDS = {"exclude": FILTER, "only": FILTER, "boost": BOOSTS, "pin": PINS}


def rule_lines(count, users, items):
    """Each user gets as many lines, for distinct items at distinct places."""
    line, rng = np.arange(count), np.random.default_rng(0)
    user, nth = line % users, line // users
    item = (rng.integers(items, size=users)[user] + 101 * nth) % items
    return pl.DataFrame({"user": user, "item": item, "amount": 1, "position": nth + 1})


def ruled(model, name, path):
    return model.rank(**{name: read_rule(path, KINDS[name])})


def measure(scale=1.0):
    rng, scale = np.random.default_rng(0), max(scale, 0.01)
    users, items, likes, *sizes = (round(size * scale) for size in (USERS, ITEMS, LIKES, *LINES))
    user = np.arange(likes) % users
    item = np.append(np.arange(items), (items * rng.random(likes - items) ** 3).astype(int))
    model = rw.IALS(factors=16, iterations=2, alpha=5, regularisation=20)
    model.fit({"user": user, "item": item})
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{count}.csv") for count in sizes]
        for count, path in zip(sizes, paths, strict=True):
            rule_lines(count, users, items).write_csv(path)
        for name in KINDS:
            jobs = [model.rank, *(partial(ruled, model, name, path) for path in paths)]
            plain, *others = (found.seconds for found in alternately(*jobs, repeats=1))
            times = {f"{n:,} lines": f"{s:.2f} s" for n, s in zip(sizes, others, strict=True)}
            yield {"Rule": f"`--{name}`", "No rule": f"{plain:.2f} s"} | times
