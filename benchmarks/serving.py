"""Diverse top-20 lists over HTTP on loopback, beside a hand-written server with the same vectors.

The client shares the machine's cores with the server. Every answer of ours is compared with `rank`.
"""

import tempfile
import time

import numpy as np
from scipy.sparse import save_npz

import rankwise as rw
from benchmarks import peers, shapes
from benchmarks.servers.client import ask, get, items_of, post, served, started

REQUESTS, WARM_UP, CLIENTS = 2000, 100, 16
SHOP = shapes.Shape(users=5_000, items=4_000, likes=300_000)  # about that of Online Retail


def row(name, server, requests, expected=None, clients=1):
    ask(server, requests[:WARM_UP])
    cpu, start = server.cpu_seconds(), time.perf_counter()
    replies = ask(server, requests, clients)
    seconds, cpu = time.perf_counter() - start, server.cpu_seconds() - cpu
    assert {reply.status for reply in replies} == {200}
    assert expected is None or [items_of(reply) for reply in replies] == expected
    median, p99 = 1000 * np.percentile([reply.seconds for reply in replies], [50, 99])
    return {
        "request": name,
        "clients": clients,
        "per second": round(len(requests) / seconds),
        "median, ms": median,
        "p99, ms": p99,
        "server's CPU, ms": 1000 * cpu / len(requests),
        "memory, MB": round(server.megabytes()),
    }


def save_for_the_peer(folder, data, items, factors):
    """Ids in the generated data are row numbers, so the peer needs no table of them."""
    np.save(f"{folder}/users.npy", factors.user_factors_)
    np.save(f"{folder}/items.npy", factors.item_factors_)
    save_npz(f"{folder}/likes.npz", peers.matrix_of(data), compressed=False)
    genres = np.zeros((len(items), len(items.tags.names)), np.float32)
    genres[np.repeat(np.arange(len(items)), np.diff(items.tags.offsets)), items.tags.tag] = 1
    np.save(f"{folder}/genres.npy", genres)


def factor_model(folder):
    data, items = shapes.nouns(shapes.MOVIELENS_20M)
    varied = rw.Diversified(rw.IALS(factors=64, iterations=5), "msd", gain=0.1)
    model = rw.Forecaster(varied, "ndcg@20", folds=2, max_queries=5000).fit(data, items=items)
    model.save(f"{folder}/model.rw")
    save_for_the_peer(folder, data, items, model.model_.model_)
    users = np.random.default_rng(0).choice(len(data.users), REQUESTS, replace=False).tolist()
    run = model.rank(users=users)
    lists = [run[user] for user in users]
    liked = dict(data.to_frame().group_by("user").agg("item").iter_rows())
    # Solving for one user rounds otherwise than solving for many, which can swap two near ties.
    histories = ({"user": [-1] * len(liked[user]), "item": liked[user]} for user in users)
    as_new = [model.rank(history)[-1] for history in histories]

    whole = [get(f"/recommend?user={user}") for user in users]
    plain = [get(f"/recommend?user={user}&forecast=false") for user in users]
    posted = [post("/recommend", {"history": liked[user], "forecast": False}) for user in users]
    batches = [post("/recommend/batch", {"users": users[:100], "forecast": False})] * 100
    with started("benchmarks.servers.handwritten", folder) as peer:
        yield row("Hand-written: an empty route", peer, [get("/empty")] * REQUESTS)
        yield row("Hand-written: a known user", peer, whole)
        yield row("Hand-written: a known user", peer, whole, clients=CLIENTS)
    with served(f"{folder}/model.rw") as server:
        yield row("A known user", server, plain, lists)
        yield row("A known user, with a forecast", server, whole, lists)
        yield row("A posted history", server, posted, as_new)
        yield row("100 users at once", server, batches)
        yield row("A known user, one worker", server, plain * 3, lists * 3, CLIENTS)
    with served(f"{folder}/model.rw", "--workers", 2) as server:
        yield row("A known user, two workers", server, plain * 3, lists * 3, CLIENTS)


def stack_for_a_horizon(folder):
    likes, items = shapes.generate(SHOP)
    year = np.random.default_rng(0).integers(365 * 86_400, size=len(likes))
    log = likes.with_columns(time=1_700_000_000 + year)
    model = rw.Diversified(rw.Stack(horizon="28d"), "msd", gain=0.05).fit(log, items=items)
    model.save(f"{folder}/stack.rw")
    users = list(range(REQUESTS))
    run = model.rank(users=users)
    with served(f"{folder}/stack.rw") as server:
        requests = [get(f"/recommend?user={user}") for user in users]
        yield row("`stack` for 28 days", server, requests, [run[user] for user in users])


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from factor_model(folder)
        yield from stack_for_a_horizon(folder)
