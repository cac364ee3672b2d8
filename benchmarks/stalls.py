"""How long `/health` waits behind the worst requests that the server takes or refuses."""

import socket
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context

import numpy as np

import rankwise as rw
from benchmarks import shapes
from benchmarks.live import SMALLEST_SHOP
from benchmarks.servers.client import Server, ask, get, post, served
from rankwise.serve.limits import MAX_EVENTS, MAX_IDS, Limits
from rankwise.synthetic.documents import generate_documents

LIMITS = Limits()
FEATURES = 12  # so that the most documents also come near the largest body


def for_users():
    many = LIMITS.values - 10
    yield "A history of 160,000 nulls", "/recommend", {"history": [None] * 160_000}
    yield "A history of 270,000 empty objects", "/recommend", {"history": [{}] * 270_000}
    yield "The most objects", "/recommend", {"history": [{}] * (LIMITS.values // 6 - 9)}
    yield "The most values", "/recommend", {"user": 1, "exclude": ["abc"] * many}
    events = [{"item": at % 4000, "rating": 4.5} for at in range(MAX_EVENTS)]
    yield "The longest history and list", "/recommend", {"history": events, "n": LIMITS.n}
    ids = {"only": list(range(MAX_IDS)), "exclude": list(map(str, range(2000, 2000 + MAX_IDS)))}
    yield "The most ids in rules", "/recommend", {"user": 1} | ids
    users = list(range(LIMITS.lists))
    yield "The most users", "/recommend/batch", {"users": users, "n": LIMITS.rows // LIMITS.lists}
    vectors = np.random.default_rng(0).random((5 * LIMITS.n, 160)).round(6).tolist()
    items = [{"item": at, "score": each[0], "vector": each} for at, each in enumerate(vectors)]
    yield "The most vectors", "/diversify", {"items": items, "n": LIMITS.n, "method": "dpp"}


def for_documents():
    features = {str(number + 1): 0.123456 for number in range(FEATURES)}
    row = " ".join(f"{number}:{value}" for number, value in features.items())
    one_row_each = "".join(f"0 qid:{query} 1:1\n" for query in range(50_000 - 1))
    yield "50,000 one-row queries", "/rank", {"letor": one_row_each}
    rows = "".join(f"0 qid:{at % LIMITS.lists} {row}\n" for at in range(LIMITS.rows))
    yield "The most LETOR rows and queries", "/rank", {"letor": rows}
    short = dict.fromkeys(features, 0.123)
    yield "The most documents", "/rank", {"documents": [{"features": short}] * LIMITS.rows}


def ask_port(port, request):
    return ask(Server(None, port), [request])[0]


def health_behind(server, requests, elsewhere):
    """The large request is sent from another process, so that the probes wait on no GIL here."""
    ask(server, [get("/health")])  # which waits for the worker to have made its application
    for name, path, fields in requests:
        request = post(path, fields)
        large = elsewhere.submit(ask_port, server.port, request)
        probes = ask(server, probes_until(large))
        yield {
            "request": name,
            "MB": len(request) / 1e6,
            "status": large.result().status,
            "its time, s": large.result().seconds,
            "slowest /health, ms": 1000 * max(probe.seconds for probe in probes),
        }


def probes_until(future):
    while not future.done():
        yield get("/health")
        time.sleep(0.002)


def stop_with_a_stalled_client(server):
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(post("/rank", {"letor": "0 qid:1 1:1"})[:-5])
        ask(server, [get("/health")])
        start = time.perf_counter()
        server.process.terminate()
        server.process.wait()
    return {
        "signal": "SIGTERM, with half a body sent",
        "exit after, s": time.perf_counter() - start,
    }


def measure(scale=1.0):
    """At a small scale there is one request, and no search model."""
    is_whole = scale >= 0.1
    data, items = shapes.nouns(shapes.Shape(5_000, 4_000, 100_000) if is_whole else SMALLEST_SHOP)
    varied = rw.Diversified(rw.IALS(factors=64, iterations=3), "msd", gain=0.1)
    documents = generate_documents(queries=200, features=FEATURES, seed=0, length=20)[0]
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn")) as elsewhere,
    ):
        rw.Forecaster(varied, "ndcg@20", folds=2).fit(data, items=items).save(f"{folder}/users.rw")
        with served(f"{folder}/users.rw") as server:
            yield from health_behind(
                server, islice(for_users(), None if is_whole else 1), elsewhere
            )
        if not is_whole:
            return
        rw.Forecaster(rw.LambdaMART(trees=100), folds=2).fit(documents).save(f"{folder}/search.rw")
        with served(f"{folder}/search.rw") as server:
            yield from health_behind(server, for_documents(), elsewhere)
            yield stop_with_a_stalled_client(server)
