"""RankALS and iALS in plain double-precision NumPy, on a dense users × items matrix."""

import numpy as np


def triple_sum(p, q, r, s, ridge):
    error = p @ q.T - r
    pairs = (error[:, :, None] - error[:, None, :]) ** 2
    return np.einsum("ui,j,uij->", r, s, pairs) + ridge * ((p**2).sum() + (q**2).sum())


def finite_difference(function, x, step=1e-6):
    gradient = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        nudge = np.zeros_like(x)
        nudge[index] = step
        gradient[index] = (function(x + nudge) - function(x - nudge)) / (2 * step)
    return gradient


def rank_user_systems(q, r, s, ridge):
    total, mean, moment = s.sum(), s @ q, q.T @ (s[:, None] * q)
    for row in r:
        mine, own = q[row > 0], s[row > 0]
        summed, n = mine.sum(axis=0), len(mine)
        matrix = total * mine.T @ mine - np.outer(summed, mean) - np.outer(mean, summed)
        right = total * summed - own.sum() * summed - n * mean + n * own @ mine
        yield matrix + n * moment + ridge * np.eye(q.shape[1]), right


def rank_item_systems(p, q, r, s, ridge, printed=False):
    total, mean, n = s.sum(), s @ q, r.sum(axis=1)
    everyone = p.T @ (n[:, None] * p)
    as_negative = ((p * (r @ q)).sum(axis=1) - n) @ p
    for i, column in enumerate(r.T):
        fans = column > 0
        moment = p[fans].T @ p[fans]
        matrix = total * moment + ridge * np.eye(q.shape[1])
        right = moment @ mean + (total - r[fans] @ s) @ p[fans]
        if not printed:
            matrix, right = (
                matrix + s[i] * everyone,
                right + s[i] * (n[fans] @ p[fans] + as_negative),
            )
        yield matrix, right


def implicit_systems(fixed, r, alpha, ridge):
    for row in r:
        confidence = 1 + alpha * row
        matrix = fixed.T @ (confidence[:, None] * fixed) + ridge * np.eye(fixed.shape[1])
        yield matrix, (confidence * (row > 0)) @ fixed


def solve(systems, extra=None):
    matrices, rights = map(np.array, zip(*systems, strict=True))
    return np.linalg.solve(matrices, (rights + (0 if extra is None else extra))[..., None])[..., 0]
