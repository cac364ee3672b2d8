"""One decision tree, in the form that readers of other systems' files produce."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rankwise.core.types import Array

N = TypeVar("N")


class Tree(NamedTuple):
    """One tree, with each split listed before its children. A child below 0 is leaf `~child`.

    `categories` gives, for each split on a categorical feature, the codes that go left.
    """

    feature: Array
    threshold: Array
    missing_left: Array
    left: Array
    right: Array
    leaves: Array
    categories: Mapping[int, Sequence[int]] | None = None

    @staticmethod
    def of(splits: list["TreeSplit"], leaves: list[float]) -> "Tree":
        """Take splits whose children are numbered in that way."""
        table = np.array(splits, "int32, float64, bool, int32, int32")
        feature, threshold, missing_left, left, right = (table[f"f{at}"] for at in range(5))
        return Tree(feature, threshold, missing_left, left, right, np.array(leaves, np.float64))


class TreeSplit(NamedTuple):
    """A row goes to the node `left` if its value of `feature` is at most `threshold`."""

    feature: int
    threshold: float
    missing_left: bool
    left: Any
    right: Any


def walk_tree(root: N, describe: Callable[[N], TreeSplit | float]) -> Tree:
    """Build a tree from nodes of any type. `describe` gives a node's split, or a leaf's value.

    >>> nodes = {"root": TreeSplit(0, 0.5, True, "low", "high"), "low": -1.0, "high": 1.0}
    >>> tree = walk_tree("root", nodes.__getitem__)
    >>> tree.left.tolist(), tree.right.tolist(), tree.leaves.tolist()
    ([-1], [-2], [-1.0, 1.0])
    """
    splits: list[TreeSplit] = []
    leaves: list[float] = []

    def label(node: N) -> int:
        found = describe(node)
        if isinstance(found, TreeSplit):
            splits.append(found)
            return len(splits) - 1
        leaves.append(found)
        return -len(leaves)

    label(root)
    for at, split in enumerate(splits):  # the list grows as children are found
        splits[at] = split._replace(left=label(split.left), right=label(split.right))
    return Tree.of(splits, leaves)
