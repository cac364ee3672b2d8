"""The ALS kernel's useful arithmetic, as a share of what this machine can do at best."""

import numpy as np

import rankwise as rw
from benchmarks import shapes
from benchmarks.timing import THREADS, timed
from rankwise.core.jit import kernel
from rankwise.core.simd import LANES, TILE, aligned_zeros, load_tile, store
from rankwise.core.threads import map_spans

ROUNDS = 200_000_000
FACTORS, ITERATIONS = 20, 10


@kernel
def _multiply_and_add(cells, rounds):
    """Twelve independent chains in registers, which is enough to fill the pipelines."""
    a, b, c = load_tile(cells, (0,)), load_tile(cells, (1,)), load_tile(cells, (2,))
    factor = cells[3, 0]
    for _ in range(rounds):
        a, b, c = a * factor + factor, b * factor + factor, c * factor + factor
    store(cells, (0,), a + b + c)


def limit(rounds):
    def work(*_):
        cells = aligned_zeros(4, TILE * LANES)
        cells[:] = np.random.default_rng(0).random(cells.shape) / 2 + 0.25
        _multiply_and_add(cells, rounds)

    seconds = timed(lambda: map_spans(work, [(0, 0)] * THREADS, THREADS)).seconds
    return THREADS * rounds * 3 * TILE * LANES * 2 / seconds


def measure(scale=1.0):
    """A like adds to half a Gram matrix and a right side, and a row takes a Cholesky solve."""
    shape, k = shapes.MOVIELENS_20M.scaled(scale), FACTORS
    model = rw.RankALS(factors=k, iterations=ITERATIONS)
    training = model.prepared(shapes.nouns(shape)[0], None, None)
    likes = (2 * ITERATIONS + 1) * shape.likes * (k * (k + 1) + 2 * k)
    rows = ((ITERATIONS + 1) * shape.users + ITERATIONS * shape.items) * (k**3 / 3 + 2 * k**2)
    reached = (likes + rows) / timed(lambda: model.train_scorer(training)).seconds
    most = limit(round(ROUNDS * scale))
    yield {
        "limit, GFLOP/s": most / 1e9,
        "`rankals`, GFLOP/s": reached / 1e9,
        "share": f"{reached / most:.0%}",
    }
