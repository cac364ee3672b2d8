"""Keeping each user's n best items as scores stream past.

A score and its item make one integer key, whose order is by score and then by lower item code.
Ties therefore fall the same way for every n. The best keys so far form a min-heap.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of, take_rows
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Positions, Singles
from rankwise.data.ids import Ids
from rankwise.data.run import Run

_LOW_BITS = 2**32 - 1
_NO_SCORE = -0x7F800001  # the ordered bits of minus infinity
EMPTY = _NO_SCORE << 32


class Barred(NamedTuple):
    """What may not be listed: each user's own items, and all that `allowed` leaves unmarked."""

    offsets: Offsets
    item: Codes
    allowed: Mask

    def take(self, rows: Positions) -> "Barred":
        offsets, at = take_rows(self.offsets, rows)
        return Barred(offsets, self.item[at], self.allowed)


def select(
    queries: Ids,
    items: Ids,
    n: int,
    fill: Callable[[int, int, Positions], None],
    threads: int | None,
) -> Run:
    """Build a run with `fill(start, stop, heaps)`, which offers those queries' candidates."""
    depth = min(n, len(items))

    def select_span(start: int, stop: int) -> tuple[Offsets, Codes, Doubles]:
        heaps = np.full((stop - start, depth), EMPTY, np.int64)
        fill(start, stop, heaps)
        heaps.sort(axis=1)
        return _read_out(heaps)

    spans = even_spans(len(queries), min(max(2**18 // depth, 4), 256)) or [(0, 0)]
    lengths, item, score = map(
        np.concatenate, zip(*map_spans(select_span, spans, threads), strict=True)
    )
    return Run(queries, items, offsets_of(lengths), item, score)


@kernel
def key_of(score: np.float32, item: int) -> int:
    bits = np.int64(np.float32(score + np.float32(0)).view(np.int32))
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return (ordered << 32) | (_LOW_BITS - item)  # type: ignore[return-value]


@kernel
def score_of(key: int) -> np.float32:
    ordered = key >> 32
    return np.int32(ordered ^ ((ordered >> 31) & 0x7FFFFFFF)).view(np.float32)


@kernel
def offer(heaps: Positions, row: int, key: int) -> None:
    """Replace the row's worst key, if this one is better."""
    if key <= heaps[row, 0]:
        return
    size, at = heaps.shape[1], 0
    while 2 * at + 1 < size:
        left = 2 * at + 1
        child = left + (heaps[row, min(left + 1, size - 1)] < heaps[row, left])
        if heaps[row, child] >= key:
            break
        heaps[row, at] = heaps[row, child]
        at = child
    heaps[row, at] = key


@kernel
def offer_rows(scores: Singles, barred: Barred, start: int, heaps: Positions) -> None:
    """Offer dense rows of scores, which this overwrites, for the users from `start` on."""
    for row in range(len(scores)):
        for entry in range(barred.offsets[start + row], barred.offsets[start + row + 1]):
            scores[row, barred.item[entry]] = np.nan
        worst = score_of(heaps[row, 0])
        for item in range(scores.shape[1]):
            if scores[row, item] >= worst and barred.allowed[item]:
                offer(heaps, row, key_of(scores[row, item], item))
                worst = score_of(heaps[row, 0])


@kernel
def _read_out(rising: Positions) -> tuple[Offsets, Codes, Doubles]:
    lengths = np.zeros(len(rising), np.int64)
    item, score, count = np.empty(rising.size, np.int32), np.empty(rising.size), 0
    for row in range(len(rising)):
        for at in range(rising.shape[1] - 1, -1, -1):
            key = rising[row, at]
            if key != EMPTY:
                item[count], score[count] = _LOW_BITS - (key & _LOW_BITS), score_of(key)
                lengths[row] += 1
                count += 1
    return lengths, item[:count], score[:count]
