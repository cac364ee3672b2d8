"""Kill a server with a store while clients post events, and count what is lost or doubled.

Run `python -m tests.serve.kills [KILLS]`. The test suite makes do with two.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

import rankwise as rw
from tests.serve.conftest import Server

CLIENTS, BATCH, MOST_BATCHES = 3, 20, 500


def stored_items(location):
    events = rw.read_interactions(location).events
    return Counter(events.items.text.gather(events.item).to_list())


def post_until_killed(address, name, unanswered, acknowledged):
    """Send again what got no answer, and then new batches. Return the one in flight at the end."""
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        for turn in range(MOST_BATCHES):
            batch = unanswered or [f"{name}-{turn}-{at}" for at in range(BATCH)]
            events = [{"id": key, "user": name, "item": key} for key in batch]
            try:
                client.post("/events", json={"events": events}).raise_for_status()
            except httpx.TransportError:
                return batch
            acknowledged += batch
            unanswered = None
    return None


def survive_kills(start_server, location, kills):
    """Return how many events were acknowledged, lost, and stored twice."""
    rng, acknowledged, unanswered = random.Random(0), [], [None] * CLIENTS
    for life in range(kills):
        with start_server() as server, ThreadPoolExecutor(CLIENTS) as pool:
            before, parent = len(acknowledged), psutil.Process(server.process.pid)
            clients = [
                pool.submit(post_until_killed, server.base_url, f"{life}.{at}", own, acknowledged)
                for at, own in enumerate(unanswered)
            ]
            while len(acknowledged) < before + 100 and not any(each.done() for each in clients):
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.2))
            for process in [*parent.children(), parent]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            server.process.communicate()
            unanswered = [each.result() for each in clients]
    stored = stored_items(location)
    lost = sum(key not in stored for key in acknowledged)
    return len(acknowledged), lost, sum(count > 1 for count in stored.values())


def main(kills=50):
    with tempfile.TemporaryDirectory() as folder:
        model, store = Path(folder, "model.rw"), Path(folder, "events.db")
        rw.Popular().fit({"user": [1, 2], "item": [1, 2]}).save(model)
        os.environ["TMPDIR"] = folder  # a killed server leaves its own folder behind
        counts = survive_kills(lambda: Server(model, ["--store", store]), store, int(kills))
    print("{:,} events acknowledged, {} lost, {} stored twice".format(*counts))
    return any(counts[1:])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
