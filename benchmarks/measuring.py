"""Five measures on 20,000 lists of 100, beside pytrec_eval and ranx.

Each tool gets the run and the truth already in its own form, and a first call to warm up.
"""

import statistics
import warnings

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks.timing import race, timed

QUERIES, LENGTH, CATALOGUE, JUDGED = 20_000, 100, 15_000, 20
# Our name, then pytrec_eval's and ranx's.
MEASURES = [
    ("ndcg@10", "ndcg_cut_10", "ndcg@10"),
    ("p@10", "P_10", "precision@10"),
    ("recall@100", "recall_100", "recall@100"),
    ("rr", "recip_rank", "mrr"),
    ("map", "map", "map"),
]


def generate(queries):
    """Return a run and graded judgments, about half of which the run lists."""
    rng = np.random.default_rng(0)
    pool = np.array([rng.choice(CATALOGUE, 2 * LENGTH, replace=False) for _ in range(queries)])
    judged = rng.permuted(pool, axis=1)[:, :JUDGED]

    def frame(items, **values):
        query = np.repeat(np.arange(queries), items.shape[1])
        ids = pl.DataFrame({"query": query, "item": items.ravel()})
        return ids.select(query=pl.format("q{}", "query"), item=pl.format("d{}", "item"), **values)

    run = frame(pool[:, :LENGTH], score=np.tile(np.arange(LENGTH, 0.0, -1), queries))
    truth = frame(judged, grade=rng.integers(1, 4, judged.size))
    return run, truth


def nested(frame):
    rows = {}
    for query, item, value in frame.iter_rows():
        rows.setdefault(query, {})[item] = value
    return rows


def ours(run, truth):
    run, truth = rw.Run.from_frame(run), rw.Judgments.from_frame(truth)
    names = [row[0] for row in MEASURES]

    def job():
        comparison = rw.evaluate(truth, run, names)
        return [comparison[name] for name in names]

    return timed(job)


def with_pytrec_eval(run, truth):
    import pytrec_eval

    names = [row[1] for row in MEASURES]
    evaluator = pytrec_eval.RelevanceEvaluator(truth, set(names))

    def job():
        values = evaluator.evaluate(run).values()
        return [statistics.fmean(query[name] for query in values) for name in names]

    return timed(job)


def with_ranx(run, truth):
    import ranx

    names = [row[2] for row in MEASURES]
    run, truth = ranx.Run(run), ranx.Qrels(truth)
    with warnings.catch_warnings(action="ignore"):
        return timed(
            lambda: list(ranx.evaluate(truth, run, names, save_results_in_run=False).values())
        )


def measure(scale=1.0):
    queries = max(round(QUERIES * scale), 2)
    run, truth = generate(queries)
    seconds, means = ours(run, truth)
    dicts = nested(run), nested(truth)
    peers = {"pytrec_eval": with_pytrec_eval}
    if scale >= 1:  # ranx is slow to compile
        peers["ranx"] = with_ranx
    for peer, job in peers.items():
        peer_seconds, peer_means = job(*dicts)
        np.testing.assert_allclose(means, peer_means, atol=1e-9)
        check = f"means differ by at most {np.abs(np.subtract(means, peer_means)).max():.0e}"
        name = f"Five measures on {queries:,} lists of {LENGTH}"
        yield race(name, peer, seconds, peer_seconds, check)
