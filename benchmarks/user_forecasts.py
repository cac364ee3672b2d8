"""Forecasts for users: on later windows of a shop's log, on random splits, and for other lists."""

import math
import warnings
from datetime import timedelta
from itertools import islice

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks import real
from rankwise.forecast import skill

MEASURE = "ndcg@20"
HORIZON = timedelta(days=28)


def beside_the_truth(model, truth, n=None, strength=None):
    ranker = model.model_ if strength is None else model.model_.with_strength(strength)
    scores = rw.evaluate(truth, ranker.rank(n=n), MEASURE).per_query()
    return scores.join(model.predict(n=n, strength=strength), ["query", "measure"])


def figures(table):
    said, low, high, truth = (table[c].to_numpy() for c in ("forecast", "low", "high", "value"))
    return {
        "R²": skill.r2(said, truth),
        "τ": skill.kendall(said, truth),
        "coverage": skill.coverage(low, high, truth),
        "mean forecast": said.mean(),
        "mean truth": truth.mean(),
    }


def mean_of(rows):
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def shop_windows(data, scale=1.0):
    """Yield the log before each of its last three windows of 28 days, and that window."""
    log = pl.read_parquet(data / "online-retail" / "events.parquet").rename({"timestamp": "time"})
    users = log["user"].unique().sort()
    log = log.filter(
        pl.col("user").is_in(users.head(max(round(len(users) * scale), 150)).implode())
    )
    for back in real.some([3, 2, 1], scale):
        cut = log["time"].max() - back * HORIZON
        later = log.filter(pl.col("time") > cut, pl.col("time") <= cut + HORIZON)
        yield log.filter(pl.col("time") <= cut), later


def later_windows(data, scale, name, repeats="repeats"):
    kind = {"stack": rw.Stack, "again": rw.Again, "ials": rw.IALS, "ease": rw.EASE}[name]
    for before, later in shop_windows(data, scale):
        recommender = kind(horizon="28d", repeats=repeats == "repeats")
        model = rw.Forecaster(recommender, MEASURE).fit(before)
        if not recommender.repeats:
            later = later.join(before, ["user", "item"], how="anti")
        later = later.join(before, "user", how="semi")
        printed, everyone = model.skill_.row(0, named=True), model.predict()
        came = everyone["query"].is_in(later["user"].implode()).to_numpy().astype(float)
        yield (
            {"model": f"{name}, {repeats}", "cut": str(before["time"].max().date())}
            | {"printed R²": printed["r2"], "best simple τ, printed": printed["signal_kendall"]}
            | figures(beside_the_truth(model, rw.Interactions.from_frame(later)))
            | {"return's Brier": skill.mse(everyone["chance_of_return"].to_numpy(), came)}
            | {"the best single rate's": came.var()}
        )


def random_splits(data, scale, name, kind):
    recommender, found = {"ials": rw.IALS, "rankals": rw.RankALS, "ease": rw.EASE}[kind](), []
    for train, test, _ in islice(real.splits(data, name), math.ceil(real.SPLITS[name] * scale)):
        found.append(
            figures(beside_the_truth(rw.Forecaster(recommender, MEASURE).fit(train), test))
        )
    yield {"data": name, "model": kind} | mean_of(found)


def other_lists(data):
    train, test, items = next(real.splits(data, "anime"))
    model = rw.Forecaster(rw.Diversified(rw.IALS(), gain=0.05), MEASURE).fit(train, items=items)
    for n, strength in [
        (20, None),
        (20, 0),
        (20, 0.3),
        (10, None),
        (5, 0.3),
        (1, None),
        (50, None),
    ]:
        asked = {"n": n, "strength": "its own" if strength is None else strength}
        yield asked | figures(beside_the_truth(model, test, n, strength))


def measure(data, scale=1.0):
    """A small scale leaves out the later, slower cases of each table."""
    warnings.simplefilter("ignore", rw.RankwiseWarning)
    for case in real.some([("again",), ("stack",), ("ials", "new items")], scale):
        yield from later_windows(data, scale, *case)
    cases = [("ml-latest-small", "rankals"), ("ml-latest-small", "ials"), ("anime", "ials")]
    for case in real.some(cases, scale):
        yield from random_splits(data, scale, *case)
    if scale >= 1:
        yield from other_lists(data)
