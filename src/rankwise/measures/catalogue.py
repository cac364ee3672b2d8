"""Which of the catalogue the lists show: coverage, Gini and novelty, and random lists."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles, Positions
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions
from rankwise.data.run import Run


def exposure(run: Run, catalogue: Ids) -> Positions:
    """Count the lists that hold each item of the catalogue."""
    counts = np.bincount(run.item, minlength=len(run.items))
    return np.append(counts, 0)[run.items.find(catalogue)]


def coverage(counts: Positions) -> float:
    """The share of the catalogue that is in some list.

    >>> coverage(np.array([3, 0, 1, 0]))
    0.5
    """
    return float(np.mean(counts > 0))


def gini(counts: Positions) -> float:
    """Σᵢ (2i − m − 1)·xᵢ / ((m − 1)·Σx), over the m counts in rising order.

    It is 0 when all items are shown equally often, and 1 when only one is shown.

    >>> gini(np.array([2, 2, 2])), gini(np.array([0, 6, 0]))
    (0.0, 1.0)
    """
    size, total = len(counts), int(counts.sum())
    if not total:
        return np.nan
    return float(np.arange(1 - size, size, 2) @ np.sort(counts)) / (max(size - 1, 1) * total)


def novelty(run: Run, history: Interactions) -> Doubles:
    """Each list's mean −log₂(the share of users who liked the item), in bits.

    An item that nobody liked counts as liked once.
    """
    likes = history.likes()
    fans = np.append(np.bincount(likes.item, minlength=len(likes.items)), 1)
    bits = np.log2(max(len(likes.users), 1) / np.maximum(fans, 1))[likes.items.find(run.items)]
    totals = np.bincount(row_of_each(run.offsets), bits[run.item], len(run))
    return np.asarray(totals / np.where(run.lengths > 0, run.lengths, np.nan))


def random_run(queries: Ids, catalogue: Ids, n: int, seed: int = 0) -> Run:
    """Give each query n distinct items, drawn evenly."""
    rng, n = np.random.default_rng(seed), min(n, len(catalogue))
    item = np.empty((len(queries), n), np.int32)
    for row in item:
        row[:] = rng.choice(len(catalogue), n, replace=False)
    score = np.tile(np.arange(n, 0, -1, dtype=np.float64), len(queries))
    return Run(queries, catalogue, np.arange(len(queries) + 1) * n, item.ravel(), score)
