"""The kernel that scores every sum of trees.

A tile of rows is *swept* through a tree: each split, parents first, moves the rows that are at it
to a child, with vector instructions and no branch. That costs a little for every split, where a
descent costs far more for every level. So a small tree is swept whole. Of a large one only the top
is swept, and each row descends from there.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import inner_kernel, kernel
from rankwise.core.ragged import row_of_each
from rankwise.core.simd import (
    LANES,
    TILE,
    aligned,
    all_at,
    load_tile,
    step_at_most,
    step_equal,
    store,
)
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles, for_kernel

_TILE_ROWS = TILE * LANES
_BLOCK_ROWS = 256  # that pass through a large tree while it is in cache
_SIDE_BY_SIDE = 8  # rows that descend together, so that their loads overlap
# Each is about where sweeping and descending cost the same, measured with AVX2.
_MOST_STEPS = 20 * LANES
_TOP_LEVELS = 4
_FEWEST_ROWS = 5

# Unsigned indices spare Numba's test for negative ones.
_NODE = np.dtype([("self", "u4"), ("input", "u4"), ("threshold", "f4"), ("left", "u4")], align=True)


class Plan(NamedTuple):
    """Trees as the kernel reads them.

    An *input* is a `column` in which NaN is replaced by the input's `fill`, which is minus infinity
    for nodes that send it left. Tree t's stretch of `swept` has a copy of each of its `nodes` that
    is swept, and `whole[t]` says that it has no other splits.
    """

    column: Array
    fill: Singles
    root: Array
    whole: Mask
    swept_offsets: Array
    swept: Array
    nodes: Array
    value: Doubles


class Categories(NamedTuple):
    """Each node's stretch of `code` has the values that go left, if it splits on categories."""

    offsets: Array
    code: Singles


def plan_for(
    offsets: Offsets,
    feature: Codes,
    threshold: Singles,
    missing_left: Mask,
    left: Codes,
    value: Doubles,
    categories: Categories | None,
) -> Plan:
    """Lay out the arrays of `Trees` for `add_leaves`."""
    inputs, input_of = np.unique(2 * feature.astype(np.int64) + missing_left, return_inverse=True)
    nodes = np.empty(len(left), _NODE)
    nodes["self"], nodes["left"] = np.arange(len(left)), left
    nodes["input"], nodes["threshold"] = input_of, threshold

    is_split, tree = left != nodes["self"], row_of_each(offsets)
    codes = np.zeros(len(left), np.int64) if categories is None else np.diff(categories.offsets)
    nodes["threshold"][is_split & (codes > 0)] = np.nan  # which no value is at most
    whole = np.bincount(tree, is_split + codes, len(offsets) - 1) <= _MOST_STEPS
    is_swept, level = is_split & whole[tree], offsets[:-1][~whole]
    for _ in range(_TOP_LEVELS):
        level = level[is_split[level]]
        is_swept[level] = True
        level = np.r_[left[level], left[level] + 1]
    swept = np.flatnonzero(is_swept)
    return Plan(
        column=(inputs // 2).astype(np.uint32),
        fill=np.where(inputs % 2, -np.inf, np.nan).astype(np.float32),
        root=offsets[:-1].astype(np.uint32),
        whole=whole,
        swept_offsets=np.searchsorted(swept, offsets).astype(np.uint32),
        swept=nodes[swept],
        nodes=nodes,
        value=for_kernel(value),
    )


@kernel
def add_leaves(
    plan: Plan,
    categories: Categories | None,
    cells: Singles,
    row_step: int,
    column_step: int,
    sums: Doubles,
    start: int,
    stop: int,
) -> None:
    """Add the leaves of rows `start` to `stop` to the [outputs, rows] `sums`.

    A row's value in a column is cells[row × row_step + column × column_step].
    """
    tile_count = 1 if plan.whole.all() or stop - start <= _TILE_ROWS else _BLOCK_ROWS // _TILE_ROWS
    block_rows, inputs = tile_count * _TILE_ROWS, len(plan.column)
    tiles = aligned(block_rows * inputs, np.zeros).reshape(tile_count, inputs, _TILE_ROWS)
    at = np.empty(block_rows, np.uint32)
    for first in range(start, stop, block_rows):
        rows = min(block_rows, stop - first)
        _copy_inputs(plan, cells[first * row_step :], row_step, column_step, rows, tiles)
        _add_block(plan, categories, tiles, at, sums, first, rows)


@inner_kernel
def _copy_inputs(
    plan: Plan, cells: Singles, row_step: int, column_step: int, rows: int, tiles: Singles
) -> None:
    for first in range(0, rows, _TILE_ROWS):
        for index in range(len(plan.column)):
            source = cells[first * row_step + plan.column[index] * column_step :]
            target, fill = tiles[first // _TILE_ROWS, index], plan.fill[index]
            if row_step == 1:  # apart, so that it is vectorised
                for row in range(min(_TILE_ROWS, rows - first)):
                    target[row] = fill if np.isnan(source[row]) else source[row]
            else:
                for row in range(min(_TILE_ROWS, rows - first)):
                    x = source[np.uint64(row * row_step)]
                    target[row] = fill if np.isnan(x) else x


@inner_kernel
def _add_block(
    plan: Plan,
    categories: Categories | None,
    tiles: Singles,
    at: Array,
    sums: Doubles,
    first: int,
    rows: int,
) -> None:
    """`at` holds the node that each row has come to."""
    output = 0
    for tree in range(len(plan.root)):
        sweeps = rows >= _FEWEST_ROWS
        steps = range(plan.swept_offsets[tree], plan.swept_offsets[tree + sweeps])
        for tile in range((rows + _TILE_ROWS - 1) // _TILE_ROWS):
            nodes = all_at(plan.root[tree])
            for step in steps:
                split = plan.swept[np.uint64(step)]
                node, left, x = (
                    split["self"],
                    split["left"],
                    load_tile(tiles, (tile, split["input"])),
                )
                nodes = step_at_most(nodes, node, left, x, split["threshold"])
                if categories is not None:
                    for code in range(categories.offsets[node], categories.offsets[node + 1]):
                        nodes = step_equal(nodes, left + 1, left, x, categories.code[code])
            store(at, (tile * _TILE_ROWS,), nodes)
        if not sweeps:
            _descend(plan, categories, tiles, at, 0, rows)
        elif not plan.whole[tree]:
            for row in range(0, rows, _SIDE_BY_SIDE):
                _descend(plan, categories, tiles, at, row, _SIDE_BY_SIDE)
        total = sums[output, first:]
        for row in range(rows):
            total[row] += plan.value[at[row]]
        output = output + 1 if output + 1 < len(sums) else 0


@inner_kernel
def _descend(
    plan: Plan, categories: Categories | None, tiles: Singles, at: Array, first: int, rows: int
) -> None:
    """Take some rows of one tile down to their leaves, which lead to themselves."""
    tile, lane = np.uint64(first // _TILE_ROWS), first % _TILE_ROWS
    moved = True
    while moved:
        moved = False
        for row in range(rows):
            node = at[np.uint64(first + row)]
            split = plan.nodes[node]
            x = tiles[tile, split["input"], np.uint64(lane + row)]
            goes_left = x <= split["threshold"]
            if categories is not None:
                for code in range(categories.offsets[node], categories.offsets[node + 1]):
                    goes_left |= x == categories.code[code]
            child = split["left"] + 1 - goes_left
            at[np.uint64(first + row)] = child
            moved |= child != node
