"""Ranking SVM's squared hinge over all pairs, in O(n log n) for a query of n documents.

With the scores in order, the partners that violate a document's margin are a growing prefix,
and a Fenwick tree over the grades gives their count and sum (Lee and Lin, 2014).
"""

import numpy as np

from rankwise.core.jit import kernel, summing_kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.threads import even_spans, map_spans, serial_blas, weighted_spans
from rankwise.core.types import Doubles, Offsets, Positions, Singles
from rankwise.data.documents import Documents
from rankwise.rankers.pairs import Pairs

_BLOCK = 8192
_WIDEST_WHITENED = 2000  # past this many features, the covariance costs more than it saves


class PairwiseHinge:
    """The mean, over queries that have pairs, of their pairs' mean max(0, 1 − sᵢ + sⱼ)²."""

    def __init__(self, documents: Documents, values: Singles, threads: int | None) -> None:
        pairs = Pairs(documents)
        self.values, self.offsets, self.threads = values, documents.offsets, threads
        self.level = pairs.worse
        ordered = pairs.count > 0
        self.weight = ordered / np.maximum(pairs.count * ordered.sum(), 1)

    def __call__(self, w: Doubles) -> tuple[float, Doubles]:
        """Return the loss of the scores `values @ w`, and its gradient."""

        def part(start: int, stop: int) -> tuple[float, Doubles]:
            offsets, weight = self.offsets[start : stop + 1], self.weight[start:stop]
            return _loss_and_gradient(self.values, offsets, self.level, weight, w)

        parts = map_spans(part, weighted_spans(self.offsets, _BLOCK), self.threads)
        return sum(loss for loss, _ in parts), np.sum([slope for _, slope in parts], axis=0)

    def minimize(self, strengths: list[float]) -> list[Doubles]:
        """Return the w that minimises ½‖w‖² + C·loss for each C, each starting from the last."""
        from scipy.optimize import minimize

        def objective(u: Doubles, c: float, stretch: Doubles) -> tuple[float, Doubles]:
            w = axes @ (stretch * u)
            loss, slope = self(w)
            return loss + float(w @ w) / (2 * c), stretch * (axes.T @ (slope + w / c))

        found = [np.zeros(self.values.shape[1])]
        with serial_blas():
            curvature, axes = self._curvature()
            for c in strengths:
                # In these coordinates the problem is nearly round, and L-BFGS needs few steps.
                stretch = (curvature + 1 / c) ** -0.5
                start, limits = axes.T @ found[-1] / stretch, {"maxiter": 500, "gtol": 1e-6}
                u = minimize(objective, start, (c, stretch), "L-BFGS-B", True, options=limits).x
                found.append(axes @ (stretch * u))
        return found[1:]

    def _curvature(self) -> tuple[Doubles, Doubles]:
        """Return the eigenvalues and eigenvectors of the Hessian, were all pairs to count."""
        from scipy.sparse import identity

        width = self.values.shape[1]
        if width > _WIDEST_WHITENED:
            return np.full(width, 4.0), identity(width, format="csr")
        query, lengths = row_of_each(self.offsets), np.diff(self.offsets)
        means = np.add.reduceat(self.values, self.offsets[:-1], dtype=np.float64) / lengths[:, None]
        share = (self.weight > 0) / lengths / max(np.count_nonzero(self.weight), 1)
        hessian = np.zeros((width, width))
        for start, stop in even_spans(len(query), _BLOCK):
            own = query[start:stop]
            centred = (self.values[start:stop] - means[own]) * np.sqrt(share[own])[:, None]
            hessian += 4 * (centred.T @ centred)
        curvature, axes = np.linalg.eigh(hessian)
        return np.maximum(curvature, 0), axes


@summing_kernel
def _loss_and_gradient(
    values: Singles, offsets: Offsets, level: Positions, weight: Doubles, w: Doubles
) -> tuple[float, Doubles]:
    loss, gradient = 0.0, np.zeros(len(w))
    for query in range(len(weight)):
        if weight[query] == 0:
            continue
        start, size = offsets[query], offsets[query + 1] - offsets[query]
        score = np.zeros(size)
        for i in range(size):
            total = 0.0
            for k in range(len(w)):
                total += values[start + i, k] * w[k]
            score[i] = total
        order, own = np.argsort(score), level[start : start + size]
        score -= score[order[size // 2]]
        as_worse = _shortfalls(score, order, size - 1 - own)
        as_better = _shortfalls(-score, order[::-1].copy(), own)
        for i in range(size):
            # Σm² = Σm·(1 − sᵢ + sⱼ), which needs only each document's sum of shortfalls m.
            pull = weight[query] * (as_worse[i] - as_better[i])
            loss += weight[query] * as_better[i] + pull * score[i]
            for k in range(len(w)):
                gradient[k] += 2 * pull * values[start + i, k]
    return loss, gradient


@kernel
def _shortfalls(score: Doubles, rising: Positions, level: Positions) -> Doubles:
    """Return, for each i, the sum of max(0, 1 + sᵢ − sⱼ) over the j of a lower level."""
    size = len(score)
    counts, sums, shortfall = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size)
    entered = 0
    for i in rising:
        while entered < size and score[rising[entered]] < score[i] + 1:
            j = rising[entered]
            node = level[j] + 1
            while node <= size:
                counts[node] += 1
                sums[node] += score[j]
                node += node & -node
            entered += 1
        node = level[i]
        while node > 0:
            shortfall[i] += counts[node] * (1 + score[i]) - sums[node]
            node -= node & -node
    return shortfall
