"""Products with the distance matrix D and its Laplacian L = diag(D·1) − D, forming neither.

With m marking the tagged items, D = mmᵀ − S, where S holds similarities. For cosine, S = FFᵀ and
F has unit rows. For Jaccard, items with equal tag sets share one row of S.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Doubles
from rankwise.data.catalogue.alike import first_alike
from rankwise.data.catalogue.distances import COSINE, JACCARD, MATRIX, VECTORS, Space

_BLOCK_CELLS = 2**24  # Jaccard similarities held at once


def unit_features(space: Space) -> Any:
    """Return F for tags, as a SciPy sparse array, or for vectors, as a dense one."""
    from scipy.sparse import csr_array

    if space.form == VECTORS:
        return space.dense
    counts = np.diff(space.offsets)
    values = np.repeat(1 / np.sqrt(np.maximum(counts, 1)), counts)
    values = space.weight if len(space.weight) else values
    return csr_array((values, space.tag, space.offsets), (len(counts), space.tag_count))


class DistanceProducts:
    """DX and LX for any X with one row per item.

    Time is linear in the items. For Jaccard it is also quadratic in the distinct tag sets.

    >>> from rankwise import Items
    >>> from rankwise.data.catalogue.distances import space_of
    >>> items = Items.from_frame({"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]})
    >>> DistanceProducts(space_of(items)).degree.tolist()
    [1.0, 1.0, 2.0]
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.tagged = space.tagged.astype(np.float64)
        if space.form == COSINE:
            from scipy.sparse import hstack

            # D = [m, −F]·[m, F]ᵀ, which takes two passes over the items and no more.
            features, marks = unit_features(space), self.tagged[:, None]
            self._halves = [hstack([marks, sign * features], "csr") for sign in (-1, 1)]
        elif space.form == JACCARD:
            self._jaccard = _JaccardProduct(space)
        elif space.form == MATRIX:
            self._matrix = np.nan_to_num(space.dense)

    def __len__(self) -> int:
        return len(self.tagged)

    @cached_property
    def degree(self) -> Doubles:
        """D·1, each item's total distance to the others."""
        return self.distance(np.ones((len(self), 1)))[:, 0]

    def distance(self, x: Array) -> Doubles:
        """Return DX, for X of shape [items, columns]."""
        if self.space.form == MATRIX:
            return np.asarray(self._matrix @ x.astype(np.float32), np.float64)
        x = np.asarray(x, np.float32 if self.space.form == VECTORS else np.float64)
        if self.space.form == COSINE:
            return np.asarray(self._halves[0] @ (self._halves[1].T @ x))
        unit = self.space.dense
        similar = self._jaccard.times(x) if self.space.form == JACCARD else unit @ (unit.T @ x)
        product: Doubles = np.outer(self.tagged, self.tagged @ x)
        product -= similar
        return product

    def laplacian(self, x: Array) -> Doubles:
        """Return LX, for X of shape [items, columns]."""
        product: Doubles = self.degree[:, None] * x
        product -= self.distance(x)
        return product


class _JaccardProduct:
    def __init__(self, space: Space) -> None:
        from scipy.sparse import csr_array

        first, count = first_alike(space.offsets, space.tag, np.zeros(0)), len(space.tagged)
        examples, self.group = np.unique(first, return_inverse=True)
        self.members = csr_array((np.ones(count), (self.group, np.arange(count))))
        self.sets = unit_features(space)[examples].sign()
        self.spans = even_spans(len(examples), max(_BLOCK_CELLS // len(examples), 1))
        self.kept = list(self._blocks()) if len(self.spans) == 1 else None

    def _blocks(self) -> Iterator[Any]:
        sizes = np.diff(self.sets.indptr)
        for start, stop in self.spans:
            shared = self.sets[start:stop] @ self.sets.T
            own = np.repeat(sizes[start:stop], np.diff(shared.indptr))
            shared.data /= own + sizes[shared.indices] - shared.data
            yield shared

    def times(self, x: Doubles) -> Doubles:
        totals = self.members @ x
        return np.vstack([block @ totals for block in self.kept or self._blocks()])[self.group]
