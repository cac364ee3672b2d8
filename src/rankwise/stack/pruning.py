"""Sparing a large log the sources whose candidates the others put forward too."""

from dataclasses import replace

import numpy as np

from rankwise.core.ragged import falling_order, place_in_row
from rankwise.core.threads import even_spans, map_spans
from rankwise.data.splits import sample_rows
from rankwise.stack.combiner import Combiner
from rankwise.stack.first_stage import USERS_AT_ONCE, FirstStage, block_of
from rankwise.tasks import TrainingSet

# The dearest first. Finding a source's best items costs more than describing given ones.
_MAY_FALL_SILENT = ["low rank", "vectors", "nearby", "following", "words", "tags", "trending"]
_FEWEST_USERS = 30_000  # with fewer, ranking everyone takes little longer than the trials
_USERS_TRIED, _DEPTH = 400, 20
_MOST_LOST = 0.002


def pruned(first: FirstStage, combiner: Combiner, training: TrainingSet) -> FirstStage:
    """Stop asking each source for candidates in turn, while the lists lose next to nothing.

    Lists are judged by the combiner's own chances. That needs no held-out likes, and has far less
    noise than they would. Every source still gives its signals.
    """
    histories = training.histories
    if len(histories) < _FEWEST_USERS or not combiner.gives_chances or training.task.is_live:
        return first
    some = histories.take(sample_rows(np.flatnonzero(~histories.cold), _USERS_TRIED, training.seed))
    spans = even_spans(len(some), USERS_AT_ONCE)
    blocks = {start: block_of(some, start, stop) for start, stop in spans}

    def expected_gain(stage: FirstStage) -> float:
        def of_block(start: int, _: int) -> float:
            block = blocks[start]
            pool = stage.candidates(block, stage.unfiltered(block))
            chance = combiner.scores(stage.signals(block, pool.offsets, pool.item).values)
            place = place_in_row(pool.offsets)
            gain = chance[falling_order(pool.offsets, chance)] / np.log2(place + 2)
            return float(gain[place < _DEPTH].sum())

        return sum(map_spans(of_block, spans, training.threads))

    least = (1 - _MOST_LOST) * expected_gain(first)
    for name in filter(first.sources.__contains__, _MAY_FALL_SILENT):
        fewer = replace(first, silent=[*first.silent, name])
        first = fewer if expected_gain(fewer) >= least else first
    return first
