"""Fusing three runs of 2,000 lists of 100, beside ranx.

Each tool gets the runs already in its own form, and a first call to warm up.
"""

import warnings

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks.measuring import nested
from benchmarks.timing import race, timed

QUERIES, LENGTH, CATALOGUE = 2_000, 100, 100_000
WEIGHTS = [0.2, 0.3, 0.5]
# A name, then our settings and ranx's.
JOBS = [
    ("Reciprocal rank fusion", {"method": "rrf"}, {"method": "rrf", "norm": None}),
    (
        "Weighted min-max sum",
        {"method": "wsum", "weights": WEIGHTS},
        {"method": "wsum", "norm": "min-max", "params": {"weights": WEIGHTS}},
    ),
]


def generate(queries):
    """Return runs in which any two lists for a query share about half their items."""
    rng = np.random.default_rng(0)
    pool = np.array([rng.choice(CATALOGUE, 2 * LENGTH, replace=False) for _ in range(queries)])
    query = np.repeat(np.arange(queries), LENGTH)
    for _ in WEIGHTS:
        item = rng.permuted(pool, axis=1)[:, :LENGTH].ravel()
        frame = pl.DataFrame({"query": query, "item": item, "score": rng.random(len(item))})
        yield frame.with_columns(query=pl.format("q{}", "query"), item=pl.format("d{}", "item"))


def largest_gap(ours, theirs):
    scores = theirs.to_dict()
    assert len(ours.item) == sum(len(listed) for listed in scores.values())
    rows = ours.to_frame().select("query", "item", "score").iter_rows()
    return max(abs(score - scores[query][item]) for query, item, score in rows)


def with_ranx(frames, settings):
    import ranx

    runs = [ranx.Run(nested(frame)) for frame in frames]
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: ranx.fuse(runs, **settings), repeats=3)


def measure(scale=1.0):
    queries = max(round(QUERIES * scale), 2)
    frames = list(generate(queries))
    runs = [rw.Run.from_frame(frame) for frame in frames]
    for name, ours, theirs in JOBS:
        seconds, fused = timed(lambda ours=ours: rw.fuse(runs, **ours))
        if scale < 1:  # ranx is slow to compile
            yield {"job": name, "rankwise, s": seconds}
            continue
        peer = with_ranx(frames, theirs)
        gap = largest_gap(fused, peer.result)
        assert gap < 1e-12
        job = f"{name} of three runs, {queries:,} lists of {LENGTH}"
        yield race(job, "ranx", seconds, peer.seconds, f"scores differ by at most {gap:.0e}")
