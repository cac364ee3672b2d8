"""Preconditioned conjugate gradients, for many factors.

In the eigenbasis of G, scale·G + ridge·I is diagonal. There it costs nothing to apply, and its
inverse is a close preconditioner, so two steps from the last solution are enough during training.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.simd import LANES, aligned_zeros, load, prefetch, store, total, zero
from rankwise.core.threads import even_spans, map_spans, weighted_spans
from rankwise.core.types import Codes, Singles
from rankwise.sources.als.systems import Step, Systems

_STEPS = 2
_TOLERANCE = 1e-4  # of the first residual's size
_ROW_ENTRIES = 16  # a row's own costs equal about this many entries
_SPAN_ENTRIES = 32768
_ROTATED_AT_ONCE = 8192
_CACHED_ENTRIES = 256  # a longer row's vectors may leave the cache between two passes


class Rotation(NamedTuple):
    """G's eigenvectors and eigenvalues, and the fixed vectors in that basis."""

    basis: Singles
    spectrum: Singles
    rotated: Singles

    @staticmethod
    def of(step: Step, threads: int | None, out: Singles | None = None) -> "Rotation":
        values, vectors = np.linalg.eigh(step.shared)
        spectrum = np.maximum(values, 1e-6 * values[-1] + 1e-20).astype(np.float32)
        basis = vectors.astype(np.float32)
        rotated = aligned_zeros(*step.fixed.shape) if out is None else out

        def rotate(start: int, stop: int) -> None:
            np.matmul(step.fixed[start:stop], basis, out=rotated[start:stop])

        map_spans(rotate, even_spans(len(rotated), _ROTATED_AT_ONCE), threads)
        return Rotation(basis, spectrum, rotated)


class ConjugateSolver:
    """A caller whose fixed vectors never change gives their `rotation`, to spare each solve it."""

    def __init__(
        self, systems: Systems, threads: int | None, rotation: Rotation | None = None
    ) -> None:
        self.systems, self.threads, self.rotation = systems, threads, rotation
        cost = systems.offsets + _ROW_ENTRIES * np.arange(len(systems.offsets))
        self.spans = weighted_spans(cost, _SPAN_ENTRIES)
        self.rotated: Singles | None = None

    def solve(self, step: Step, out: Singles, fully: bool = False) -> Singles:
        """Do as `CholeskySolver` does, but only improve on `out` unless told to solve `fully`."""
        basis, spectrum, x = self.rotation or Rotation.of(step, self.threads, self.rotated)
        self.rotated, extra, pull = x, step.extra, step.pull
        sums, steps = np.empty(len(out), np.float32), len(basis) if fully else _STEPS
        turned = None if pull is None else (basis.T @ pull @ basis).astype(np.float32)

        def solve_span(start: int, stop: int) -> None:
            solution = out[start:stop] @ basis
            added = solution[:0] if extra is None else extra[start:stop] @ basis
            if turned is not None:
                added = solution @ turned + (0 if extra is None else added)
            work = aligned_zeros(4, len(basis))
            _solve_rows(self.systems, x, spectrum, added, steps, start, work, solution, sums)
            np.matmul(solution, basis.T, out=out[start:stop])

        map_spans(solve_span, self.spans, self.threads)
        return sums


_DIAGONAL, _RESIDUAL, _DIRECTION, _PRODUCT = range(4)


