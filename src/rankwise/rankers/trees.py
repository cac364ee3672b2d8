"""One array form for a sum of decision trees, whoever grew them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.stored import (
    Stored,
    require,
    require_array,
    require_codes,
    require_finite,
    require_offsets,
)
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Singles, for_kernel
from rankwise.rankers.lightgbm_text import parse_lightgbm
from rankwise.rankers.tree import Tree
from rankwise.rankers.tree_kernel import Bins, Categories, Plan, add_leaves, plan_for

_ROWS_PER_SPAN = 4096


@dataclass(frozen=True, eq=False, repr=False)
class Trees(Stored, kind="trees"):
    """Tree t holds nodes offsets[t] to offsets[t + 1], root first, and adds to output t % outputs.

    A row goes to node `left` if its value is at most `threshold`, or is NaN and `missing_left`
    is set, and otherwise to `left + 1`. A leaf is its own `left`, and sends every row there.

    Trees with splits on categorical features have `category_offsets`, which gives each node its
    stretch of `category`: the rising codes that go left. Its threshold sends all else right.
    """

    columns: int
    outputs: int
    offsets: Offsets
    feature: Codes
    threshold: Singles
    missing_left: Mask
    left: Codes
    value: Doubles
    category_offsets: Offsets | None = None
    category: Codes | None = None

    @staticmethod
    def of(trees: Sequence[Tree], columns: int, outputs: int = 1) -> "Trees":
        """Join single trees, which split on `columns` features and add to `outputs` sums.

        >>> from rankwise.rankers.tree import TreeSplit, walk_tree
        >>> stump = walk_tree(TreeSplit(0, 0.5, True, -1.0, 1.0), lambda node: node)
        >>> Trees.of([stump, stump], 1).predict(np.array([[0.5], [0.6], [np.nan]])).tolist()
        [-2.0, 2.0, -2.0]
        """
        offsets = offsets_of(np.array([2 * len(tree.feature) + 1 for tree in trees], np.int64))
        size = int(offsets[-1])
        feature, left = np.zeros(size, np.int32), np.arange(size, dtype=np.int32)
        threshold, value = np.full(size, np.inf, np.float32), np.zeros(size)
        missing_left = np.ones(size, np.bool_)
        codes: dict[int, Sequence[int]] = {}
        for root, tree in zip(offsets.tolist(), trees, strict=False):
            splits = len(tree.feature)
            # Sorted by label, the nodes are the leaves, last first, and then the splits.
            labels = np.r_[0 if splits else -1, np.column_stack([tree.left, tree.right]).ravel()]
            order = np.argsort(labels)
            whole = np.array_equal(labels[order], np.arange(-splits - 1, splits))
            require(whole and len(tree.leaves) == splits + 1, "a tree's nodes do not join up")
            at = root + order[splits + 1 :]
            value[root + order[splits::-1]] = tree.leaves
            feature[at], missing_left[at] = tree.feature, tree.missing_left
            threshold[at] = single_at_most(tree.threshold)
            left[at] = root + 1 + 2 * np.arange(splits)
            codes |= {int(at[split]): own for split, own in (tree.categories or {}).items()}
        threshold[list(codes)], missing_left[list(codes)] = -np.inf, False
        nodes = offsets, feature, threshold, missing_left, left, value
        built = Trees(columns, outputs, *nodes, *_category_table(codes, size))
        built.verify()
        return built

    @staticmethod
    def from_lightgbm(booster: Any, rounds: int | None = None) -> "Trees":
        """Return trees that give a booster's raw scores: log-odds for a classifier."""
        model = parse_lightgbm(booster.model_to_string(num_iteration=rounds))
        return Trees.of(model.trees, len(model.names), model.outputs)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_split(self) -> Mask:
        return np.asarray(self.left != np.arange(len(self.left)))

    def categories_of(self, node: int) -> list[int]:
        """Return the codes that go left at a node, which are none if it splits on a number."""
        if self.category_offsets is None or self.category is None:
            return []
        start, stop = self.category_offsets[node : node + 2]
        return list(self.category[start:stop].tolist())

    def split_counts(self) -> Doubles:
        """Return how many splits test each column."""
        return np.bincount(self.feature[self.is_split], minlength=self.columns).astype(np.float64)

    def columns_of(self, nodes: Mask) -> Mask:
        """Mark the columns that these nodes split on."""
        return np.bincount(self.feature[nodes & self.is_split], minlength=self.columns) > 0

    def predict(self, values: Array, threads: int | None = None) -> Doubles:
        """Return the sum of leaves: [rows], or [rows, outputs] if there are several outputs.

        `values` is [rows, columns]. The transpose of a [columns, rows] matrix is read in place.
        """
        values = np.asarray(values, np.float32)
        require_array("the feature matrix", values, np.float32, None, self.columns)
        rows = len(values)
        if values.strides[0] == values.itemsize:
            cells, steps = for_kernel(values.T).ravel(), (1, rows)
        else:
            cells, steps = for_kernel(values).ravel(), (self.columns, 1)
        sums = np.zeros((self.outputs, rows))
        add = partial(add_leaves, *self._plan, self._categories, cells, *steps, sums)
        map_spans(add, even_spans(rows, _ROWS_PER_SPAN), threads)
        return sums[0] if self.outputs == 1 else np.ascontiguousarray(sums.T)

    @cached_property
    def _plan(self) -> tuple[Plan, Bins]:
        rules = self.feature, self.threshold, self.missing_left, self.left, self.value
        return plan_for(self.offsets, *rules, self._categories)

    @cached_property
    def _categories(self) -> Categories | None:
        if self.category_offsets is None or self.category is None:
            return None
        return Categories(self.category_offsets.astype(np.uint32), self.category.astype(np.float32))

    def verify(self) -> None:
        size = len(self.left)
        sizes = self.columns, self.outputs
        require(all(type(n) is int and n > 0 for n in sizes), "the trees have no input or output")
        require(self.outputs <= max(len(self), 1), "an output has no tree")
        require_offsets("trees", self.offsets, len(self), size)
        require(np.diff(self.offsets).all(), "a tree is empty")
        require_codes("a tree's feature", self.feature, self.columns)
        require_codes("a tree's child", self.left, size)
        require(len(self.feature) == size, "a tree's node has no feature")
        require_array("thresholds", self.threshold, np.float32, size)
        require_array("missing_left", self.missing_left, np.bool_, size)
        require_finite("a leaf", self.value, np.float64, size)
        split = self.is_split
        stays = (self.threshold[~split] == np.inf) & self.missing_left[~split]
        require(stays.all() and not np.isnan(self.threshold).any(), "a threshold is wrong")
        child, end = self.left[split], self.offsets[1:][row_of_each(self.offsets)[split]]
        onward = (child > np.flatnonzero(split)) & (child + 1 < end)
        once = np.bincount(np.r_[child, child + 1]).max(initial=0) <= 1
        require(onward.all() and once, "a tree's nodes do not join up")
        if self.category_offsets is not None and self.category is not None:
            require_array("a split's categories", self.category, np.int32, None)
            require_offsets("categories", self.category_offsets, size, len(self.category))


def _category_table(codes: dict[int, Sequence[int]], size: int) -> tuple[Any, Any]:
    if not codes:
        return None, None
    lengths = np.zeros(size, np.int64)
    lengths[list(codes)] = [len(own) for own in codes.values()]
    flat = [code for node in sorted(codes) for code in sorted(codes[node])]
    return offsets_of(lengths), np.array(flat, np.int32)


def single_at_most(threshold: Array) -> Singles:
    """Round down to float32, which keeps the answer to x ≤ threshold for every float32 x.

    >>> bool(np.float64(single_at_most(np.array([0.1]))[0]) <= 0.1 < np.float64(np.float32(0.1)))
    True
    """
    exact = np.asarray(threshold, np.float64)
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
        return np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
