"""The kernel that scores every sum of trees.

A block of rows is *swept* through a tree, with one byte for each row and no branch. Each value is
first replaced by its *bin*: how many of its column's thresholds it is above. All rows start with
label 0. Each split, parents first, gives a new label to those of its rows that go right, so that a
label ends up naming a leaf. That costs a little for every split, where a descent costs far more for
every level. So a small tree is swept whole. Of a large one only the top is swept, and each row
descends from there.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import inner_kernel, kernel
from rankwise.core.ragged import offsets_of, place_in_row, row_of_each
from rankwise.core.simd import (
    BYTES,
    LANES,
    TILE,
    count_above,
    load_bytes,
    load_tile,
    relabel,
    store,
    zero_bytes,
)
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles, for_kernel

_TILE_ROWS = TILE * LANES
_SIDE_BY_SIDE = 8  # rows that descend together, so that their loads overlap
_MOST_SPLITS, _MOST_BINS = 255, 127  # what a byte holds
# Each is about where sweeping and descending cost the same, measured with AVX2.
_TOP_LEVELS = 5
_FEWEST_ROWS = 5

# Unsigned indices spare Numba's test for negative ones.
_NODE = np.dtype([("input", "u4"), ("threshold", "f4"), ("left", "u4")], align=True)
_STEP = np.dtype([("group", "u4"), ("bin", "i1"), ("old", "u1"), ("new", "u1")], align=True)


class Bins(NamedTuple):
    """Each group's stretch of `bound` has thresholds of one `input`.

    A group with none stands for the split on categories at its `node`. Its bin is 1 to go right.
    """

    input: Array
    node: Array
    offsets: Offsets
    bound: Singles


class Plan(NamedTuple):
    """Trees as the kernel reads them.

    An *input* is a `column` in which NaN is replaced by the input's `fill`, which is minus infinity
    for nodes that send it left. Tree t has a stretch of `steps`, one for each split that is swept.
    Its labels have one more entry than that in `ends`, their nodes, and in `end_value`. `whole[t]`
    says that those are all leaves.
    """

    column: Array
    fill: Singles
    root: Array
    whole: Mask
    step_offsets: Offsets
    steps: Array
    ends: Array
    end_value: Doubles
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
) -> tuple[Plan, Bins]:
    """Lay out the arrays of `Trees` for `add_leaves`."""
    inputs, input_of = np.unique(2 * feature.astype(np.int64) + missing_left, return_inverse=True)
    nodes = np.empty(len(left), _NODE)
    nodes["input"], nodes["threshold"], nodes["left"] = input_of, threshold, left
    is_split, tree = left != np.arange(len(left)), row_of_each(offsets)
    if categories is not None:
        on_categories = is_split & (np.diff(categories.offsets) > 0)
        nodes["threshold"][on_categories] = np.nan  # which no value is at most

    whole = np.bincount(tree, is_split, len(offsets) - 1) <= _MOST_SPLITS
    levels, level = list[Array](), offsets[:-1]
    while len(level := level[is_split[level] & (whole[tree[level]] | (len(levels) < _TOP_LEVELS))]):
        levels.append(level)
        level = np.r_[left[level], left[level] + 1]
    swept = np.sort(np.concatenate([offsets[:0], *levels]))
    step_offsets, label = np.searchsorted(swept, offsets), np.zeros(len(left), np.uint8)
    label[left[swept] + 1] = place_in_row(step_offsets) + 1
    for level in levels:
        label[left[level]] = label[level]

    reached = np.setdiff1d(np.r_[offsets[:-1], left[swept], left[swept] + 1], swept)
    ends = reached[np.lexsort((label[reached], tree[reached]))].astype(np.uint32)
    steps = np.empty(len(swept), _STEP)
    steps["old"], steps["new"] = label[swept], label[left[swept] + 1]
    bins, steps["group"], steps["bin"] = _bins_for(nodes, swept)
    column, fill = (inputs // 2).astype(np.uint32), np.where(inputs % 2, -np.inf, np.nan)
    trees = offsets[:-1].astype(np.uint32), whole, step_offsets, steps, ends, value[ends]
    return Plan(column, fill.astype(np.float32), *trees, nodes, for_kernel(value)), bins


def _bins_for(nodes: Array, swept: Array) -> tuple[Bins, Array, Array]:
    """Return the groups, and for each swept split its group and the last bin that goes left."""
    input_of, threshold = nodes["input"][swept], nodes["threshold"][swept]
    is_number = ~np.isnan(threshold)
    # A complex number sorts by its real part first.
    keys = np.column_stack([input_of, threshold.astype(np.float64)])[is_number].view(np.complex128)
    tests, test = np.unique(keys.ravel(), return_inverse=True)
    place = place_in_row(offsets_of(np.bincount(tests.real.astype(np.int64)))) % _MOST_BINS
    starts, others = np.flatnonzero(place == 0), swept[~is_number]
    group, last_left = np.empty(len(swept), np.int64), np.zeros(len(swept), np.int64)
    group[is_number], last_left[is_number] = np.cumsum(place == 0)[test] - 1, place[test]
    group[~is_number] = len(starts) + np.arange(len(others))
    inputs = np.r_[tests.real[starts], input_of[~is_number]].astype(np.uint32)
    node = np.r_[np.zeros_like(starts), others].astype(np.uint32)
    offsets = np.r_[starts, np.full(len(others) + 1, len(tests))]
    return Bins(inputs, node, offsets, tests.imag.astype(np.float32)), group, last_left


@kernel
def add_leaves(
    plan: Plan,
    bins: Bins,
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
    inputs = np.empty((len(plan.column), BYTES), np.float32)
    binned = np.empty((len(bins.input), BYTES), np.int8)
    labels, at = np.empty(BYTES, np.uint8), np.empty(BYTES, np.uint32)
    for first in range(start, stop, BYTES):
        rows = min(BYTES, stop - first)
        _copy_inputs(plan, cells[first * row_step :], row_step, column_step, rows, inputs)
        if rows >= _FEWEST_ROWS:
            _bin(bins, categories, inputs, rows, binned)
        _add_block(plan, categories, inputs, binned, labels, at, sums, first, rows)


@inner_kernel
def _copy_inputs(
    plan: Plan, cells: Singles, row_step: int, column_step: int, rows: int, inputs: Singles
) -> None:
    for index in range(len(plan.column)):
        source, target = cells[plan.column[index] * column_step :], inputs[index]
        fill = plan.fill[index]
        if row_step == 1:  # apart, so that it is vectorised
            for row in range(rows):
                target[row] = fill if np.isnan(source[row]) else source[row]
        else:
            for row in range(rows):
                x = source[np.uint64(row * row_step)]
                target[row] = fill if np.isnan(x) else x


@inner_kernel
def _bin(
    bins: Bins, categories: Categories | None, inputs: Singles, rows: int, binned: Array
) -> None:
    for group in range(len(bins.input)):
        x, own, node = inputs[bins.input[group]], binned[group], bins.node[group]
        first, last = bins.offsets[group], bins.offsets[group + 1]
        for row in range(0, rows, _TILE_ROWS):
            count_above(load_tile(x, (row,)), bins.bound, first, last, own[row:])
        if categories is not None and first == last:
            for row in range(rows):
                own[row] = 1
            for code in categories.code[categories.offsets[node] : categories.offsets[node + 1]]:
                for row in range(rows):
                    own[row] &= x[row] != code


@inner_kernel
def _add_block(
    plan: Plan,
    categories: Categories | None,
    inputs: Singles,
    binned: Array,
    labels: Array,
    at: Array,
    sums: Doubles,
    first: int,
    rows: int,
) -> None:
    """`at` holds the node that each row has come to."""
    output, sweeps = 0, rows >= _FEWEST_ROWS
    for tree in range(len(plan.root)):
        total, ends = sums[output, first:], np.uint64(plan.step_offsets[tree] + tree)
        output = output + 1 if output + 1 < len(sums) else 0
        if sweeps:
            label = zero_bytes()
            for index in range(plan.step_offsets[tree], plan.step_offsets[tree + 1]):
                step = plan.steps[np.uint64(index)]
                own = load_bytes(binned, (step["group"],))
                label = relabel(label, step["old"], step["new"], own, step["bin"])
            store(labels, (0,), label)
        if sweeps and plan.whole[tree]:
            for row in range(rows):
                total[row] += plan.end_value[ends + labels[row]]
            continue
        for row in range(rows):
            at[row] = plan.ends[ends + labels[row]] if sweeps else plan.root[tree]
        for row in range(0, rows, _SIDE_BY_SIDE):
            _descend(plan, categories, inputs, at, row, min(_SIDE_BY_SIDE, rows - row))
        for row in range(rows):
            total[row] += plan.value[at[row]]


@inner_kernel
def _descend(
    plan: Plan, categories: Categories | None, inputs: Singles, at: Array, first: int, rows: int
) -> None:
    """Take some rows down to their leaves, which lead to themselves."""
    moved = True
    while moved:
        moved = False
        for lane in range(rows):
            row = np.uint64(first + lane)
            node = at[row]
            split = plan.nodes[node]
            x = inputs[split["input"], row]
            goes_left = x <= split["threshold"]
            if categories is not None:
                for code in range(categories.offsets[node], categories.offsets[node + 1]):
                    goes_left |= x == categories.code[code]
            at[row] = child = split["left"] + 1 - goes_left
            moved |= child != node