@kernel
def _solve_rows(
    systems: Systems,
    x: Singles,
    spectrum: Singles,
    extra: Singles,
    steps: int,
    start: int,
    work: Singles,
    solution: Singles,
    sums: Singles,
) -> None:
    offsets, column, weight, target, scale, ridge = systems
    width = x.shape[1]
    for at in range(len(solution)):
        row = start + at
        first, last = offsets[row], offsets[row + 1]
        for f in range(0, width, LANES):
            diagonal = load(spectrum, (f,)) * scale[row] + ridge[row] + 1e-20
            store(work, (_DIAGONAL, f), diagonal)
            store(work, (_DIRECTION, f), load(solution, (at, f)))
        sums[row] = _apply(x, column, weight, target, np.float32(1), first, last, work)
        sizes = zero()
        for f in range(0, width, LANES):
            residual = (load(extra, (at, f)) if len(extra) else zero()) - load(work, (_PRODUCT, f))
            direction = residual / load(work, (_DIAGONAL, f))
            store(work, (_RESIDUAL, f), residual)
            store(work, (_DIRECTION, f), direction)
            sizes += residual * direction
        size = total(sizes)
        enough = size * _TOLERANCE**2 + 1e-30

        for _ in range(steps):
            if size <= enough:
                break
            along = _apply(x, column, weight, target, np.float32(0), first, last, work)
            curvature = zero()
            for f in range(0, width, LANES):
                curvature += load(work, (_DIRECTION, f)) * load(work, (_PRODUCT, f))
            length, sizes = size / total(curvature), zero()
            sums[row] += length * along
            for f in range(0, width, LANES):
                moved = load(solution, (at, f)) + length * load(work, (_DIRECTION, f))
                residual = load(work, (_RESIDUAL, f)) - length * load(work, (_PRODUCT, f))
                scaled = residual / load(work, (_DIAGONAL, f))
                store(solution, (at, f), moved)
                store(work, (_RESIDUAL, f), residual)
                store(work, (_PRODUCT, f), scaled)
                sizes += residual * scaled
            kept, size = total(sizes) / size, total(sizes)
            for f in range(0, width, LANES):
                direction = load(work, (_PRODUCT, f)) + kept * load(work, (_DIRECTION, f))
                store(work, (_DIRECTION, f), direction)


@kernel
def _apply(
    x: Singles,
    column: Codes,
    weight: Singles,
    target: Singles,
    share: np.float32,
    first: int,
    last: int,
    work: Singles,
) -> np.float32:
    """Set product = A·direction − share·Σ target·x, and return Σ weight·x·direction.

    Entries go four at a time, so that their sums across lanes overlap.
    """
    width, fitted = x.shape[1], np.float32(0)
    for f in range(0, width, LANES):
        store(work, (_PRODUCT, f), load(work, (_DIAGONAL, f)) * load(work, (_DIRECTION, f)))
    for e0 in range(first, last, 4):
        if share or last - first > _CACHED_ENTRIES:
            for ahead in range(e0 + 12, min(e0 + 16, len(column))):
                for f in range(0, width, 16):
                    prefetch(x, (column[ahead], f))
        e1, e2, e3 = min(e0 + 1, last - 1), min(e0 + 2, last - 1), min(e0 + 3, last - 1)
        i0, i1, i2, i3 = column[e0], column[e1], column[e2], column[e3]
        d0 = d1 = d2 = d3 = zero()
        for f in range(0, width, LANES):
            direction = load(work, (_DIRECTION, f))
            d0 += load(x, (i0, f)) * direction
            d1 += load(x, (i1, f)) * direction
            d2 += load(x, (i2, f)) * direction
            d3 += load(x, (i3, f)) * direction
        real1, real2, real3 = np.float32(e1 > e0), np.float32(e2 > e1), np.float32(e3 > e2)
        t0, t1 = weight[e0] * total(d0), weight[e1] * total(d1) * real1
        t2, t3 = weight[e2] * total(d2) * real2, weight[e3] * total(d3) * real3
        fitted += (t0 + t1) + (t2 + t3)
        t0, t1 = t0 - share * target[e0], t1 - share * real1 * target[e1]
        t2, t3 = t2 - share * real2 * target[e2], t3 - share * real3 * target[e3]
        for f in range(0, width, LANES):
            product = load(work, (_PRODUCT, f)) + t0 * load(x, (i0, f)) + t1 * load(x, (i1, f))
            store(work, (_PRODUCT, f), product + t2 * load(x, (i2, f)) + t3 * load(x, (i3, f)))
    return fitted
