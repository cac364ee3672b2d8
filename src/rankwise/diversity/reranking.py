"""Running a re-ranker over many lists at once."""

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.ragged import offsets_of
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Array, Doubles, Offsets, Positions, for_kernel
from rankwise.data.distances import MATRIX, Space
from rankwise.data.run import Run
from rankwise.diversity import aspects, greedy
from rankwise.diversity.aspects import Past

_BY_DISTANCE = {"msd": greedy.MSD, "mmr": greedy.MMR, "mmr-max": greedy.MMR_MAX, "dpp": greedy.DPP}
BY_ASPECT = {"xquad": aspects.XQUAD, "calibrated": aspects.CALIBRATED}
_BLOCK_ENTRIES = 50_000


def rerank(
    run: Run,
    space: Space,
    method: str,
    strength: float,
    n: int,
    past: Past | None = None,
    threads: int | None = None,
) -> Run:
    """Return n of each list's candidates. Scores count down from n, so any tool keeps the order."""
    kept = offsets_of(np.minimum(run.lengths, n))
    item, score = np.empty(kept[-1], np.int32), np.empty(kept[-1])

    def block(start: int, stop: int) -> None:
        entries, out = slice(*run.offsets[[start, stop]]), slice(*kept[[start, stop]])
        offsets = run.offsets[start : stop + 1] - run.offsets[start]
        own = past and Past(past.space, past.offsets[start : stop + 1], past.item)
        at = pick(space, offsets, run.item[entries], run.score[entries], method, strength, n, own)
        item[out] = run.item[entries][at]
        first = np.repeat(kept[start:stop], np.diff(kept[start : stop + 1]))
        score[out] = n + first - np.arange(out.start, out.stop)

    map_spans(block, weighted_spans(run.offsets, _BLOCK_ENTRIES), threads)
    return Run(run.queries, run.items, kept, item, score)


def pick(
    space: Space,
    offsets: Offsets,
    item: Array,
    score: Doubles,
    method: str,
    strength: float,
    n: int,
    past: Past | None,
) -> Positions:
    """Return the positions of each list's picks, end to end. Scores fall within each list."""
    if method in BY_ASPECT and space.form == MATRIX:
        raise InputError(f"{method} needs tags or vectors. With a matrix of distances, use msd.")
    kept = offsets_of(np.minimum(np.diff(offsets), n))
    picks = np.empty(kept[-1], np.int64)
    lists = for_kernel(offsets, "i8"), for_kernel(item, "i4")
    given = *lists, for_kernel(score, "f8"), float(strength), kept, picks
    if method in _BY_DISTANCE or not strength:
        greedy.pick_by_distance(_BY_DISTANCE[method] if strength else greedy.MSD, space, *given)
    else:
        past = past or Past(space, np.zeros(len(offsets), np.int64), np.zeros(0, np.int32))
        aspects.pick_by_aspect(BY_ASPECT[method], space, *given, past)
    return picks
