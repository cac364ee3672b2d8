"""Another system's lists, with or without the features of their documents."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.types import Doubles
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists, RankedLists, require_enough
from rankwise.forecast.signals.agreement import agreement_signals
from rankwise.forecast.target import TargetMeasures, gain_to_unit
from rankwise.measures.entries import grades_of_entries, judgment_of_entries


def lists_of(run: Run, documents: Documents | None, beside: Sequence[Run] = ()) -> RankedLists:
    """Describe a run with no empty list, with its documents' features if they are given."""
    lists = RankedLists.of(run.offsets, run.score, agreement_signals(run, beside))
    if documents is None:
        return lists
    rows = judgment_of_entries(run, documents)
    if len(rows) and (rows < 0).all():
        raise InputError(
            "No query and item of the run is among the documents. A LETOR row's item is the docid "
            "in its comment, or else its position among its query's rows, from 0."
        )
    missing = int((rows < 0).sum())
    if missing:
        warn(f"{missing:,} of the run's {len(rows):,} rows have no features among the documents.")
    return lists.with_features(documents, rows)


def judged_part(run: Run, truth: Judgments, most: int, seed: int) -> Run:
    """Return up to `most` of the lists that are judged and not empty."""
    judged = np.flatnonzero((truth.queries.find(run.queries) >= 0) & (run.lengths > 0))
    require_enough(len(judged), "queries that are both in the run and judged")
    if (truth.items.find(run.items) < 0).all():
        raise InputError("No item of the run is judged. Do the two files use the same item ids?")
    return run.take(sample_rows(judged, most, seed))


def examples_of(
    run: Run,
    truth: Judgments,
    documents: Documents | None,
    measures: TargetMeasures,
    beside: Sequence[Run] = (),
    route_to: Run | None = None,
) -> JudgedLists:
    """Judge lists that `judged_part` gave. With `route_to`, the target is that run's gain."""
    lists, target = lists_of(run, documents, beside), target_of(run, truth, measures, route_to)
    return JudgedLists(lists, grades_of_entries(run, truth), target, np.arange(len(run)), measures)


def target_of(
    run: Run, truth: Judgments, measures: TargetMeasures, route_to: Run | None
) -> Doubles:
    """Return [lists, measures] from 0 to 1: the measures, or what the other run would gain."""
    own = measures.of_run(run, truth)
    if route_to is None:
        return own
    row = route_to.queries.find(run.queries)
    missing = int((row < 0).sum())
    if missing:
        raise InputError(
            f"The run to route to has no list for {missing:,} of the {len(run):,} judged queries, "
            f"such as {run.queries.text.filter(row < 0)[0]}. Run both systems on the same queries."
        )
    if (truth.items.find(route_to.items) < 0).all():
        raise InputError("No item of the run to route to is judged. Does it use the same item ids?")
    other = np.nan_to_num(measures.of_run(route_to.take(row), truth))
    return gain_to_unit(other - own)
