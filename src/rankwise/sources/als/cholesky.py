"""Exact solves for few factors, with one row's system in each lane of a vector.

Rows of similar length go in a batch of `LANES`, and every instruction serves the whole batch, so
the code reads as if it solved one system. A very long row gets a batch to itself: it is dealt
across the lanes, and their sums are added up before the solve.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of
from rankwise.core.simd import (
    LANES,
    TILE,
    aligned_zeros,
    gather_tile,
    load,
    load_tile,
    maximum,
    padded,
    prefetch,
    sqrt,
    store,
    total,
    zero,
)
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Codes, Offsets, Singles
from rankwise.sources.als.products import DEPTH, add_entries, gather
from rankwise.sources.als.systems import Step, Systems

_LONG_ROW = 1024
_SOLVE_STEPS = 10  # a batch's solve costs about this many steps
_SPAN_STEPS = 8192
_JITTER = 1e-6  # keeps a singular system solvable, at the size of float32's own rounding


class _Batches(NamedTuple):
    """Entries by step and lane. A row's entries fill one lane, and zero weights fill the rest."""

    row: Codes  # batches × lanes; -1 for an empty lane
    readable: Codes  # the same, with an empty lane naming the batch's first row
    steps: Offsets
    column: Codes  # steps × lanes
    root_weight: Singles
    target: Singles  # divided by the root weight, which the gathered vectors carry
    scale: Singles  # batches × lanes
    ridge: Singles
    long_rows: int  # the first so many batches each hold one long row


