"""Pooling several sources' lists into each user's candidates, and ordering those."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.core.ragged import offsets_of, place_in_row, row_of_each
from rankwise.core.types import Codes, Doubles, Offsets
from rankwise.data.log.pairs import among, distinct_keys, pair_keys
from rankwise.data.run import Run

TOP = 20  # a source's scores are divided by the mean of so many of the user's best
_TINY = 1e-6


def pooled(runs: Sequence[Run]) -> tuple[Offsets, Codes]:
    """Return each user's items from all the runs, each once and in rising order."""
    listed = [pair_keys(row_of_each(run.offsets), run.item) for run in runs]
    pairs = distinct_keys(np.concatenate(listed))
    return offsets_of(np.bincount(pairs >> 32, minlength=len(runs[0]))), pairs.astype(np.int32)


def score_units(run: Run) -> Doubles:
    """Return the mean of each user's top scores, or 1 where that is not positive."""
    top = run.top(TOP)
    mean = np.bincount(row_of_each(top.offsets), top.score, len(top)) / np.maximum(top.lengths, 1)
    return np.where(mean > _TINY, mean, 1.0)


def best_first(candidates: Run) -> Run:
    """Order each list by its scores. Ties keep their order."""
    order = np.lexsort((-candidates.score, row_of_each(candidates.offsets)))
    return candidates.gather(candidates.offsets, order)


def continued(run: Run, longer: Run) -> Run:
    """Add the items that only `longer` has, with scores that go on falling."""
    own, others = (pair_keys(row_of_each(each.offsets), each.item) for each in (run, longer))
    tail = longer.keep(~among(others, own))
    user = row_of_each(tail.offsets)
    last, place = run.score[run.offsets[1:][user] - 1], place_in_row(tail.offsets) + 1
    score = last - np.abs(last) * place / (place + run.lengths[user])
    sources = run.source_scores
    if sources is not None:
        sources = np.vstack([sources, np.full((len(user), sources.shape[1]), np.nan)])
    item, score = np.r_[run.item, tail.item], np.r_[run.score, score]
    order = np.argsort(np.r_[row_of_each(run.offsets), user], kind="stable")
    both = replace(run, item=item, score=score, source_scores=sources)
    return both.gather(run.offsets + tail.offsets, order)
