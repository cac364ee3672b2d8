"""Items' vectors, tags and words as the rows of one matrix F."""

from typing import Any, NamedTuple

import numpy as np

from rankwise.core.types import Array, Codes, Mask, Offsets, Singles
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.words import inverse_frequency


class ItemFeatures(NamedTuple):
    """A row for each item: its given vector, and then TF-IDF of its tags and of its words.

    Each of the three has the same length, so that a row with all of them has length 1.

    Attributes:
        dense: [items, dimensions]. With no vectors it has no columns.
        offsets, term, value: The tags and words, as compressed rows. The commonest come first.
        terms: How many tags and words there are.
    """

    dense: Singles
    offsets: Offsets
    term: Codes
    value: Singles
    terms: int

    @property
    def width(self) -> int:
        return int(self.dense.shape[1] + self.terms)

    def sparse(self) -> Any:
        """Return the tags and words as a SciPy array."""
        from scipy.sparse import csr_array

        return csr_array((self.value, self.term, self.offsets), (len(self.dense), self.terms))

    def times(self, weights: Array, rows: Array) -> Singles:
        """Return F[rows] @ weights. Features past the last of the weights count for nothing."""
        dimensions = self.dense.shape[1]
        product = self.sparse()[rows][:, : len(weights) - dimensions] @ weights[dimensions:]
        return np.asarray(product + self.dense[rows] @ weights[:dimensions], np.float32)

    def summed(self, values: Array, rows: Array, width: int) -> Singles:
        """Return F[rows].T @ values, for the first `width` features."""
        terms = self.sparse()[rows][:, : width - self.dense.shape[1]]
        return np.vstack([self.dense[rows].T @ values, terms.T @ values], dtype=np.float32)


def features_of(items: Items, known: Mask) -> ItemFeatures:
    """Return every item's features, in the terms and with the weights of the `known` items.

    So adding an item changes no other's row.

    >>> items = Items.from_frame({"item": [1, 2, 3], "tags": ["red|mug", "red", "red|lid"]})
    >>> rows = features_of(items, np.array([True, True, False])).sparse().toarray()
    >>> rows.astype(float).round(2).tolist()
    [[0.58, 0.81], [1.0, 0.0], [1.0, 0.0]]
    """
    from scipy.sparse import csr_array, hstack

    count, counts = len(items), []
    if items.tags is not None:
        entries = np.ones(len(items.tags.tag), np.float32), items.tags.tag, items.tags.offsets
        counts.append(csr_array(entries, (count, len(items.tags.names))))
    if items.words is not None:
        entries = items.words.count, items.words.word, items.words.offsets
        counts.append(csr_array(entries, (count, len(items.words.names))))
    dense = np.zeros((count, 0), np.float32) if items.vectors is None else unit_rows(items.vectors)
    share = np.float32(1 / np.sqrt(max(len(counts) + (items.vectors is not None), 1)))
    dense *= share
    rows = hstack([csr_array((count, 0)), *(_tf_idf(part, known) for part in counts)], "csr")
    having = np.bincount(rows[known].indices, minlength=rows.shape[1])
    rows = rows[:, np.argsort(-having, kind="stable")]
    rows.sort_indices()  # or SciPy would do so later, in an array that it shares with us
    offsets, term = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
    return ItemFeatures(dense, offsets, term, rows.data.astype(np.float32) * share, rows.shape[1])


def _tf_idf(counts: Any, known: Mask) -> Any:
    having = np.bincount(counts[known].indices, minlength=counts.shape[1])
    used = np.flatnonzero(having)
    rows = counts[:, used].astype(np.float64)
    rows.data *= inverse_frequency(having[used], int(known.sum()))[rows.indices]
    rows.data /= np.sqrt(rows.power(2).sum(axis=1)).repeat(np.diff(rows.indptr))
    return rows
