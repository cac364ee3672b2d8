"""Putting any tool's scores on one scale, so that one strength suits every user."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.jit import kernel
from rankwise.core.ragged import place_in_row
from rankwise.core.types import Doubles, Mask, Offsets
from rankwise.data.run import Run


@kernel
def floor_and_unit(scores: Doubles, n: int) -> tuple[float, float]:
    """Return what to subtract from a list's falling scores, and then what to divide them by.

    The unit is the mean of the top n. The floor is 0, or the lowest score if that is lower.
    """
    floor, top, unit = min(scores[-1], 0.0), min(n, len(scores)), 0.0
    for at in range(top):
        unit += (scores[at] - floor) / top
    return floor, unit if unit > 0 else 1.0


@kernel
def scaled(scores: Doubles, n: int) -> Doubles:
    floor, unit = floor_and_unit(scores, n)
    result = np.empty(len(scores))
    for at in range(len(scores)):
        result[at] = (scores[at] - floor) / unit
    return result


@kernel
def best_of(values: Doubles, count: int) -> int:
    """Return the first position of the highest among the first `count` values."""
    highest, best = _ordered_bits(values[0]), 0
    for at in range(count):
        highest = max(highest, _ordered_bits(values[at]))
    while _ordered_bits(values[best]) != highest:
        best += 1
    return best


@kernel
def _ordered_bits(value: float) -> np.int64:
    """An integer that sorts as the value does. A maximum of integers vectorises; of floats, not."""
    bits = np.float64(value + 0.0).view(np.int64)
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


def with_falling_scores(run: Run) -> Run:
    """Let rank stand in for score in each list whose scores are infinite or rise with rank."""
    unusable = _unusable(run.offsets, run.score)
    if not unusable.any():
        return run
    warn(
        f"In {unusable.sum():,} of {len(run):,} lists the scores are infinite or rise with rank, "
        "so their ranks stand in for their scores."
    )
    by_rank = np.repeat(run.lengths, run.lengths) - place_in_row(run.offsets)
    return replace(run, score=np.where(np.repeat(unusable, run.lengths), by_rank, run.score))


@kernel
def _unusable(offsets: Offsets, score: Doubles) -> Mask:
    marked = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(marked)):
        scores, wrong = score[offsets[row] : offsets[row + 1]], False
        for at in range(1, len(scores)):
            wrong |= not scores[at] <= scores[at - 1]
        marked[row] = wrong or (len(scores) > 0 and not np.isfinite(scores[0] - scores[-1]))
    return marked
