"""Accuracy on logs that are cut by time, beside "buy it again" and implicit.

rankwise runs on its defaults. implicit is tuned on the window before the test window. `again` is
also shown at whichever half-life is best on the test window, which favours it. Only users with a
history are judged. Intervals are 95%, paired over users.
"""

import time

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks import peers, real

GAIN = 0.1
HALF_LIVES = ["14d", "30d", "60d", "90d", "120d", "180d", "270d", "365d", "3650d"]


def cut(log, horizon, repeats):
    """Return training, and what its users did next: everything, or only what was new to them."""
    train, test = log.split(horizon=horizon)
    test = test if repeats else test.new_to(train)
    return train, test.keep(train.users.find(test.users)[test.user] >= 0)


def implicit_lists(train, users, settings):
    factors, confidence, ridge = settings
    seen = peers.matrix_of(train)
    model = peers.fit_implicit(seen, factors, 15, confidence, ridge)
    blocks = np.array_split(train.users.find(users), len(users) // 4000 + 1)
    runs = [peers.run_of(train, b, model.user_factors, model.item_factors, seen) for b in blocks]
    return rw.Run.from_frame(pl.concat([run.to_frame() for run in runs]))


def tuned_implicit(train, users, horizon, measure):
    earlier, valid = cut(train, horizon, repeats=False)
    moves = [
        lambda at, f=f**way, c=c**way, r=r**way: (min(int(at[0] * f), 256), at[1] * c, at[2] * r)
        for f, c, r in [(1, 1, 2), (1, 2, 2), (2, 1, 1)]
        for way in (1, -1)
    ]

    def score(settings):
        return rw.evaluate(valid, implicit_lists(earlier, valid.users, settings), measure)[measure]

    return implicit_lists(train, users, peers.climb((64, 8.0, 64.0), moves, score))


def fitted(models, train, items):
    """Return each model, fitted, and the seconds that took."""
    for model in models:
        start = time.perf_counter()
        yield model.fit(train, items=items), time.perf_counter() - start


def table(job, test, runs, seconds, measure, items):
    """Yield a row for each run, compared with the first."""
    measures = [measure, "ild@" + measure.split("@")[1]]
    found = rw.evaluate(test, runs, measures, items=items)
    base = found[next(iter(runs)), measure]
    gaps = {r["run"]: r for r in found.significance().to_dicts() if r["measure"] == measure}
    for name in runs:
        gap = gaps.get(name) if base else None
        spread = gap and (gap["high"] - gap["low"]) / 2 / base
        yield {
            "job": job,
            "lists": name,
            **{each: f"{found[name, each]:.4f}" for each in measures},
            "against the first": f"{gap['difference'] / base:+.1%} ± {spread:.1%}" if gap else "",
            "training, s": f"{seconds[name]:.0f}" if name in seconds else "",
        }


def ours(models, train, test, items):
    runs, seconds, by_name = {}, {}, {}
    for model, took in fitted(models, train, items):
        name = f"`{model.kind}`"
        runs[name], seconds[name], by_name[name] = model.rank(users=test.users), took, model
    return runs, seconds, by_name["`stack`"]


def retail(data, scale):
    log = real.fewer_users(rw.read_interactions(data / "online-retail" / "events.parquet"), scale)
    titles = pl.read_csv(data / "online-retail" / "items.csv")
    words = pl.col("title").str.to_lowercase().str.extract_all(r"\w+")
    items = rw.Items.from_frame(titles.select("item", tags=words))

    train, test = cut(log, "28d", repeats=True)
    tried = {at: rw.Again(half_life=at).fit(train).rank(users=test.users) for at in HALF_LIVES}
    found = rw.evaluate(test, tried, "ndcg@20")
    best = max(tried, key=lambda at: found[at, "ndcg@20"])
    models = [kind(horizon="28d", repeats=True) for kind in (rw.Trending, rw.Again, rw.Stack)]
    runs, seconds, _ = ours(models, train, test, items)
    runs = {f"`again` at its best, {best}": tried[best]} | runs
    yield from table("online-retail, all purchases", test, runs, seconds, "ndcg@20", items)

    train, test = cut(log, "28d", repeats=False)
    models = [kind(horizon="28d") for kind in (rw.Trending, rw.IALS, rw.Sequential, rw.Stack)]
    runs, seconds, stack = ours(models, train, test, items)
    runs = {"implicit, tuned": tuned_implicit(train, test.users, "28d", "ndcg@20")} | runs
    # ILD needs no held-out likes, so the strength is found with no look at them.
    theirs = rw.evaluate(test, runs["implicit, tuned"], "ild@20", items=items)["ild@20"]
    wanted = theirs + min(GAIN, (1 - theirs) / 2)
    deep = stack.rank(n=100, users=test.users)
    plain = rw.evaluate(test, deep, "ild@20", items=items)["ild@20"]
    runs["`stack` + `msd`"] = rw.diversify(deep, items, gain=max(wanted - plain, 0))
    yield from table("online-retail, first purchases", test, runs, seconds, "ndcg@20", items)


def beauty(data, scale):
    log = real.fewer_users(
        rw.read_interactions(data / "amazon-beauty" / "events.csv.gz"), scale, 1000
    )
    items = rw.read_items(data / "amazon-beauty" / "items.csv.gz")
    train, test = cut(log, "next", repeats=False)
    runs, seconds, _ = ours(
        [rw.Sequential(horizon="next"), rw.Stack(horizon="next")], train, test, items
    )
    runs = {"implicit, tuned": tuned_implicit(train, test.users, "next", "ndcg@10")} | runs
    yield from table("amazon-beauty, next item", test, runs, seconds, "ndcg@10", items)


def measure(data, scale=1.0):
    yield from retail(data, scale)
    yield from beauty(data, scale)
