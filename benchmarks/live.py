"""A server with a SQLite store: events a second, and a list's latency beside that with no store.

The client shares the machine's cores with the server.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks import shapes
from benchmarks.servers.client import ask, get, in_turns, post, served

SHOP = shapes.Shape(users=5_000, items=4_000, likes=300_000)  # about that of Online Retail
SMALLEST_SHOP = shapes.Shape(users=200, items=100, likes=3_000)
END, USERS, EVENTS_PER_USER = 1_730_000_000, 600, 100


def shop(scale):
    """Return a year's log that stops at `END`, and the items."""
    likes, items = shapes.generate(SHOP if scale >= 0.1 else SMALLEST_SHOP)
    ages = np.random.default_rng(0).integers(365 * 86_400, size=len(likes))
    return likes.with_columns(time=END - ages), items


def posts(start, stop, size, users, items):
    """Return the requests that post these events, `size` at a time."""
    item = np.random.default_rng(start).integers(items, size=stop - start).tolist()
    events = [
        {"id": f"e{at}", "user": at % users, "item": item[at - start], "time": END + at}
        for at in range(start, stop)
    ]
    return [post("/events", {"events": events[at : at + size]}) for at in range(0, len(item), size)]


def rate(server, size, requests):
    cpu, start = server.cpu_seconds(), time.perf_counter()
    replies = ask(server, requests)
    seconds, cpu = time.perf_counter() - start, server.cpu_seconds() - cpu
    count = sum(json.loads(reply.body)["stored"] for reply in replies)
    assert count == size * len(requests)
    return {
        "events in a request": size,
        "events a second": round(count / seconds),
        "per second of CPU": round(count / max(cpu, 0.01)),
    }


def latencies(name, plain, live, users, events):
    """Only the first `users` have stored events. `events` posts one more for each."""
    theirs, others = (
        [get(f"/recommend?user={user}") for user in range(start, start + users)]
        for start in (0, users)
    )
    after_events = [request for pair in zip(events, theirs, strict=True) for request in pair]
    cases = [
        ("has no stored events", others, others),
        ("has 100, first list", theirs, theirs),
        ("has 100, next list", theirs, theirs),
        ("has just posted one more", theirs, after_events),
    ]
    for who, lists, requests in cases:
        without, with_store = in_turns([(plain, lists), (live, requests)])
        is_lists = requests is lists
        replies = with_store.replies if is_lists else with_store.replies[1::2]
        median = with_store._replace(replies=replies).median
        yield {
            "model": name,
            "the user": who,
            "median with no store, ms": without.median,
            "with, ms": median,
            "ratio": median / without.median,
            "ratio of CPU": with_store.cpu / without.cpu if is_lists else "",
        }


def measure(scale=1.0):
    (log, items), users = shop(scale), max(round(USERS * scale), 10)
    models = {"`ials`": rw.IALS(horizon="none", iterations=3)}
    if scale >= 0.1:
        models["`ials` for 28 days"] = rw.IALS(horizon="28d", iterations=3)
        models["`stack` for 28 days"] = rw.Stack(horizon="28d")
    sent = 0

    def next_posts(count, size):
        nonlocal sent
        sent += count
        return posts(sent - count, sent, size, users, len(items))

    with tempfile.TemporaryDirectory() as folder:
        path, store = Path(folder, "model.rw"), Path(folder, "events.db")
        for name, model in models.items():
            model.fit(log, items=items).save(path)
            with served(path) as plain, served(path, "--store", store) as live:
                if not sent:
                    yield rate(live, 100, next_posts(EVENTS_PER_USER * users, 100))
                    yield rate(live, 1, next_posts(2 * users, 1))
                yield from latencies(name, plain, live, users, next_posts(users, 1))
