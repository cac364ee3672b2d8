"""Diverse top-20 lists over HTTP on loopback, beside a hand-written server with the same vectors.

The client shares the machine's cores with the server. Every answer of ours is compared with `rank`.
"""

import tempfile

import numpy as np
from scipy.sparse import save_npz

import rankwise as rw
from benchmarks import peers, shapes
from benchmarks.live import SMALLEST_SHOP, shop
from benchmarks.servers.client import ask, get, in_turns, items_of, post, served, started

REQUESTS, WARM_UP, CLIENTS = 2000, 100, 16
PEER, EMPTY = "Hand-written: a known user", "Hand-written: an empty route"


def rows(cases, clients=1):
    """Time the cases in turns. Each has a server, its requests, and perhaps the lists expected."""
    for server, requests, *_ in cases.values():
        ask(server, requests[: min(WARM_UP, len(requests) // 10)])
    timings = in_turns([case[:2] for case in cases.values()], clients)
    timings = dict(zip(cases, timings, strict=True))
    for name, (_, requests, *expected) in cases.items():
        own = timings[name]
        assert not expected or [items_of(reply) for reply in own.replies] == expected[0]
        yield {
            "request": name,
            "clients": clients,
            "per second": round(len(requests) / own.seconds),
            "median, ms": own.median,
            "p99, ms": 1000 * np.percentile([reply.seconds for reply in own.replies], 99),
            "server's CPU, ms": 1000 * own.cpu / len(requests),
            "× hand-written's speed": timings[PEER].median / own.median if PEER in cases else "",
            "× empty route's time": own.median / timings[EMPTY].median if EMPTY in cases else "",
        }


def save_for_the_peer(folder, data, items, factors):
    """Ids in the generated data are row numbers, so the peer needs no table of them."""
    np.save(f"{folder}/users.npy", factors.user_factors_)
    np.save(f"{folder}/items.npy", factors.item_factors_)
    save_npz(f"{folder}/likes.npz", peers.matrix_of(data), compressed=False)
    genres = np.zeros((len(items), len(items.tags.names)), np.float32)
    genres[np.repeat(np.arange(len(items)), np.diff(items.tags.offsets)), items.tags.tag] = 1
    np.save(f"{folder}/genres.npy", genres)


def factor_model(folder, scale, count):
    data, items = shapes.nouns(shapes.MOVIELENS_20M if scale >= 0.1 else SMALLEST_SHOP)
    varied = rw.Diversified(rw.IALS(factors=64, iterations=5), "msd", gain=0.1)
    model = rw.Forecaster(varied, "ndcg@20", folds=2, max_queries=5000).fit(data, items=items)
    model.save(f"{folder}/model.rw")
    save_for_the_peer(folder, data, items, model.model_.model_)
    users = np.random.default_rng(0).choice(len(data.users), count, replace=False).tolist()
    run = model.rank(users=users)
    lists = [run[user] for user in users]
    liked = dict(data.to_frame().group_by("user").agg("item").iter_rows())
    # Solving for one user rounds otherwise than solving for many, which can swap two near ties.
    histories = ({"user": [-1] * len(liked[user]), "item": liked[user]} for user in users)
    as_new = [model.rank(history)[-1] for history in histories]

    whole = [get(f"/recommend?user={user}") for user in users]
    plain = [get(f"/recommend?user={user}&forecast=false") for user in users]
    posted = [post("/recommend", {"history": liked[user], "forecast": False}) for user in users]
    batches = [post("/recommend/batch", {"users": users[:100], "forecast": False})] * (count // 20)
    with (
        started("benchmarks.servers.handwritten", folder) as peer,
        served(f"{folder}/model.rw") as server,
    ):
        cases = {
            EMPTY: (peer, [get("/empty")] * count),
            f"{EMPTY}, `async`": (peer, [get("/empty-async")] * count),
            PEER: (peer, whole),
            "A known user": (server, plain, lists),
            "The same, with a forecast": (server, whole, lists),
            "A posted history": (server, posted, as_new),
        }
        yield from rows(cases)
        yield from rows({"100 users at once": (server, batches)})
        if scale < 0.1:
            return
        with started("benchmarks.servers.mounted", f"{folder}/model.rw") as mounted:
            by_fastapi = {"The same, through FastAPI's layers": (mounted, plain, lists)}
            yield from rows({"A known user": cases["A known user"]} | by_fastapi)
        with served(f"{folder}/model.rw", "--workers", 2) as two:
            ours = {"A known user, one worker": server, "A known user, two workers": two}
            busy = {name: (own, plain * 3, lists * 3) for name, own in ours.items()}
            yield from rows({PEER: (peer, whole)} | busy, CLIENTS)


def stack_for_a_horizon(folder, scale, count):
    log, items = shop(scale)
    model = rw.Diversified(rw.Stack(horizon="28d"), "msd", gain=0.05).fit(log, items=items)
    model.save(f"{folder}/stack.rw")
    users = list(range(count))
    run = model.rank(users=users)
    with served(f"{folder}/stack.rw") as server:
        requests = [get(f"/recommend?user={user}") for user in users]
        yield from rows({"`stack` for 28 days": (server, requests, [run[user] for user in users])})


def measure(scale=1.0):
    count = max(round(REQUESTS * scale), 20)
    with tempfile.TemporaryDirectory() as folder:
        yield from factor_model(folder, scale, count)
        yield from stack_for_a_horizon(folder, scale, count)
