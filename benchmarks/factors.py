"""Fitting factor models on MovieLens 20M's shape, beside implicit and irspack.

Accuracy is nDCG@20 on a held-out tenth, for 5,000 users. For iALS every tool minimises the same
loss, and gets the fewest iterations, and irspack the cheapest solver, that reach the same nDCG.
"""

from functools import partial

import numpy as np

import rankwise as rw
from benchmarks import peers, shapes
from benchmarks.timing import alternately, race, timed
from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.data.catalogue.distances import space_of
from rankwise.diversity.regularisers import (
    REGULARISERS,
    DistancePenalty,
    gentle_strength,
    regularised,
)

CONFIDENCE, RIDGE = 6.0, 75.0  # about what IALS chooses for this shape
NEAR = 0.99  # of the nDCG that irspack has after ten iterations


class Workload:
    def __init__(self, scale):
        self.whole, self.items = shapes.nouns(shapes.MOVIELENS_20M.scaled(scale))
        self.train, test = self.whole.split(0.1, by="random")
        self.matrix = peers.matrix_of(self.train)
        judged = np.flatnonzero(test.users.find(self.train.users) >= 0)
        self.rows = np.random.default_rng(0).choice(judged, min(len(judged), 5000), replace=False)
        self.users = self.train.users.take(self.rows)
        self.test = test.keep(self.users.find(test.users)[test.user] >= 0)

    def ndcg(self, model):
        if hasattr(model, "rank"):
            run = model.rank(users=self.users)
        elif hasattr(model, "user_factors"):
            vectors = model.user_factors, model.item_factors
            run = peers.run_of(self.train, self.rows, *vectors, self.matrix)
        else:
            vectors = model.get_user_embedding(), model.get_item_embedding()
            run = peers.run_of(self.train, self.rows, *vectors, self.matrix)
        return rw.evaluate(self.test, run, "ndcg@20")["ndcg@20"]


def rankals(workload):
    whole = peers.matrix_of(workload.whole)
    accuracy = workload.ndcg(rw.RankALS().fit(workload.train))
    for name, fit in {"implicit": peers.fit_implicit, "irspack": peers.fit_irspack}.items():
        jobs = (
            partial(rw.RankALS().fit, workload.whole),
            partial(fit, whole, 20, 10, CONFIDENCE, RIDGE),
        )
        ours, theirs = (found.seconds for found in alternately(*jobs))
        own = workload.ndcg(fit(workload.matrix, 20, 10, CONFIDENCE, RIDGE))
        check = f"nDCG {accuracy:.4f}; the peer's iALS {own:.4f}"
        yield race("`rankals`, 20 factors, 10 iterations", name, ours, theirs, check)


def ials(workload):
    def ours(iterations):
        settings = {"alpha": CONFIDENCE - 1, "regularisation": RIDGE}
        return rw.IALS(factors=64, iterations=iterations, **settings).fit(workload.train)

    def irspack(iterations, steps=3):
        return peers.fit_irspack(workload.matrix, 64, iterations, CONFIDENCE, RIDGE, steps)

    def to_the_aim(fit):
        for iterations in range(1, 16):
            if (reached := workload.ndcg(fit(iterations))) >= aim:
                return timed(partial(fit, iterations), 3).seconds, iterations, reached
        return np.inf, iterations, reached

    aim = NEAR * workload.ndcg(irspack(10))
    own, peer = to_the_aim(ours), min(to_the_aim(partial(irspack, steps=s)) for s in (1, 2, 3))
    assert own[2] >= aim
    check = "nDCG {2:.4f} in {1} iterations; ".format(*own) + "the peer {2:.4f} in {1}".format(
        *peer
    )
    yield race("`ials`, 64 factors, to the same nDCG", "irspack", own[0], peer[0], check)


def regularisers(workload):
    plain = rw.RankALS().fit(workload.whole, items=workload.items)
    scorer, training = plain.pipeline_.stage.scorer, plain.pipeline_.stage.training_set(0, None)
    for name in ("lapdq-min", "dq-min", "plapdq-min"):
        method, products = (
            REGULARISERS[name],
            DistanceProducts(space_of(plain.pipeline_.stage.items)),
        )
        strength = gentle_strength(scorer, training, method, products) / 10
        term = DistancePenalty(method, products, strength)
        jobs = partial(regularised, scorer, training, term), partial(scorer.plan.fit, training)
        with_term, without = (found.seconds for found in alternately(*jobs, repeats=15))
        extra = f"{with_term / without - 1:+.0%} for each fit"
        yield race(f"`rankals` with `{name}`", "plain `rankals`", with_term, without, extra)


def measure(scale=1.0):
    workload = Workload(scale)
    for part in (rankals, ials, regularisers):
        yield from part(workload)
