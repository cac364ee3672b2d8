"""The top 20 for all users beside implicit, and re-ranking beside pyversity."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import rankwise as rw
from benchmarks import peers, shapes
from benchmarks.timing import THREADS, alternately, race, timed
from rankwise.data.catalogue.distance_products import unit_features
from rankwise.data.catalogue.distances import space_of
from rankwise.measures.distance import ild

LISTS = 10_000


def top_20(data, model):
    """implicit is given the very same vectors, and whichever number of BLAS threads suits it."""
    from implicit.cpu.als import AlternatingLeastSquares

    matrix, users = peers.matrix_of(data), np.arange(len(data.users))
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(num_threads=THREADS)
    peer.user_factors, peer.item_factors = model.user_factors_, model.item_factors_
    ours, tries = timed(model.rank), []
    for threads in (1, THREADS):
        with threadpool_limits(threads, "blas"):
            tries.append(timed(lambda: peer.recommend(users, matrix, N=20), 2))
    theirs = min(tries, key=lambda found: found.seconds)
    np.testing.assert_allclose(ours.result.score, theirs.result[1].ravel(), atol=1e-4)
    same = np.mean(ours.result.item == theirs.result[0].ravel())
    job = f"Top 20 for {len(users):,} users, `{model.kind}`, {model.item_factors_.shape[1]} factors"
    return race(job, "implicit", ours.seconds, theirs.seconds, f"{same:.2%} of places the same")


def reranking(run, items, vectors, described):
    """pyversity is given each list's vectors already gathered, and both get the same scores."""
    import pyversity

    members, scores = run.item.reshape(-1, 100), run.score.reshape(-1, 100)
    scores = (scores / scores[:, :20].mean(axis=1, keepdims=True)).astype(np.float32)
    run = replace(run, score=scores.ravel().astype(np.float64))
    lists = [(vectors[own], score) for own, score in zip(members, scores, strict=True)]

    def with_pyversity(strategy, strength):
        options = {} if strategy == "dpp" else {"normalize": False}
        return [
            pyversity.diversify(*own, 20, strategy, strength, **options).indices for own in lists
        ]

    for method, strategy, strength in [
        ("mmr-max", "mmr", 0.5),
        ("msd", "msd", 0.1),
        ("dpp", "dpp", 0.5),
    ]:
        settings = {"strength": strength}
        if method == "msd":
            settings = {"strength": strength / (1 - strength), "scale": 1}
        ours, theirs = alternately(
            partial(rw.diversify, run, items, method=method, **settings),
            partial(with_pyversity, strategy, strength),
        )
        picked = np.take_along_axis(members, np.array(theirs.result), axis=1).ravel()
        reached = np.nanmean(ild(replace(run.top(20), item=picked), items))
        same = np.mean(ours.result.item == picked)
        spread = np.nanmean(ild(ours.result, items))
        check = f"{same:.0%} of places the same; ILD {spread:.3f} and {reached:.3f}"
        job = f"`{method}`, 100 → 20, {len(run):,} lists, {described}"
        yield race(job, "pyversity", ours.seconds, theirs.seconds, check)


def measure(scale=1.0):
    data, items = shapes.nouns(shapes.MOVIELENS_20M.scaled(scale))
    yield top_20(data, rw.RankALS().fit(data))
    model = rw.IALS(factors=64).fit(data)
    yield top_20(data, model)
    run = model.rank(n=100, users=np.arange(max(round(LISTS * min(scale, 1)), 10)))
    tags = unit_features(space_of(items, run.items)).toarray().astype(np.float32)
    yield from reranking(run, items, tags, "19 tags")
    embedded = rw.Items.from_vectors(model.item_factors_, run.items)
    yield from reranking(run, embedded, space_of(embedded).dense, "64-number vectors")
