"""What `train` reaches with no flags, beside hand-set flags and the baselines, on later events.

The hand-set model is told the test window's length, and to list repeats where the log has many.
Known users are judged, by all their later likes.
"""

import polars as pl

import rankwise as rw
from benchmarks import real

WINDOWS = {
    "online-retail": "28d",
    "deskdrop": "28d",
    "tmall": "14d",
    "globo": "1d",
    "ml-latest-small": "728d",
}


def compared(name, train, test, hand_set, measure):
    test = test.keep(train.users.find(test.users)[test.user] >= 0)
    default = rw.train(train)
    groups = {
        "no flags": [default],
        "hand-set": [rw.Stack(**flags).fit(train) for flags in hand_set],
        "baseline": [model.fit(train) for model in (rw.Trending(), rw.Again())],
    }
    row, runs = {"log": name, "measure": measure}, {}
    for group, models in groups.items():
        tried = {str(at): model.rank(users=test.users) for at, model in enumerate(models)}
        if tried:
            found = rw.evaluate(test, tried, measure)
            best = max(tried, key=lambda at: found[at, measure])
            runs[group], row[group] = tried[best], f"{found[best, measure]:.4f}"
        row.setdefault(group, "")
    found = rw.evaluate(test, {key: runs[key] for key in ("baseline", "no flags")}, measure)
    gap, base = found.significance().row(0, named=True), found["baseline", measure]
    task, spread = default.task_, (gap["high"] - gap["low"]) / 2 / base
    return row | {
        "which baseline": groups["baseline"][int(best)].kind,
        "gain over it": f"{gap['difference'] / base:+.0%} ± {spread:.0%}",
        "inferred": task.horizon + ", repeats" * task.repeats,
    }


def measure(data, scale=1.0):
    for name, window in real.some(WINDOWS.items(), scale):
        file = "ratings.csv" if name == "ml-latest-small" else "events.parquet"
        log = real.fewer_users(rw.read_interactions(data / name / file), scale)
        may_repeat = [False] if name in ("ml-latest-small", "globo") else [True]
        hand_set = [{"horizon": window, "repeats": each} for each in may_repeat]
        yield compared(name, *log.split(horizon=window), hand_set, "ndcg@20")

    rows = real.fewer_users(pl.read_parquet(data / "tafeng" / "events.parquet"), scale, 3000)
    parts = (rows.filter(split=side).drop("split") for side in ("train", "test"))
    yield compared("tafeng", *map(rw.Interactions.from_frame, parts), [], "recall@10")
    sessions = real.fewer_users(
        rw.read_interactions(data / "yoochoose" / "events.parquet"), scale, 2000
    )
    yield compared("yoochoose", *sessions.split(), [], "ndcg@20")
