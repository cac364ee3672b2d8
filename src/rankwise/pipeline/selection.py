"""Keeping each user's n best items as scores stream past.

A score and its item make one integer key, whose order is by score and then by lower item code.
Ties therefore fall the same way for every n.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import inner_kernel, kernel
from rankwise.core.ragged import offsets_of, take_rows
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions, Singles
from rankwise.data.ids import Ids
from rankwise.data.run import Run

_LOW_BITS = 2**32 - 1
_NO_SCORE = -0x7F800001  # the ordered bits of minus infinity
EMPTY = _NO_SCORE << 32


class Exclusions(NamedTuple):
    """What may not be listed: each user's own items, and all that `allowed` leaves unmarked."""

    offsets: Offsets
    item: Codes
    allowed: Mask

    def take(self, rows: Positions) -> "Exclusions":
        offsets, at = take_rows(self.offsets, rows)
        return Exclusions(offsets, self.item[at], self.allowed)

    def equals(self, other: "Exclusions") -> bool:
        def same(mine: Array, theirs: Array) -> bool:
            return mine is theirs or np.array_equal(mine, theirs)

        return (
            same(self.offsets, other.offsets)
            and same(self.item, other.item)
            and same(self.allowed, other.allowed)
        )


def select(
    queries: Ids,
    items: Ids,
    n: int,
    fill: Callable[[int, int, Positions], None],
    threads: int | None,
) -> Run:
    """Build a run with `fill(start, stop, best)`, which gives each query's row its best keys."""
    depth = min(n, len(items))

    def select_span(start: int, stop: int) -> tuple[Offsets, Codes, Doubles]:
        best = np.empty((stop - start, depth), np.int64)
        best.fill(EMPTY)
        fill(start, stop, best)
        best.sort(axis=1)
        return _read_out(best)

    size = min(max(2**18 // depth, 4), 256)
    if len(queries) <= size:
        return Run(queries, items, *select_span(0, len(queries)))
    ends, item, score = zip(
        *map_spans(select_span, even_spans(len(queries), size), threads), strict=True
    )
    offsets = offsets_of(np.concatenate([np.diff(each) for each in ends]))
    return Run(queries, items, offsets, np.concatenate(item), np.concatenate(score))


@kernel
def key_of(score: np.float32, item: int | np.uint32) -> int:
    bits = np.int64(np.float32(score + np.float32(0)).view(np.int32))
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return (ordered << 32) | (_LOW_BITS - np.int64(item))  # type: ignore[return-value]


@kernel
def score_of(key: int) -> np.float32:
    ordered = key >> 32
    return np.int32(ordered ^ ((ordered >> 31) & 0x7FFFFFFF)).view(np.float32)


@inner_kernel
def move_best_first(keys: Positions, count: int, wanted: int) -> None:
    """Reorder the first `count` keys so that the best `wanted` lead, with their worst last.

    This is a quickselect with no branch on a key, which is several times as fast as a heap.
    """
    low, high, draw = 0, count - 1, 2**30
    while low < wanted <= high + 1:
        draw = draw * 48271 % 2147483647  # so that no order of the keys is slow
        chosen = low + (draw * (high + 1 - low) >> 31)
        pivot, keys[chosen], split = keys[chosen], keys[high], low
        for at in range(low, high):
            key = keys[np.uint32(at)]
            keys[np.uint32(at)], keys[np.uint32(split)] = keys[np.uint32(split)], key
            split += key > pivot
        keys[high], keys[split] = keys[split], pivot
        low, high = (split + 1, high) if split < wanted else (low, split - 1)


@inner_kernel
def keep_best(keys: Positions, count: int, best: Positions) -> None:
    """Fill `best` from the first `count` keys, as far as they go."""
    move_best_first(keys, count, len(best))
    for at in range(min(len(best), count)):
        best[at] = max(keys[at], EMPTY)


@kernel
def offer_rows(scores: Singles, exclusions: Exclusions, start: int, best: Positions) -> None:
    """Select from dense rows of scores, which this overwrites, for the users from `start` on."""
    wanted = best.shape[1]
    keys = np.empty(2 * wanted, np.int64)
    for row in range(len(scores)):
        for entry in range(exclusions.offsets[start + row], exclusions.offsets[start + row + 1]):
            scores[row, exclusions.item[entry]] = np.nan
        worst, count = np.float32(-np.inf), 0
        for item in range(scores.shape[1]):
            if scores[row, item] >= worst and exclusions.allowed[item]:
                keys[count] = key_of(scores[row, item], item)
                count += 1
                if count == len(keys):
                    move_best_first(keys, count, wanted)
                    worst, count = score_of(keys[wanted - 1]), wanted
        keep_best(keys, count, best[row])


@kernel
def _read_out(rising: Positions) -> tuple[Offsets, Codes, Doubles]:
    offsets = np.zeros(len(rising) + 1, np.int64)
    item, score, count = np.empty(rising.size, np.int32), np.empty(rising.size), 0
    for row in range(len(rising)):
        for at in range(rising.shape[1] - 1, -1, -1):
            key = rising[row, at]
            if key != EMPTY:
                item[count], score[count] = _LOW_BITS - (key & _LOW_BITS), score_of(key)
                count += 1
        offsets[row + 1] = count
    return offsets, item[:count], score[:count]
