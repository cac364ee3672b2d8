"""Another system's lists, with or without the features of their documents."""

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.data.documents import Documents
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.forecast.lists import (
    FEWEST_QUERIES,
    Aim,
    Examples,
    Lists,
    find_entries,
    grades_of,
    require_enough,
    without_empty,
)
from rankwise.forecast.sources.inner import at_most


def lists_of(run: Run, documents: Documents | None) -> Lists:
    run = without_empty(run)
    if documents is None:
        return Lists.of(run)
    rows = find_entries(run, documents)
    if len(rows) and (rows < 0).all():
        raise InputError(
            "No query and item of the run is among the documents. A LETOR row's item is the docid "
            "in its comment, or else its position among its query's rows, from 0."
        )
    if missing := int((rows < 0).sum()):
        warn(f"{missing:,} of the run's {len(rows):,} rows have no features among the documents.")
    return Lists.of(run).with_features(documents, rows)


def later_lists(run: Run, documents: Documents | None, depth: int) -> Lists:
    """Signals change with a list's length, so cut the lists to the longest in training."""
    if len(run) >= FEWEST_QUERIES and (longest := run.lengths.max()) < depth / 2:
        warn(
            f"These lists have at most {longest:,} items, and those in training had up to "
            f"{depth:,}. If the run was cut short, its forecasts and intervals will be off."
        )
    return lists_of(run.top(depth), documents)


def examples_of(
    run: Run, truth: Judgments, documents: Documents | None, aim: Aim, most: int, seed: int
) -> Examples:
    judged = np.flatnonzero((truth.queries.find(run.queries) >= 0) & (run.lengths > 0))
    require_enough(len(judged), "queries that are both in the run and judged")
    run = run.take(at_most(judged, most, seed))
    if (truth.items.find(run.items) < 0).all():
        raise InputError("No item of the run is judged. Do the two files use the same item ids?")
    target, group = aim.of_run(run, truth), np.arange(len(run))
    return Examples(lists_of(run, documents), grades_of(run, truth), target, group, aim)
