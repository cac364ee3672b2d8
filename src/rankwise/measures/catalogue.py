"""Which of the catalogue the lists show: coverage, Gini and novelty, and random lists."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.measures.record import Evidence


def exposure(run: Run, catalogue: Ids) -> Positions:
    """Count the lists that hold each item of the catalogue.

    >>> run = Run.from_frame({"query": [1, 2], "item": ["b", "b"], "rank": [1, 1]})
    >>> exposure(run, Ids.of(["a", "b"])).tolist()
    [0, 2]
    """
    counts = np.bincount(run.item, minlength=len(run.items))
    return np.append(counts, 0)[run.items.find(catalogue)]


def coverage(counts: Positions) -> float:
    """Return the share of the catalogue that is in some list, from each item's `exposure`.

    >>> coverage(np.array([3, 0, 1, 0]))
    0.5
    """
    return float(np.mean(counts > 0))


def run_coverage(run: Run, evidence: Evidence, cutoff: int | None) -> float:
    """The share of the catalogue that is in some list."""
    return coverage(_exposure_in(run, evidence))


def gini(run: Run, evidence: Evidence, cutoff: int | None) -> float:
    """0 when all items are listed equally often, and 1 when only one is listed.

    It is Σᵢ (2i − m − 1)·xᵢ / ((m − 1)·Σx), over the m items' `exposure` in rising order.
    """
    counts = _exposure_in(run, evidence)
    size, total = len(counts), int(counts.sum())
    if not total:
        return np.nan
    return float(np.arange(1 - size, size, 2) @ np.sort(counts)) / (max(size - 1, 1) * total)


def novelty(run: Run, evidence: Evidence, cutoff: int | None) -> Doubles:
    """The mean of -log2(the share of users who liked the item), in bits.

    An item that nobody liked counts as liked once.
    """
    assert evidence.history is not None
    likes = evidence.history.likes()
    fans = np.append(np.bincount(likes.item, minlength=len(likes.items)), 1)
    bits = np.log2(max(len(likes.users), 1) / np.maximum(fans, 1))[likes.items.find(run.items)]
    totals = np.bincount(row_of_each(run.offsets), bits[run.item], len(run))
    return np.asarray(totals / np.where(run.lengths > 0, run.lengths, np.nan))


def random_run(queries: Ids, catalogue: Ids, n: int, seed: int = 0) -> Run:
    """Give each query n distinct items, drawn evenly from the catalogue.

    >>> random_run(Ids.of([1, 2]), Ids.of(["a", "b", "c"]), 2)
    Run(2 queries, 4 rows)
    """
    rng, n = np.random.default_rng(seed), min(n, len(catalogue))
    item = np.empty((len(queries), n), np.int32)
    for row in item:
        row[:] = rng.choice(len(catalogue), n, replace=False)
    score = np.tile(np.arange(n, 0, -1, dtype=np.float64), len(queries))
    return Run(queries, catalogue, np.arange(len(queries) + 1) * n, item.ravel(), score)


def _exposure_in(run: Run, evidence: Evidence) -> Positions:
    if isinstance(evidence.items, Items):
        return exposure(run, evidence.items.ids)
    assert evidence.history is not None
    return exposure(run, evidence.history.items)
