"""A server's start and memory beside a SQLite store, by the events that it must replay.

It replays those that came after its model's training. Each person has ten, and each has an id.
"""

import re
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import rankwise as rw
from benchmarks.live import END, shop
from benchmarks.servers.client import ask, get, served
from rankwise.store import schema
from rankwise.store.store import Store

EVENTS, EVENTS_PER_PERSON = 10_000_000, 10

# Posting them would take several minutes. They come at twenty a second.
FILL = f"""
WITH RECURSIVE counting(at) AS (SELECT 1 UNION ALL SELECT at + 1 FROM counting WHERE at < :events)
INSERT INTO {schema.events.name} (position, person, item, time, id, received)
SELECT at, at % :people, at * 7919 % :items, :end + at / 20.0, 'e' || at, :end FROM counting"""


def filled(path, events, items):
    with Store(path, create=True), closing(sqlite3.connect(path)) as connection, connection:
        if events:
            connection.execute("PRAGMA cache_size=-1000000")
            sizes = {"events": events, "people": events // EVENTS_PER_PERSON, "items": items}
            connection.execute(FILL, sizes | {"end": END})
            connection.execute(f"UPDATE {schema.head.name} SET position = ?", [events])
    return path


def peak_megabytes(server):
    """Return the most that the largest of its processes, which is the worker, has held."""
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in server.processes()]
    return max(int(re.search(r"VmHWM:\s*(\d+)", each)[1]) for each in statuses) * 1024 / 1e6


def measure(scale=1.0):
    log, items = shop(scale)
    events = max(round(EVENTS * scale), 1000)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.rw")
        rw.IALS(horizon="28d", iterations=3).fit(log, items=items).save(model)
        for count in (0, events // 10, events) if scale >= 0.1 else [events]:
            store = filled(Path(folder, f"{count}.db"), count, len(items))
            start = time.perf_counter()
            with served(model, "--store", store) as server:
                seconds, cpu = time.perf_counter() - start, server.cpu_seconds()
                [history] = ask(server, [get("/history?user=1&limit=1000")])
                assert history.body.count(b'"stored"') == (EVENTS_PER_PERSON if count else 0)
                yield {
                    "events to replay": f"{count:,}",
                    "seconds to start": seconds,
                    "of CPU": cpu,
                    "worker's peak memory, MB": round(peak_megabytes(server)),
                    "file, MB": round(store.stat().st_size / 1e6),
                }
