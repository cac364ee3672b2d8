"""Where a block of lists has its judged items, which is all that most measures of accuracy read.

Each list is read once for the places and grades of its hits, and every measure sums over those.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Codes, Doubles, Offsets, Positions

WHOLE_LIST = 2**62  # the cutoff of a measure that names none


class Hits(NamedTuple):
    """The listed items with a grade above 0, or all the judged ones if the measure asks for those.

    List r has the hits from `offsets[r]` to `offsets[r + 1]`, best place first. Hits past the
    deepest cutoff that was asked for are left out.
    """

    lengths: Offsets  # of the whole lists
    offsets: Offsets
    place: Positions  # from 0
    grade: Doubles
    ideal_offsets: Offsets
    ideal: Doubles  # the grades of each query, listed or not, highest first
    top: float  # the highest grade of all the judgments

    def listed(self, depth: int | Positions, rel: float) -> Positions:
        """Count each list's items of grade `rel` or more above a depth, or above its own depth."""
        depths = np.full(len(self.lengths), depth, np.int64)
        return _count_listed(self.offsets, self.place, self.grade, depths, float(rel))

    def judged(self, rel: float) -> Positions:
        """Count each query's items of grade `rel` or more, listed or not."""
        return _count_judged(self.ideal_offsets, self.ideal, float(rel))


@kernel
def hits_of_run(
    offsets: Offsets,
    item: Codes,
    item_count: int,
    judged_row: Codes,
    judged_offsets: Offsets,
    judged_item: Codes,
    judged_grade: Doubles,
    above: float,
    depth: int,
    top: float,
) -> Hits:
    """Find the grades over `above` in each list's first `depth` places.

    `judged_row` is each list's query among the judgments, or -1. `judged_item` holds the run's
    codes, with `item_count` for an item that the run never lists.
    """
    lists, room = len(judged_row), 0
    for row in judged_row:
        if row >= 0:
            room += judged_offsets[row + 1] - judged_offsets[row]
    listed_room = offsets[-1] - offsets[0]
    place, grade, ideal = np.empty(listed_room, np.int64), np.empty(listed_room), np.empty(room)
    hit_offsets, ideal_offsets = np.zeros(lists + 1, np.int64), np.zeros(lists + 1, np.int64)
    lengths, grade_of = np.empty(lists, np.int64), np.full(item_count + 1, -np.inf)
    hits = graded = 0
    for query in range(lists):
        lengths[query] = offsets[query + 1] - offsets[query]
        if judged_row[query] >= 0:
            first, last = judged_offsets[judged_row[query]], judged_offsets[judged_row[query] + 1]
            for entry in range(first, last):
                grade_of[judged_item[entry]] = ideal[graded] = judged_grade[entry]
                graded += judged_grade[entry] > above
            listed = item[offsets[query] : offsets[query] + min(lengths[query], depth)]
            for at in range(len(listed)):
                found = grade_of[np.uint32(listed[at])]
                if found > above:
                    place[hits], grade[hits] = at, found
                    hits += 1
            for entry in range(first, last):
                grade_of[judged_item[entry]] = -np.inf
            _sort_falling(ideal[ideal_offsets[query] : graded])
        hit_offsets[query + 1], ideal_offsets[query + 1] = hits, graded
    return Hits(lengths, hit_offsets, place, grade, ideal_offsets, ideal, top)


@kernel
def hits_of_grades(offsets: Offsets, grades: Doubles, above: float, top: float) -> Hits:
    """Find the grades over `above` in lists that hold all that was judged."""
    lists, room = len(offsets) - 1, len(grades)
    place, grade, ideal = np.empty(room, np.int64), np.empty(room), np.empty(room)
    lengths, hit_offsets = np.empty(lists, np.int64), np.zeros(lists + 1, np.int64)
    hits = 0
    for row in range(lists):
        listed = grades[offsets[row] : offsets[row + 1]]
        for at in range(len(listed)):
            place[hits] = at
            grade[hits] = ideal[hits] = listed[at]
            hits += listed[at] > above
        _sort_falling(ideal[hit_offsets[row] : hits])
        lengths[row], hit_offsets[row + 1] = len(listed), hits
    return Hits(lengths, hit_offsets, place, grade, hit_offsets, ideal, top)


@kernel
def _count_listed(
    offsets: Offsets, place: Positions, grade: Doubles, depths: Positions, rel: float
) -> Positions:
    counts = np.empty(len(depths), np.int64)
    for row in range(len(counts)):
        count = 0
        for hit in range(offsets[row], offsets[row + 1]):
            if place[hit] >= depths[row]:
                break
            count += grade[hit] >= rel
        counts[row] = count
    return counts


@kernel
def _count_judged(offsets: Offsets, ideal: Doubles, rel: float) -> Positions:
    counts = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(counts)):
        end = offsets[row + 1]
        while end > offsets[row] and ideal[end - 1] < rel:
            end -= 1
        counts[row] = end - offsets[row]
    return counts


@kernel
def _sort_falling(values: Doubles) -> None:
    """Shell sort: on a handful of grades it is far quicker than Numba's, to run and to compile."""
    gap = 1
    while gap < len(values) // 9:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(values)):
            value, at = values[start], start
            while at >= gap and values[at - gap] < value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
        gap //= 3
