"""The server's memory over 50 swaps under load, and over 200,000 requests.

Every answer during the swaps is compared with its model's `rank`.
"""

import asyncio
import hashlib
import itertools
import json
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import rankwise as rw
from benchmarks import shapes
from benchmarks.live import SMALLEST_SHOP
from benchmarks.servers.client import ask, get, items_of, served, wait_for

SHAPE = shapes.Shape(20_000, 4_000, 400_000)
SWAPS, REQUESTS = 50, 200_000


def swaps(models, path, count):
    files, runs = [], {}
    for model in models:
        model.save(path)
        files.append(path.read_bytes())
        runs[hashlib.sha256(files[-1]).hexdigest()[:12]] = model.rank()

    def swap_all(server):
        memory = {}
        for turn in range(1, count + 1):
            path.write_bytes(files[(turn + 1) % 2])
            server.process.send_signal(signal.SIGHUP)
            wait_for(server.process, "Now serving")
            if turn % 10 == 0 or turn == count:
                memory[f"MB after {turn}"] = round(server.megabytes())
        return memory

    with served(path) as server:
        starting = server.cpu_seconds()
        server.process.send_signal(signal.SIGHUP)
        wait_for(server.process, "Now serving")
        yield {"CPU seconds to start": starting, "to swap": server.cpu_seconds() - starting}
    with served(path, "--workers", min(count, 2)) as server, ThreadPoolExecutor(1) as beside:
        swapping = beside.submit(swap_all, server)
        users = itertools.takewhile(lambda _: not swapping.done(), itertools.cycle(range(200)))
        replies = ask(server, (get(f"/recommend?user={user}") for user in users), clients=4)
    answered = [(reply, json.loads(reply.body)) for reply in replies if reply.status == 200]
    wrong = [items_of(reply) != runs[body["model"]][body["query"]] for reply, body in answered]
    counts = {"requests": len(replies), "failed": len(replies) - len(answered), "wrong": sum(wrong)}
    yield {"swaps": count} | counts | swapping.result()


def query_string(at, shape):
    """Mostly known users. The rest never repeat, so that anything kept for each would show."""
    if at % 20 == 0:
        return f"user=stranger-{at}"
    if at % 20 == 1:
        return f"user={at % shape.users}&strength={at / REQUESTS}&exclude={at % shape.items}"
    if at % 20 == 2:
        return f"misspelt-{at}=1"
    return f"user={at % shape.users}"


async def many_requests(app, shape, count):
    """Call the application in this process, which spares the sockets' time."""
    statuses, memory = set(), {}

    async def send(message):
        statuses.add(message.get("status"))

    for at in range(1, count + 1):
        scope = {"type": "http", "method": "GET", "path": "/recommend", "headers": []}
        await app(scope | {"query_string": query_string(at, shape).encode()}, None, send)
        if at % (count // 5) == 0 or at == count // 100:
            memory[f"MB after {at:,}"] = f"{psutil.Process().memory_info().rss / 1e6:.1f}"
    assert statuses == {None, 200, 422}
    return {"requests": f"{count:,}"} | memory


def measure(scale=1.0):
    shape = SHAPE if scale >= 0.1 else SMALLEST_SHOP
    data, items = shapes.nouns(shape)
    models = [
        rw.Diversified(rw.IALS(factors=64, iterations=3, seed=seed), "msd", gain=0.1, threads=1)
        for seed in (0, 1)
    ]
    for model in models:
        model.fit(data, items=items)
    with tempfile.TemporaryDirectory() as folder:
        yield from swaps(models, Path(folder, "model.rw"), max(round(SWAPS * scale), 1))
    yield asyncio.run(
        many_requests(rw.create_app(models[0]), shape, max(round(REQUESTS * scale), 100))
    )
