"""How often `monitor` finds a planted fault, and how often it raises an alarm without one.

Queries are dealt at random into training and later ones. Each day is a sample of the later ones.
A fault is found if there is an alarm, and for a feature if the largest shift is that feature's.
"""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks import real
from benchmarks.user_forecasts import shop_windows
from rankwise.monitoring import monitor

FAULTS = {"zeroed": 0, "doubled": 2, "times 1,000": 1000}


def feature_is_found(model, day, column, factor):
    values = day.values.copy()
    values[:, column] *= factor
    moved = monitor(model, replace(day, values=values)).moved
    return bool(moved) and moved[0].startswith(f"feature {day.features.names[column]}:")


def queries(data, splits, days):
    documents = rw.Documents.concat(list(next(real.mq2008_folds(data))))
    varying = np.flatnonzero(documents.values.std(axis=0) > 0)
    rng, found = np.random.default_rng(0), []
    for seed in range(splits):
        train, later = documents.split(0.4, seed=seed)
        model = rw.Forecaster(rw.LambdaMART()).fit(train)
        for _ in range(days):
            day = later.take(rng.permutation(len(later))[:150])
            row = {"unchanged": monitor(model, day).alarm}
            judged = monitor(model, day, truth=day)
            row |= {"with truth": judged.alarm, "holds": judged.verdict == "holds"}
            shuffled = replace(day, grade=rng.permutation(day.grade))
            row["grades shuffled"] = monitor(model, day, truth=shuffled).alarm
            for name, factor in FAULTS.items():
                row[name] = feature_is_found(model, day, rng.choice(varying), factor)
            found.append(row)
    yield alarms("MQ2008, 150 queries a day", found)


def users(data, name, count, days):
    """A day is some users' new events. The new mixes are half strangers, or the lighter users."""
    train, test, _ = next(real.splits(data, name))
    model, events = rw.Forecaster(rw.IALS()).fit(train), test.to_frame()
    known = model.model_.pipeline_.stage.histories
    light = known.users.take(np.argsort(np.diff(known.likes.offsets))[: len(known) // 2]).values
    everyone, found = events["user"].unique().sort(), []

    def alarm(among, day, strangers=0):
        chosen = among.sample(count, seed=day)
        rows = events.filter(pl.col("user").is_in(chosen.implode()))
        is_new = pl.col("user").is_in(chosen[:strangers].implode())
        return monitor(model, rows.with_columns(user=pl.col("user") + is_new * 10**7)).alarm

    for day in range(days):
        found.append(
            {
                "unchanged": alarm(everyone, day),
                "half new users": alarm(everyone, day, strangers=count // 2),
                "light users": alarm(everyone.filter(everyone.is_in(light.implode())), day),
            }
        )
    yield alarms(f"{name}, {count} users a day", found)


def shop(data):
    """The 28 days after training are real change, of a kind that should raise no alarm."""
    found = []
    for before, later in shop_windows(data):
        model = rw.Forecaster(rw.Again(horizon="28d", repeats=True), "ndcg@20").fit(before)
        known = later.join(before, "user", how="semi")
        cases = {"known users' events": {"data": known}, "with newcomers": {"data": later}}
        cases["as the truth"] = {"truth": later}
        found.append({case: monitor(model, **given).alarm for case, given in cases.items()})
    yield alarms("online-retail, the next 28 days", found)


def alarms(name, found):
    counts = {case: f"{sum(row[case] for row in found)} of {len(found)}" for case in found[0]}
    return {"alarms": name} | counts


def measure(data, scale=1.0):
    """At a small scale, one day of one split of the queries stands for them all."""
    warnings.simplefilter("ignore", rw.RankwiseWarning)
    splits, days = (max(round(count * scale), 1) for count in (4, 10))
    yield from queries(data, splits, days)
    if scale >= 0.1:
        yield from users(data, "ml-latest-small", 200, 2 * days)
        yield from shop(data)
