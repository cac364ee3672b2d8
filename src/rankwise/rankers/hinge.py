"""Ranking SVM's squared hinge over all pairs, in O(n log n) for a query of n documents.

With the scores in order, the partners that violate a document's margin are a growing prefix,
and a Fenwick tree over the grades gives their count and sum (Lee and Lin, 2014).
"""

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.threads import even_spans, map_spans, serial_blas, weighted_spans
from rankwise.core.types import Array, Doubles, Offsets, Positions, Singles
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import Matrix, is_sparse
from rankwise.rankers.pairs import Pairs

_BLOCK = 8192
_WIDEST_WHITENED = 2000  # past this many features, the covariance costs more than it saves


class PairwiseHinge:
    """The mean, over queries that have pairs, of their pairs' mean max(0, 1 − sᵢ + sⱼ)².

    Where rows have weights, both means are weighted as in `Pairs`.
    """

    def __init__(self, documents: Documents, values: Matrix, threads: int | None) -> None:
        pairs = Pairs(documents)
        self.values, self.offsets, self.threads = values, documents.offsets, threads
        self.level = pairs.worse
        self.share = pairs.share
        self.scale, self.weight = pairs.scale, documents.weights()

    def __call__(self, w: Doubles) -> tuple[float, Doubles]:
        """Return the loss of the scores `values @ w`, and its gradient."""
        if is_sparse(self.values):
            rows = self.offsets, self.level, self.weight, self.scale
            loss, pull = _loss_and_pulls(self.values @ w, *rows)
            return loss, 2 * (pull @ self.values)

        def part(start: int, stop: int) -> tuple[float, Doubles]:
            offsets, scale = self.offsets[start : stop + 1], self.scale[start:stop]
            return _loss_and_gradient(self.values, offsets, self.level, self.weight, scale, w)

        parts = map_spans(part, weighted_spans(self.offsets, _BLOCK), self.threads)
        return sum(loss for loss, _ in parts), np.sum([slope for _, slope in parts], axis=0)

    def minimize(self, strengths: list[float], signs: Array | None = None) -> list[Doubles]:
        """Return the w that minimises ½‖w‖² + C·loss for each C, each starting from the last.

        Args:
            strengths: The values of C.
            signs: 1 where a weight may not be negative, −1 where not positive, and else 0.
        """
        from scipy.optimize import Bounds, minimize

        def objective(u: Doubles, c: float, stretch: Doubles) -> tuple[float, Doubles]:
            w = axes @ (stretch * u)
            loss, slope = self(w)
            return loss + float(w @ w) / (2 * c), stretch * (axes.T @ (slope + w / c))

        found = [np.zeros(self.values.shape[1])]
        with serial_blas():
            bounds = None
            if signs is not None and signs.any():
                bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
            curvature, axes = self._curvature(rotate=bounds is None)
            for c in strengths:
                # In these coordinates the problem is nearly round, and L-BFGS needs few steps.
                stretch = (curvature + 1 / c) ** -0.5
                start, limits = axes.T @ found[-1] / stretch, {"maxiter": 500, "gtol": 1e-6}
                options = {"jac": True, "bounds": bounds, "options": limits}
                u = minimize(objective, start, (c, stretch), "L-BFGS-B", **options).x
                found.append(axes @ (stretch * u))
        return found[1:]

    def _curvature(self, rotate: bool) -> tuple[Doubles, Doubles]:
        """Return the eigenvalues and eigenvectors of the Hessian, were all pairs to count.

        A bound on one weight needs the features' own axes, so without `rotate` those are kept.
        """
        from scipy.sparse import identity

        width = self.values.shape[1]
        if width > _WIDEST_WHITENED or not rotate:
            return np.full(width, 4.0), identity(width, format="csr")
        query, lengths = row_of_each(self.offsets), np.diff(self.offsets)
        means = np.add.reduceat(self.values, self.offsets[:-1], dtype=np.float64) / lengths[:, None]
        share = self.share / lengths
        hessian = np.zeros((width, width))
        for start, stop in even_spans(len(query), _BLOCK):
            own = query[start:stop]
            centred = (self.values[start:stop] - means[own]) * np.sqrt(share[own])[:, None]
            hessian += 4 * (centred.T @ centred)
        curvature, axes = np.linalg.eigh(hessian)
        return np.maximum(curvature, 0), axes


@summing_kernel
def _loss_and_gradient(
    values: Singles, offsets: Offsets, level: Positions, weight: Doubles, scale: Doubles, w: Doubles
) -> tuple[float, Doubles]:
    loss, gradient = 0.0, np.zeros(len(w))
    for query in range(len(scale)):
        if scale[query] == 0:
            continue
        start, size = offsets[query], offsets[query + 1] - offsets[query]
        score = np.zeros(size)
        for i in range(size):
            total = 0.0
            for k in range(len(w)):
                total += values[start + i, k] * w[k]
            score[i] = total
        rows = slice(start, start + size)
        own_loss, pull = _of_query(score, level[rows], weight[rows], scale[query])
        loss += own_loss
        for i in range(size):
            for k in range(len(w)):
                gradient[k] += 2 * pull[i] * values[start + i, k]
    return loss, gradient


@kernel
def _loss_and_pulls(
    score: Doubles, offsets: Offsets, level: Positions, weight: Doubles, scale: Doubles
) -> tuple[float, Doubles]:
    loss, pulls = 0.0, np.zeros(len(score))
    for query in range(len(scale)):
        rows = slice(offsets[query], offsets[query + 1])
        own_loss, pulls[rows] = _of_query(score[rows], level[rows], weight[rows], scale[query])
        loss += own_loss
    return loss, pulls


@kernel
def _of_query(
    score: Doubles, level: Positions, weight: Doubles, scale: float
) -> tuple[float, Doubles]:
    """Return one query's loss, and half its slope in each score. The scores are centred."""
    size, order = len(score), np.argsort(score)
    score -= score[order[size // 2]]
    pull = _shortfalls(score, order, size - 1 - level, weight)
    as_better = _shortfalls(-score, order[::-1].copy(), level, weight)
    loss = 0.0
    for i in range(size):
        # Σm² = Σm·(1 − sᵢ + sⱼ), which needs only each document's sum of shortfalls m.
        pull[i] = scale * weight[i] * (pull[i] - as_better[i])
        loss += scale * weight[i] * as_better[i] + pull[i] * score[i]
    return loss, pull


@kernel
def _shortfalls(score: Doubles, rising: Positions, level: Positions, weight: Doubles) -> Doubles:
    """Return, for each i, the weighted sum of max(0, 1 + sᵢ − sⱼ) over the j of a lower level."""
    size = len(score)
    counts, sums, shortfall = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size)
    entered = 0
    for i in rising:
        while entered < size and score[rising[entered]] < score[i] + 1:
            j = rising[entered]
            node = level[j] + 1
            while node <= size:
                counts[node] += weight[j]
                sums[node] += weight[j] * score[j]
                node += node & -node
            entered += 1
        node = level[i]
        while node > 0:
            shortfall[i] += counts[node] * (1 + score[i]) - sums[node]
            node -= node & -node
    return shortfall
