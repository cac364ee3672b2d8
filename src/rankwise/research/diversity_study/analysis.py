"""What each regulariser does alone, with no ratings: the paper's Tables 1 and 2.

A term is tr(QᵀMQH), where M is D or its Laplacian L, and H is I or PᵀP. From random P and Q, ten
steps of Q ← Q − α(λQ ± MQ)H minimise (+) or maximise (−) it. λ is the least that keeps λI ± M
positive semi-definite, and α is 1.9 over the Hessian's largest eigenvalue. The paper prints the
two step sizes the wrong way round, and leaves H out of them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise.core.threads import even_spans, serial_blas
from rankwise.core.types import Array, Doubles
from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.measures.catalogue import random_run
from rankwise.measures.distance import ild

LENGTH, USERS, FACTORS, STEPS = 50, 100, 20, 10
TERMS = {
    "lapdq": ("tr(QᵀLQ)", "L", False),
    "plapdq": ("tr(PQᵀLQPᵀ)", "L", True),
    "dq": ("tr(QᵀDQ)", "D", False),
    "pdq": ("tr(PQᵀDQPᵀ)", "D", True),
}
_DENSE_UP_TO = 200
_BLOCK_CELLS = 2**22

Product = Callable[[Array], Doubles]


def list_length(items: Items) -> int:
    """The paper's 50, unless that would be most of a small catalogue."""
    return int(np.clip(items.tagged.sum() // 4, 2, LENGTH))


def analyse(items: Items, seed: int) -> dict[str, Any]:
    """Return the extreme eigenvalues, and the mean ILD of the baselines and of each term."""
    n = list_length(items)
    ids = items.ids.take(np.flatnonzero(items.tagged))
    space = space_of(items, ids)
    products, rng = DistanceProducts(space), np.random.default_rng(seed)
    times = {"D": products.distance, "L": products.laplacian}
    users, start = rng.normal(size=(USERS, FACTORS)), rng.normal(size=(len(ids), FACTORS))
    rows = []
    with serial_blas():
        ends = {name: extreme_eigenvalues(product, len(ids)) for name, product in times.items()}
        for name, (formula, matrix, with_users) in TERMS.items():
            gram = users.T @ users if with_users else np.eye(FACTORS)
            for aim, sign in [("max", -1), ("min", 1)]:
                factors, shift = descend(times[matrix], ends[matrix], sign, start, gram)
                lists = np.array([np.argpartition(-factors @ user, n - 1)[:n] for user in users])
                row = {"regulariser": f"{name}-{aim}", "term": f"{aim} {formula}"}
                rows.append(row | {"ILD": _mean_ild(lists, ids, space), "λ": shift})
        greedy = most_diverse(products, rng.integers(len(ids), size=USERS), n)
    random = random_run(Ids.of(np.arange(USERS)), ids, n, seed)
    return {
        "length": n,
        "eigenvalues": ends,
        "regularisers": rows,
        "random": float(ild(random, space).mean()),
        "greedy": _mean_ild(greedy, ids, space),
    }


def extreme_eigenvalues(times: Product, size: int) -> tuple[float, float]:
    """Return the least and greatest eigenvalue of a symmetric matrix, given only its product."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    if size <= _DENSE_UP_TO:
        values = np.linalg.eigvalsh(times(np.eye(size)))
        return float(values[0]), float(values[-1])
    start = np.random.default_rng(0).normal(size=size)
    # Lanczos's tolerance is relative, so it needs a shift to settle on L's eigenvalue of 0.
    shift = 1 + float(np.abs(times(np.ones((size, 1)))).max()) + size

    def end(sign: int) -> float:
        def shifted(x: Array) -> Array:
            return np.asarray(sign * times(x.reshape(size, 1)).ravel() + shift * x.ravel())

        operator = LinearOperator((size, size), shifted, dtype=np.float64)
        found = eigsh(operator, 1, which="LA", v0=start, tol=1e-6, return_eigenvectors=False)
        return sign * (float(found[0]) - shift)

    return end(-1), end(1)


def descend(
    times: Product, ends: tuple[float, float], sign: int, start: Doubles, gram: Doubles
) -> tuple[Doubles, float]:
    """Return Q after ten steps, and the λ that was used."""
    lowest, highest = sorted(sign * end for end in ends)
    shift = max(-lowest, 0.0)
    curvature = (shift + highest) * np.linalg.eigvalsh(gram)[-1]
    step = 1.9 / curvature if curvature > 0 else 0.0
    factors = start
    for _ in range(STEPS):
        factors = factors - step * (shift * factors + sign * times(factors)) @ gram
    return factors, shift


def most_diverse(products: DistanceProducts, first: Array, n: int) -> Array:
    """From each first item, keep adding the item with the most distance to those picked."""
    lists = np.empty((len(first), n), np.int64)
    lists[:, 0] = first
    for start, stop in even_spans(len(first), max(_BLOCK_CELLS // len(products), 1)):
        block, column = lists[start:stop], np.arange(stop - start)
        picked = np.zeros((len(products), stop - start))
        for place in range(1, n):
            picked[block[:, place - 1], column] = 1
            block[:, place] = np.where(picked, -np.inf, products.distance(picked)).argmax(axis=0)
    return lists


def _mean_ild(lists: Array, ids: Ids, space: Space) -> float:
    count, n = lists.shape
    item = lists.ravel().astype(np.int32)
    run = Run(Ids.of(np.arange(count)), ids, np.arange(count + 1) * n, item, np.zeros(len(item)))
    return float(ild(run, space).mean())
