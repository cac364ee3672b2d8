"""Trees for an engine that sends an absent value right at every split."""

from typing import NamedTuple

import numpy as np

from rankwise.rankers.tree import TreeSplit, walk_tree
from rankwise.rankers.trees import Trees


class _Path(NamedTuple):
    """A node, with the features that the way there showed to be present and to be absent."""

    node: int
    present: frozenset[int] = frozenset()
    absent: frozenset[int] = frozenset()


def with_absent_going_right(trees: Trees, most_nodes: int) -> Trees | None:
    """Return trees with the same scores and no `missing_left`, or None past `most_nodes`.

    Where an absent value should go left, a split at the largest number comes first. Only an
    absent value goes right there, into a copy of the left branch. The copies nest, so a tree can
    double in size with each level.

    >>> stump = Trees.of([walk_tree(TreeSplit(0, 0.5, True, -1.0, 1.0), lambda node: node)], 1)
    >>> rewritten = with_absent_going_right(stump, 100)
    >>> rewritten.predict(np.array([[0], [1], [np.nan]])).tolist(), len(rewritten.left)
    ([-1.0, 1.0, -1.0], 5)
    """
    feature, left = trees.feature.tolist(), trees.left.tolist()
    missing_left = trees.missing_left.tolist()
    room = max(most_nodes, len(left))

    def describe(path: _Path) -> TreeSplit | float:
        nonlocal room
        room -= 1
        if room < 0:
            raise OverflowError
        node, present, absent = path
        while left[node] != node and feature[node] in absent:
            node = left[node] + (not missing_left[node])
        if left[node] == node:
            return float(trees.value[node])
        column = feature[node]
        if missing_left[node] and column not in present:
            if_present = _Path(node, present | {column}, absent)
            if_absent = _Path(left[node], present, absent | {column})
            return TreeSplit(column, np.inf, False, if_present, if_absent)
        low = _Path(left[node], present | {column}, absent)
        high = _Path(left[node] + 1, present, absent)
        return TreeSplit(column, trees.threshold[node], False, low, high)

    try:
        rewritten = [walk_tree(_Path(root), describe) for root in trees.offsets[:-1].tolist()]
    except OverflowError:
        return None
    return Trees.of(rewritten, trees.columns)
