"""Sparing a large log the sources whose candidates the others put forward too."""

from dataclasses import replace
from functools import partial

import numpy as np

from rankwise.data.splits import sample_rows
from rankwise.stack.combiner import Combiner
from rankwise.stack.expectation import blocks_of, expected_gain
from rankwise.stack.first_stage import FirstStage
from rankwise.tasks import TrainingSet

# The dearest first. Finding a source's best items costs more than describing given ones.
_MAY_FALL_SILENT = ["low rank", "vectors", "nearby", "following", "words", "tags", "trending"]
_FEWEST_USERS = 30_000  # with fewer, ranking everyone takes little longer than the trials
_USERS_TRIED = 400
_MOST_LOST = 0.002


def pruned(first: FirstStage, combiner: Combiner, training: TrainingSet) -> FirstStage:
    """Stop asking each source for candidates in turn, while the lists lose next to nothing.

    Every source still gives its signals.
    """
    histories = training.histories
    if len(histories) < _FEWEST_USERS or not combiner.gives_chances or training.task.is_live:
        return first
    some = histories.take(sample_rows(np.flatnonzero(~histories.cold), _USERS_TRIED, training.seed))
    gain_with = partial(expected_gain, combiner, blocks_of(some), training.threads)
    least = (1 - _MOST_LOST) * gain_with(first)
    for name in filter(first.sources.__contains__, _MAY_FALL_SILENT):
        fewer = replace(first, silent=[*first.silent, name])
        first = fewer if gain_with(fewer) >= least else first
    return first
