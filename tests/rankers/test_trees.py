"""The tree kernel against a plain descent."""

import numpy as np
import pytest

from rankwise.rankers.tree import Tree
from rankwise.rankers.trees import Trees

VALUES = np.float32([-np.inf, -1, 0, 0.5, 1, 2, 3, np.inf, np.nan])
COLUMNS = 5


def random_tree(rng, splits, categorical):
    """Grow a tree by splitting a random leaf at a time."""
    children, open_slots = np.zeros((splits, 2), np.int32), []
    for split in range(splits):
        if split:
            children[open_slots.pop(rng.integers(len(open_slots)))] = split
        open_slots += [(split, 0), (split, 1)]
    for leaf, slot in enumerate(open_slots):
        children[slot] = ~leaf
    by_category = np.flatnonzero(rng.random(splits) < 0.3 * categorical)
    return Tree(
        rng.integers(COLUMNS, size=splits),
        rng.choice(VALUES[:-1], splits),
        rng.random(splits) < 0.5,
        *children.T,
        rng.normal(size=splits + 1),
        {int(split): rng.choice(4, 2, replace=False).tolist() for split in by_category},
    )


def leaf_of(tree, row):
    node = 0 if len(tree.feature) else -1
    while node >= 0:
        x = row[tree.feature[node]]
        if node in tree.categories:
            goes_left = x in tree.categories[node]
        else:
            goes_left = tree.missing_left[node] if np.isnan(x) else x <= tree.threshold[node]
        node = tree.left[node] if goes_left else tree.right[node]
    return tree.leaves[~node]


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize("sizes", [(0, 1, 14, 62), (3, 700, 0, 2000)], ids=["small", "deep"])
@pytest.mark.parametrize("count", [0, 1, 5, 35, 300])
def test_the_kernel_gives_a_plain_descents_sums_in_any_layout(count, sizes, categorical):
    rng = np.random.default_rng(count)
    singles = [random_tree(rng, splits, categorical) for splits in sizes]
    rows = rng.choice(VALUES, (count, COLUMNS))
    leaves = np.array([[leaf_of(tree, row) for tree in singles] for row in rows]).reshape(-1, 4)
    trees = Trees.of(singles, COLUMNS, outputs=2)
    for given in (rows, np.asfortranarray(rows), np.repeat(rows, 2, axis=0)[::2]):
        np.testing.assert_array_equal(trees.predict(given), leaves[:, :2] + leaves[:, 2:])
