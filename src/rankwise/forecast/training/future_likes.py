"""Making a hold-out look like the likes that are still to come.

A list that is judged on a hold-out has likes to come in it too, which count as misses and push its
hits down. The list that is served has no such rivals, because the hold-out is by then history. The
two sets of likes are drawn alike, so where they are of one size, each hit has one rival near it.
"""

from dataclasses import replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.types import Mask, Offsets
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.entries import grades_of_entries


def share_to_hide(holdout: float) -> float:
    """Return the share of a training part that is as large as its test part, up to a half.

    >>> share_to_hide(0.2), share_to_hide(0.5)
    (0.25, 0.5)
    """
    return min(holdout / (1 - holdout), 0.5)


def without_future_likes(run: Run, longer: Run, truth: Judgments) -> Run:
    """Let each hit remove the next miss. `longer` lists, for the same users, fill the gaps."""
    row = np.r_[row_of_each(run.offsets), row_of_each(longer.offsets)]
    item = np.r_[run.item, longer.item]
    once = np.sort(np.unique(row * np.int64(len(run.items)) + item, return_index=True)[1])
    order = once[np.argsort(row[once], kind="stable")]
    offsets = offsets_of(np.bincount(row[order], minlength=len(run)))
    both = Run(run.queries, run.items, offsets, item[order], np.zeros(len(order)))
    kept = _kept(offsets, grades_of_entries(both, truth) > 0, run.lengths)
    return replace(run, item=both.item[kept])


@kernel
def _kept(offsets: Offsets, hit: Mask, lengths: Offsets) -> Mask:
    kept = np.zeros(len(hit), np.bool_)
    for row in range(len(lengths)):
        rivals, wanted = 0, lengths[row]
        for entry in range(offsets[row], offsets[row + 1]):
            if rivals and not hit[entry] and offsets[row + 1] - entry > wanted:
                rivals -= 1
            elif wanted:
                kept[entry] = True
                wanted -= 1
                rivals += hit[entry]
    return kept
