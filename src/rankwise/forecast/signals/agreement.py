"""How far other systems' lists for the same queries agree with ours."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Array, Doubles, Offsets
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents

AGREEMENT = "agreement with the runs beside"

# Of 0.9, 0.95 and logarithmic discounts, 0.9 followed nDCG@10 best on both Robust03 and Cranfield.
PERSISTENCE = 0.9
_DEPTH = 100  # from here on, a place weighs under 0.00003


def agreement(run: Run, other: Run) -> Doubles:
    """Return each list's rank-discounted overlap with the other run's list for its query.

    An item at places i and j, from 0, adds 0.9^(i + j). The sum is divided by the list's own with
    itself, so the same list gives 1, and one with nothing in common 0.

    Args:
        run: The lists to describe. None is empty.
        other: Another system's lists. A query that it has no list for gives NaN.

    >>> def listing(*items):
    ...     return Run.from_frame({"query": [1, 1], "item": items, "rank": [1, 2]})
    >>> [agreement(listing("a", "b"), listing(*items)).round(2).item() for items in ("ab", "ac")]
    [1.0, 0.55]
    """
    run, other = run.top(_DEPTH), other.top(_DEPTH)
    theirs = np.r_[PERSISTENCE ** place_in_row(other.offsets), 0][other.entries_of(run)]
    listed = np.r_[other.lengths, 0][other.queries.find(run.queries)] > 0
    return np.where(listed, _overlap(run.offsets, theirs), np.nan)


def agreement_with_scores(offsets: Offsets, score: Array) -> Doubles:
    """As `agreement`, where the other list holds the entries whose `score` is above 0, by score."""
    theirs = np.empty(len(score))
    theirs[np.lexsort((-score, row_of_each(offsets)))] = PERSISTENCE ** place_in_row(offsets)
    return _overlap(offsets, theirs * (score > 0))


def _overlap(offsets: Offsets, theirs: Array) -> Doubles:
    row, own, count = row_of_each(offsets), PERSISTENCE ** place_in_row(offsets), len(offsets) - 1
    return np.asarray(np.bincount(row, own * theirs, count) / np.bincount(row, own**2, count))


def agreement_signals(run: Run, beside: Sequence[Run]) -> dict[str, Doubles]:
    """Return the mean agreement with the runs beside, by name, or nothing if there are none."""
    if not beside:
        return {}
    each = np.column_stack([agreement(run, other) for other in beside])
    known = ~np.isnan(each)
    for number, missing in enumerate((~known).sum(axis=0), 1):
        if missing:
            warn(f"Run {number} beside has no list for {missing:,} of {len(run):,} queries.")
    with np.errstate(invalid="ignore"):
        return {AGREEMENT: each.sum(axis=1, where=known) / known.sum(axis=1)}


def require_comparable(run: Run | Documents | Judgments, beside: Sequence[Run]) -> None:
    """Refuse a run beside that spells its queries or items in another way."""
    for number, other in enumerate(beside, 1):
        pairs = {"query": (run.queries, other.queries), "item": (run.items, other.items)}
        for what, (ours, theirs) in pairs.items():
            if len(ours) and (theirs.find(ours) < 0).all():
                raise InputError(
                    f"Run {number} beside has no {what} in common with the lists to forecast. "
                    f"Do they use the same {what} ids?"
                )
