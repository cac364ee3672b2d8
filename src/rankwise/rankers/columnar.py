"""Scoring many rows with small trees, from signals that are held column by column."""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import inner_kernel, kernel
from rankwise.core.simd import LANES, TILE, aligned, load_tile, store, where_at_most, zero_tile
from rankwise.core.stored import require
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles, for_kernel
from rankwise.rankers.trees import Trees

_ROWS = TILE * LANES


class _Nodes(NamedTuple):
    offsets: Offsets
    feature: Codes
    threshold: Singles
    missing_left: Mask
    left: Codes
    value: Doubles


class _Steps(NamedTuple):
    """Each tree's leaves, and then its splits from the last to the root, so that nothing branches.

    `number` is a leaf's value or a split's threshold. A split that sends NaN left reads a second
    copy of its `column`, in which NaN is minus infinity.
    """

    offsets: Offsets
    first_split: Offsets
    node: Array
    number: Singles
    child: Array
    column: Array


def predict_columns(trees: Trees, columns: Singles) -> Singles:
    """Return the sum of leaves for [columns, rows] values, in single precision.

    Every node is evaluated for many rows at once, from the leaves up. For trees of a few dozen
    leaves that is several times faster than a descent for each row.

    >>> from rankwise.rankers.tree import TreeSplit, walk_tree
    >>> stump = walk_tree(TreeSplit(0, 0.5, True, -1.0, 1.0), lambda node: node)
    >>> predict_columns(Trees.of([stump], 1), np.float32([[0.5, 0.6, np.nan]])).tolist()
    [-1.0, 1.0, -1.0]
    """
    plain = trees.outputs == 1 and trees.category is None
    require(plain and len(columns) == trees.columns, "The trees do not fit the signals.")
    rule = trees.feature, trees.threshold, trees.missing_left
    nodes = _Nodes(trees.offsets, *rule, trees.left, trees.value)
    return _predict(nodes, for_kernel(columns, np.float32))


@kernel
def _predict(nodes: _Nodes, columns: Singles) -> Singles:
    width, rows = columns.shape
    steps = _steps_of(nodes, width)
    largest = np.diff(nodes.offsets).max() if len(nodes.left) else 1
    block = aligned(2 * width * _ROWS, np.zeros).reshape(2 * width, _ROWS)
    reached = aligned(largest * _ROWS, np.empty).reshape(largest, _ROWS)
    sums = np.empty(rows + _ROWS, np.float32)
    for first in range(0, rows, _ROWS):
        for column in range(width):
            values = columns[column, first : first + _ROWS]
            for row in range(len(values)):
                block[column, row] = values[row]
                block[width + column, row] = -np.inf if np.isnan(values[row]) else values[row]
        _add_trees(steps, block, reached, sums, first)
    return sums[:rows]


@kernel
def _steps_of(nodes: _Nodes, width: int) -> _Steps:
    trees, size = len(nodes.offsets) - 1, len(nodes.left)
    node, child, column = np.empty((3, size), np.uint32)
    number, first_split = np.empty(size, np.float32), np.empty(trees, np.int64)
    for tree in range(trees):
        root = leaf = nodes.offsets[tree]
        split = nodes.offsets[tree + 1]
        for at in range(root, nodes.offsets[tree + 1]):
            if nodes.left[at] == at:
                node[leaf], number[leaf] = at - root, nodes.value[at]
                leaf += 1
            else:
                split -= 1
                node[split], number[split] = at - root, nodes.threshold[at]
                child[split] = nodes.left[at] - root
                column[split] = nodes.feature[at] + width * nodes.missing_left[at]
        first_split[tree] = split
    return _Steps(nodes.offsets, first_split, node, number, child, column)


@inner_kernel
def _add_trees(steps: _Steps, block: Singles, reached: Singles, sums: Singles, first: int) -> None:
    """`reached[node]` is the leaf that each row would come to from that node."""
    offsets, first_split, node, number, child, column = steps
    total = zero_tile()
    for tree in range(len(first_split)):
        for at in range(np.uint64(offsets[tree]), np.uint64(first_split[tree])):
            store(reached, (node[at],), zero_tile() + number[at])
        for at in range(np.uint64(first_split[tree]), np.uint64(offsets[tree + 1])):
            left, right = load_tile(reached, (child[at],)), load_tile(reached, (child[at] + 1,))
            x = load_tile(block, (column[at],))
            store(reached, (node[at],), where_at_most(x, number[at], left, right))
        total += load_tile(reached, (0,))
    store(sums, (first,), total)
