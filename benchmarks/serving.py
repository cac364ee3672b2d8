"""Diversified top-20 lists from the real server on loopback, for MovieLens 20M's shape.

The clients share the machine's cores with the server. Every answer is compared with `rank`.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection

import numpy as np

import rankwise as rw
from benchmarks import shapes

REQUESTS = 2000


@contextmanager
def served(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.rw")
        command = [sys.executable, "-m", "rankwise", "serve", f"{folder}/model.rw", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                ready = next(line for line in server.stderr if line.startswith("Ready"))
                yield int(ready.strip("/\n").rpartition(":")[2])
            finally:
                server.terminate()


def ask(port, requests):
    seconds = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for body, expected in requests:
            start = time.perf_counter()
            connection.request("POST", "/recommend", body, {"Content-Type": "application/json"})
            answer = connection.getresponse().read()
            seconds.append(time.perf_counter() - start)
            assert [entry["item"] for entry in json.loads(answer)["items"]] == expected
    return seconds


def load(name, port, requests, clients):
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = [requests[at::clients] for at in range(clients)]
        seconds = np.concatenate(list(pool.map(partial(ask, port), shares)))
    rate = round(len(requests) / (time.perf_counter() - start))
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    return {
        "request": name,
        "clients": clients,
        "per second": rate,
        "median, ms": median,
        "p99, ms": p99,
    }


def measure():
    data, items = shapes.nouns(shapes.MOVIELENS_20M)
    varied = rw.Diversified(rw.IALS(factors=64), "msd", gain=0.1)
    model = rw.Forecaster(varied, "ndcg@20").fit(data, items=items)
    users = np.random.default_rng(0).choice(len(data.users), REQUESTS, replace=False).tolist()
    run = model.rank(users=users)
    liked = dict(data.to_frame().group_by("user").agg("item").iter_rows())

    def requests(body):
        return [(json.dumps(body(user)).encode(), run[user]) for user in users]

    known = requests(lambda user: {"user": user, "forecast": False})
    posted = requests(lambda user: {"history": liked[user], "forecast": False})
    with served(model) as port:
        yield load("A known user", port, known, 1)
        yield load("A posted history", port, posted, 1)
        yield load("A known user, with a forecast", port, requests(lambda user: {"user": user}), 1)
        yield load("A known user", port, known, 4)
