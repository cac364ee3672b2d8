"""What a stack expects of its own lists. That needs no held-out likes, and has far less noise."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.ragged import falling_order, place_in_row
from rankwise.core.threads import even_spans, map_spans
from rankwise.data.log.histories import Histories
from rankwise.stack.combiner import Combiner
from rankwise.stack.first_stage import USERS_AT_ONCE, FirstStage, block_of

_DEPTH = 20


def blocks_of(histories: Histories) -> list[Histories]:
    """Each block keeps its sources' candidates, for as many trials as it is used in."""
    return [block_of(histories, *span) for span in even_spans(len(histories), USERS_AT_ONCE)]


def expected_gain(
    combiner: Combiner, blocks: Sequence[Histories], threads: int | None, first: FirstStage
) -> float:
    """Return the sum of these users' DCG@20, with each item's chance as its gain."""

    def of_block(at: int, _: int) -> float:
        pool = first.candidates(blocks[at], first.unfiltered(blocks[at]))
        chance = combiner.scores(first.signals(blocks[at], pool.offsets, pool.item).values)
        place = place_in_row(pool.offsets)
        gain = chance[falling_order(pool.offsets, chance)] / np.log2(place + 2)
        return float(gain[place < _DEPTH].sum())

    return sum(map_spans(of_block, even_spans(len(blocks), 1), threads))
