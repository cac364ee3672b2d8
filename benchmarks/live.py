"""A server with a SQLite store: events a second, a list's latency, and a restart on a long log.

The client shares the machine's cores with the server.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks import shapes
from benchmarks.servers.client import ask, get, post, served
from rankwise.store.records import NewEvent
from rankwise.store.store import Store

SHOP = shapes.Shape(users=5_000, items=4_000, likes=300_000)  # about that of Online Retail
END, EVENTS_PER_USER = 1_730_000_000, 10


def event(at, users):
    return {"id": f"e{at}", "user": at % users, "item": at * 7919 % SHOP.items, "time": END + at}


def timed(server, requests):
    """Return the replies, and the seconds of wall time and of the server's processors."""
    cpu, start = server.cpu_seconds(), time.perf_counter()
    replies = ask(server, requests)
    assert {reply.status for reply in replies} == {200}
    return replies, time.perf_counter() - start, server.cpu_seconds() - cpu


def rates(server, requests):
    """Only the first half of the users get events."""
    first = 0
    for size in (100, 1):
        starts = range(first, first + size * requests // 2, size)
        batches = [[event(at + each, requests // 2) for each in range(size)] for at in starts]
        replies, seconds, cpu = timed(server, [post("/events", {"events": b}) for b in batches])
        count = sum(json.loads(reply.body)["stored"] for reply in replies)
        first += count
        yield {
            "events in a request": size,
            "events a second": round(count / seconds),
            "per second of CPU": round(count / cpu),
        }


def latencies(name, plain, live, requests):
    """The two servers take turns, so that neither has the machine's better moments."""
    half = requests // 2
    for who, users in [("none", range(half, requests)), ("about 100", range(half))]:
        asking = [get(f"/recommend?user={user}") for user in users]
        turns = [
            [timed(server, asking[start : start + 50]) for server in (plain, live)]
            for start in range(0, half, 50)
        ]
        seconds = [[r.seconds for turn in turns for r in turn[side][0]] for side in (0, 1)]
        without, with_store = 1000 * np.median(seconds, axis=1)
        cpu = [sum(turn[side][2] for turn in turns) for side in (0, 1)]
        yield {
            "model": name,
            "user's stored events": who,
            "median with no store, ms": without,
            "with, ms": with_store,
            "ratio": with_store / without,
            "ratio of CPU": cpu[1] / cpu[0],
        }


def restart(model, folder, events):
    """The model has seen none of the events, which is the most that a restart can have to read."""
    path, users = Path(folder, "long.db"), events // EVENTS_PER_USER
    with Store(path, create=True) as store:
        for count in (0, events):
            for start in range(0, count, 10_000):
                block = (event(at, users) for at in range(start, start + 10_000))
                store.add_events(
                    [NewEvent(str(e["user"]), str(e["item"]), e["time"], id=e["id"]) for e in block]
                )
            start = time.perf_counter()
            with served(model, "--store", path) as server:
                yield {
                    "events to replay": f"{count:,}",
                    "seconds to start": time.perf_counter() - start,
                    "of CPU": server.cpu_seconds(),
                    "memory, MB": round(server.megabytes()),
                    "file, MB": round(path.stat().st_size / 1e6),
                }


def measure(requests=2000, events=10_000_000):
    likes, items = shapes.generate(SHOP)
    log = likes.with_columns(time=END - np.random.default_rng(0).integers(3e7, size=len(likes)))
    models = {"`ials`": rw.IALS(horizon="none", iterations=3), "`stack`": rw.Stack(horizon="28d")}
    with tempfile.TemporaryDirectory() as folder:
        path, store = Path(folder, "model.rw"), Path(folder, "events.db")
        for name, model in models.items():
            model.fit(log, items=items).save(path)
            is_new = not store.exists()
            with served(path) as plain, served(path, "--store", store) as live:
                if is_new:
                    yield from rates(live, requests)
                yield from latencies(name, plain, live, requests)
        yield from restart(path, folder, events)
