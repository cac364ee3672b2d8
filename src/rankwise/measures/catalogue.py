"""Which of the catalogue the lists show: coverage, Gini and novelty, and random lists."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles, Positions
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.measures.record import Evidence, ListMeasure, Need, RunMeasure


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


def gini(counts: Positions) -> float:
    """Return how unevenly items are listed, from each item's `exposure`.

    It is Σᵢ (2i − m − 1)·xᵢ / ((m − 1)·Σx), over the m counts in rising order: 0 when all items
    are shown equally often, and 1 when only one is shown.

    >>> gini(np.array([2, 2, 2])), gini(np.array([0, 6, 0]))
    (0.0, 1.0)
    """
    size, total = len(counts), int(counts.sum())
    if not total:
        return np.nan
    return float(np.arange(1 - size, size, 2) @ np.sort(counts)) / (max(size - 1, 1) * total)


def novelty(run: Run, history: Interactions) -> Doubles:
    """Return each list's mean −log₂(the share of users in `history` who liked the item), in bits.

    An item that nobody liked counts as liked once.

    >>> history = Interactions.from_frame({"user": [1, 2, 2], "item": ["a", "a", "b"]})
    >>> run = Run.from_frame({"query": [3, 3], "item": ["a", "b"], "rank": [1, 2]})
    >>> novelty(run, history).tolist()
    [0.5]
    """
    likes = history.likes()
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


def _measure_novelty(run: Run, evidence: Evidence, cutoff: int | None) -> Doubles:
    assert evidence.history is not None
    return novelty(run, evidence.history)


def _exposure_in(run: Run, evidence: Evidence) -> Positions:
    if isinstance(evidence.items, Items):
        return exposure(run, evidence.items.ids)
    assert evidence.history is not None
    return exposure(run, evidence.history.items)


NOVELTY = ListMeasure(
    name="novelty",
    title="Novelty",
    summary="The mean of -log2(the share of users who liked the item), in bits",
    needs=(Need.HISTORY,),
    compute=_measure_novelty,
)
COVERAGE = RunMeasure(
    name="coverage",
    title="Coverage",
    summary="The share of the catalogue that is in some list",
    needs=(Need.CATALOGUE,),
    compute=lambda run, evidence: coverage(_exposure_in(run, evidence)),
)
GINI = RunMeasure(
    name="gini",
    title="Gini",
    summary="0 when all items are listed equally often, and 1 when only one is listed",
    needs=(Need.CATALOGUE,),
    compute=lambda run, evidence: gini(_exposure_in(run, evidence)),
    lower_is_better=True,
)
