"""Putting any tool's scores on one scale, so that one strength suits every user."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.jit import kernel
from rankwise.core.ragged import place_in_row
from rankwise.core.types import Doubles, Mask, Offsets, for_kernel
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
def scaled(scores: Doubles, n: int, scale: float) -> Doubles:
    """Return a list's scores from its floor up, over `scale` or, if that is 0, its own unit."""
    floor, unit = floor_and_unit(scores, n)
    unit = scale if scale > 0 else unit
    result = np.empty(len(scores))
    for at in range(len(scores)):
        result[at] = (scores[at] - floor) / unit
    return result


def run_scale(run: Run, n: int) -> float | None:
    """Return the median of the lists' units, to the digits that are printed, if there are any.

    >>> run_scale(Run.from_frame({"query": [1, 1, 2], "item": list("abc"), "score": [4, 2, 1]}), 2)
    2.0
    """
    units = _units(for_kernel(run.offsets, "i8"), for_kernel(run.score, "f8"), n)[run.lengths > 0]
    return float(f"{np.median(units):.4g}") if len(units) else None


@kernel
def _units(offsets: Offsets, score: Doubles, n: int) -> Doubles:
    units = np.ones(len(offsets) - 1)
    for row in range(len(units)):
        if offsets[row + 1] > offsets[row]:
            units[row] = floor_and_unit(score[offsets[row] : offsets[row + 1]], n)[1]
    return units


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
    if not np.count_nonzero(unusable):
        return run
    warn(
        f"In {unusable.sum():,} of {len(run):,} lists the scores are infinite or rise with rank, "
        "so their ranks stand in for their scores."
    )
    by_rank = np.repeat(run.lengths, run.lengths) - place_in_row(run.offsets)
    falling = np.where(np.repeat(unusable, run.lengths), by_rank, run.score)
    return replace(run, score=falling, model_score=run.own_score)


@kernel
def _unusable(offsets: Offsets, score: Doubles) -> Mask:
    marked = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(marked)):
        scores, wrong = score[offsets[row] : offsets[row + 1]], False
        for at in range(1, len(scores)):
            wrong |= not scores[at] <= scores[at - 1]
        marked[row] = wrong or (len(scores) > 0 and not np.isfinite(scores[0] - scores[-1]))
    return marked
