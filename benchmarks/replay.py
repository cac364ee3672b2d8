"""Replaying a log's end through a server with a store, beside the best live trend.

Before each of a sample of the events, the server is asked for that user's list, and then the event
is posted. The trend gets whichever half-life is best on those very events, which favours it. Events
of an item that the user has had are not judged.
"""

import tempfile
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from fastapi.testclient import TestClient

import rankwise as rw

LAST_DAYS = {"globo": 1, "deskdrop": 30}
HALF_LIVES = 60.0 * 3 ** np.arange(1, 9)  # seconds
ASKED = 2000
DISCOUNT = 1 / np.log2(np.arange(10) + 2)


def replay(log, cut, count):
    """Return the nDCG@10 of each asked event: the server's, and the trend's at each half-life."""
    model = rw.Stack(horizon="next").fit(log.filter(pl.col("time") <= cut))
    codes = log["item"].rank("dense").to_numpy()
    seconds, later = log["time"].dt.epoch("ms").to_numpy() / 1e3, (log["time"] > cut).to_numpy()
    asked = later & (np.random.default_rng(0).random(len(log)) < count / later.sum())
    counts, seen, now = np.zeros((len(HALF_LIVES), codes.max() + 1)), defaultdict(set), seconds[0]
    waiting, ours, theirs = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        client = TestClient(rw.create_app(model, store=Path(folder, "events.db")))
        for at, (user, item) in enumerate(log.select("user", "item").iter_rows()):
            is_new = codes[at] not in seen[user]
            if asked[at] and is_new:
                if waiting:
                    client.post("/events", json={"events": waiting}).raise_for_status()
                    waiting.clear()
                answer = client.post("/recommend", json={"user": str(user), "n": 10}).json()
                listed = [str(entry["item"]) for entry in answer["items"]]
                ours.append(DISCOUNT[listed.index(str(item))] if str(item) in listed else 0)
                unseen = np.delete(counts, list(seen[user]), axis=1)
                place = (unseen > counts[:, [codes[at]]]).sum(axis=1)
                theirs.append(np.where(place < 10, DISCOUNT[place.clip(max=9)], 0))
            if later[at]:
                waiting.append({"user": str(user), "item": str(item), "time": seconds[at]})
            if seconds[at] > now + 10:
                counts *= np.exp2((now - seconds[at]) / HALF_LIVES)[:, None]
                now = seconds[at]
            counts[:, codes[at]] += is_new * np.exp2((seconds[at] - now) / HALF_LIVES)
            seen[user].add(codes[at])
    return np.array(ours), np.array(theirs)


def measure(data, scale=1.0):
    """At a small scale only the last events count, and the last tenth of those is replayed."""
    for name, days in LAST_DAYS.items():
        log = pl.read_parquet(data / name / "events.parquet", columns=["user", "item", "time"])
        log = log.sort("time", maintain_order=True)
        cut = log["time"].max() - timedelta(days)
        if scale < 1:
            log = log.tail(max(round(len(log) * scale), 2000))
            cut = log["time"][-len(log) // 10]
        ours, theirs = replay(log, cut, max(ASKED * scale, 30))
        best = theirs[:, theirs.mean(axis=0).argmax()]
        spread = 1.96 * (ours - best).std() / np.sqrt(len(ours)) / best.mean()
        yield {
            "log": name,
            "events judged": len(ours),
            "best live trend": f"{best.mean():.4f}",
            "`stack`, served": f"{ours.mean():.4f}",
            "gain": f"{ours.mean() / best.mean() - 1:+.1%} ± {spread:.1%}",
        }
