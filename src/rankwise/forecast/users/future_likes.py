"""Making a hold-out look like the likes that are still to come.

A list that is judged on a hold-out has likes to come in it too, which count as misses and push its
hits down. The list that is served has no such rivals, because the hold-out is by then history. The
two sets of likes are drawn alike and are of one size, so each place holds as many rivals as hits.
"""

from dataclasses import replace

import numpy as np

from rankwise.core.ragged import offsets_of, place_in_row, row_of_each
from rankwise.core.types import Array, Doubles, Mask
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run


def share_to_hide(holdout: float) -> float:
    """Return the share of a training part that is as large as its test part, up to a half.

    >>> share_to_hide(0.2), share_to_hide(0.5)
    (0.25, 0.5)
    """
    return min(holdout / (1 - holdout), 0.5)


def without_future_likes(run: Run, longer: Run, truth: Judgments, rng: np.random.Generator) -> Run:
    """Take out misses at random, in place of the likes to come. `longer` lists fill the gaps.

    At each place, as many misses go as there are hits. A user with many hits has many likes to
    come, so a miss goes in proportion to its list's expected hits.
    """
    both = _continued(run, longer)
    row, place = row_of_each(both.offsets), place_in_row(both.offsets)
    hit = truth.grades_of(both) > 0
    weight = _expected_hits(row, place, hit)[row] * ~hit
    total, hits = np.bincount(place, weight)[place], np.bincount(place, hit)[place]
    goes = rng.random(len(row)) * total < weight * hits
    gone = offsets_of(goes)
    goes &= gone[1:] - gone[both.offsets[row]] <= (both.lengths - run.lengths)[row]
    left = both.keep(~goes)
    kept = place_in_row(left.offsets) < np.repeat(run.lengths, left.lengths)
    return replace(run, item=left.item[kept])


def _expected_hits(row: Array, place: Array, hit: Mask) -> Doubles:
    """Shrink each list's hits towards the mean, by the share of their variance that is luck."""
    if not hit.any():
        return np.zeros(len(hit))
    counts, rate = np.bincount(row, hit), np.bincount(place, hit) / np.bincount(place)
    noise = rate @ (1 - rate)
    luck = noise / counts.var() if counts.var() > noise else 1
    return np.asarray(luck * counts.mean() + (1 - luck) * counts)


def _continued(run: Run, longer: Run) -> Run:
    """A diverse list need not be the start of a longer one."""
    row = np.r_[row_of_each(run.offsets), row_of_each(longer.offsets)]
    item = np.r_[run.item, longer.item]
    once = np.sort(np.unique(row * np.int64(len(run.items)) + item, return_index=True)[1])
    order = once[np.argsort(row[once], kind="stable")]
    offsets = offsets_of(np.bincount(row[order], minlength=len(run)))
    return Run(run.queries, run.items, offsets, item[order], np.zeros(len(order)))