class CholeskySolver:
    def __init__(self, systems: Systems, threads: int | None) -> None:
        lengths = np.diff(systems.offsets)
        shortfall = (_LONG_ROW - np.minimum(lengths, _LONG_ROW)).astype(np.int16)
        order, long_rows = np.argsort(shortfall, kind="stable"), int((shortfall == 0).sum())
        short = np.full(padded(len(order) - long_rows, LANES), -1)
        short[: len(order) - long_rows] = order[long_rows:]
        row = np.r_[np.repeat(order[:long_rows], LANES), short].astype(np.int32).reshape(-1, LANES)
        depth = lengths[row[:, 0]]
        depth[:long_rows] = -(-depth[:long_rows] // LANES)
        steps = offsets_of(depth)

        shape = (int(steps[-1]), LANES)
        entries = np.zeros(shape, np.int32), aligned_zeros(*shape), aligned_zeros(*shape)
        terms = systems.scale[row], systems.ridge[row]
        readable = np.where(row < 0, row[:, :1], row)
        self.batches = _Batches(row, readable, steps, *entries, *terms, long_rows)
        self.spans = weighted_spans(offsets_of(depth + _SOLVE_STEPS), _SPAN_STEPS)
        self.threads = threads
        map_spans(partial(_deal, systems, self.batches), self.spans, threads)

    def solve(self, step: Step, out: Singles, fully: bool = False) -> Singles:
        """Solve each row into `out`, which holds its last solution, and return Σₑ weightₑ·xₑ·v."""
        fixed, shared, extra, pull = step
        width, matrix = fixed.shape[1], np.ascontiguousarray(shared, np.float32)
        added = out[:0] if extra is None else extra
        pulls = matrix[:0] if pull is None else np.ascontiguousarray(pull, np.float32)
        sums = np.empty(len(out), np.float32)

        def solve_span(start: int, stop: int) -> None:
            work = aligned_zeros(width + 2 + DEPTH, width, LANES)
            _solve_batches(self.batches, fixed, matrix, added, pulls, work, start, stop, out, sums)

        map_spans(solve_span, self.spans, self.threads)
        return sums


@kernel
def _deal(systems: Systems, batches: _Batches, start: int, stop: int) -> None:
    offsets, column, weight, target, _, _ = systems
    for batch in range(start, stop):
        stride = LANES if batch < batches.long_rows else 1
        for lane in range(LANES):
            row, step = batches.row[batch, lane], batches.steps[batch]
            if row < 0:
                break
            for entry in range(offsets[row] + lane % stride, offsets[row + 1], stride):
                batches.column[step, lane] = column[entry]
                batches.root_weight[step, lane] = weight[entry]
                batches.target[step, lane] = target[entry]
                step += 1
        for step in range(batches.steps[batch], batches.steps[batch + 1]):
            root = sqrt(load(batches.root_weight, (step,)))
            store(batches.root_weight, (step,), root)
            store(batches.target, (step,), load(batches.target, (step,)) / (root + 1e-30))


@kernel
def _solve_batches(
    batches: _Batches,
    fixed: Singles,
    shared: Singles,
    extra: Singles,
    pull: Singles,
    work: Singles,
    start: int,
    stop: int,
    out: Singles,
    sums: Singles,
) -> None:
    """`work` holds, for each lane, the matrix's upper triangle, the right side and Σ weight·x."""
    width = fixed.shape[1]
    right, summed, gathered = width, width + 1, work[width + 2 :]
    for batch in range(start, stop):
        is_long = batch < batches.long_rows
        for lane in range(LANES):
            prefetch(out, (batches.readable[batch, lane], 0))
            prefetch(out, (batches.readable[batch, lane], width - 1))
        share = 1 / LANES if is_long else 1
        _start_systems(shared, batches.scale, batches.ridge, batch, share, work)
        for first in range(batches.steps[batch], batches.steps[batch + 1], DEPTH):
            depth = min(DEPTH, batches.steps[batch + 1] - first)
            gather(fixed, batches.column, batches.root_weight, first, depth, gathered)
            add_entries(gathered, batches.root_weight, batches.target, first, depth, work)
        if is_long:
            for i in range(width + 2):
                for j in range(i if i < width else 0, width):
                    store(work, (i, j), zero() + total(load(work, (i, j))))

        for f in range(0, width if len(extra) else 0, TILE):
            added = gather_tile(extra, batches.readable, batch, f)
            store(work, (right, f), load_tile(work, (right, f)) + added)
        if len(pull):
            _add_pull(out, batches.readable, batch, pull, work)
        _factorise(work, width)
        _substitute(work, width)

        fitted = zero()
        for f in range(width):
            fitted += load(work, (right, f)) * load(work, (summed, f))
        store(work, (summed, 0), fitted)
        for lane in range(1 if is_long else LANES):
            row = batches.row[batch, lane]
            if row >= 0:
                sums[row] = work[summed, 0, lane]
                for f in range(width):
                    out[row, f] = work[right, f, lane]


@kernel
def _start_systems(
    shared: Singles, scales: Singles, ridges: Singles, batch: int, share: float, work: Singles
) -> None:
    width = len(shared)
    scale, ridge = load(scales, (batch,)) * share, load(ridges, (batch,)) * share
    for i in range(width):
        for j in range(i - i % TILE, width):
            store(work, (i, j), scale * shared[i, j])
        store(work, (i, i), scale * shared[i, i] + ridge)
        store(work, (width, i), zero())
        store(work, (width + 1, i), zero())


@kernel
def _add_pull(last: Singles, rows: Codes, batch: int, pull: Singles, work: Singles) -> None:
    width = len(pull)
    right, gathered = width, width + 2
    for f in range(0, width, TILE):
        store(work, (gathered, f), gather_tile(last, rows, batch, f))
    for j in range(width):
        side = load(work, (right, j))
        for i in range(width):
            side += load(work, (gathered, i)) * pull[i, j]
        store(work, (right, j), side)


@kernel
def _factorise(work: Singles, width: int) -> None:
    """Turn A into U, with UᵀU = A. The diagonal holds 1/Uᵢᵢ."""
    for i in range(width):
        jitter = load(work, (i, i)) * _JITTER + 1e-20
        for j in range(i - i % TILE, width, TILE):
            rest = load_tile(work, (i, j))
            for above in range(i):
                rest -= load(work, (above, i)) * load_tile(work, (above, j))
            store(work, (i, j), rest)
        inverse = 1 / sqrt(maximum(load(work, (i, i)), zero()) + jitter)
        for j in range(i + 1, width):
            store(work, (i, j), load(work, (i, j)) * inverse)
        store(work, (i, i), inverse)


@kernel
def _substitute(work: Singles, width: int) -> None:
    """Solve Uᵀy = b and then Uv = y, in the place of b."""
    for i in range(width):
        y = load(work, (width, i)) * load(work, (i, i))
        store(work, (width, i), y)
        for j in range(i + 1, width):
            store(work, (width, j), load(work, (width, j)) - y * load(work, (i, j)))
    for i in range(width - 1, -1, -1):
        v = load(work, (width, i)) * load(work, (i, i))
        store(work, (width, i), v)
        for j in range(i):
            store(work, (width, j), load(work, (width, j)) - v * load(work, (j, i)))
