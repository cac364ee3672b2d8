"""Looking up a run's entries among the judgments."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles, Positions
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents


def judgment_of_entries(run: Run, truth: Judgments | Documents | Run) -> Positions:
    """Return the position in `truth` of each of the run's query and item pairs, or -1."""
    if not len(truth.item):
        return np.full(len(run.item), -1)
    query = truth.queries.find(run.queries).astype(np.int64)[row_of_each(run.offsets)]
    item = truth.items.find(run.items)[run.item]
    keys = row_of_each(truth.offsets).astype(np.int64) * len(truth.items) + truth.item
    wanted, order = query * len(truth.items) + item, np.argsort(keys)
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where((query >= 0) & (item >= 0) & (keys[found] == wanted), found, -1)


def grades_of_entries(run: Run, truth: Judgments) -> Doubles:
    """Return the grade of each of the run's entries, which is 0 where nobody judged it.

    >>> truth = Judgments.from_frame({"query": [1], "item": ["b"], "grade": [2]})
    >>> run = Run.from_frame({"query": [1, 1], "item": ["a", "b"], "rank": [1, 2]})
    >>> grades_of_entries(run, truth).tolist()
    [0.0, 2.0]
    """
    return np.asarray(np.append(truth.grade, 0.0)[judgment_of_entries(run, truth)])
