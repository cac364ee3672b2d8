"""The other tools' ALS, each on its own preferred input."""

import io
from contextlib import redirect_stdout
from functools import cache

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import rankwise as rw
from benchmarks.timing import THREADS


def matrix_of(data):
    shape = len(data.users), len(data.items)
    return csr_matrix((np.ones(len(data), np.float32), (data.user, data.item)), shape)


def fit_implicit(matrix, factors, iterations, confidence, ridge):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):  # as its manual asks
        model = AlternatingLeastSquares(
            factors, ridge, confidence, iterations=iterations, num_threads=THREADS, random_state=0
        )
        model.fit(matrix, show_progress=False)
    return model


def fit_irspack(matrix, factors, iterations, confidence, ridge, steps=3):
    """Its loss has weight α₀ on every pair and 1 more on a like, so the ridge is rescaled."""
    from irspack import IALSRecommender

    alpha0 = 1 / (confidence - 1)
    model = IALSRecommender(
        matrix,
        factors,
        alpha0=alpha0,
        reg=ridge * alpha0,
        nu=0,
        solver_type="CG",
        max_cg_steps=steps,
        loss_type="ORIGINAL",
        n_threads=THREADS,
        train_epochs=iterations,
    )
    with redirect_stdout(io.StringIO()):  # its progress bar has no switch
        return model.learn()


def run_of(data, rows, users, items, matrix, n=20):
    """Return these users' top n unseen items by the inner products of a peer's vectors."""
    scores = users[rows] @ items.T
    scores[matrix[rows].nonzero()] = -np.inf
    top = np.argpartition(-scores, n, axis=1)[:, :n]
    return rw.Run.from_frame(
        {
            "query": data.users.decode(np.repeat(rows, n)),
            "item": data.items.decode(top.ravel()),
            "score": np.take_along_axis(scores, top, axis=1).ravel(),
        }
    )


def climb(start, moves, score):
    """Tune a peer: repeat each move, up to three times, while it raises the score."""
    score, best = cache(score), start
    for move in moves:
        for _ in range(3):
            if score(move(best)) <= score(best):
                break
            best = move(best)
    return best
