"""Every item that any run lists for each query, ready to be ranked under any weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, for_kernel
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.run import Run

_SPAN_ENTRIES = 2**17
_FEW = 32  # up to this many best items, insertion beats sorting them all


@dataclass(frozen=True, eq=False)
class PooledRuns:
    """All the runs' entries end to end, under shared ids.

    Run r's list for query q is the entries from `starts[q, r]`, `lengths[q, r]` of them.
    """

    queries: Ids
    items: Ids
    starts: Offsets
    lengths: Offsets
    item: Codes
    vote: Doubles

    @staticmethod
    def of(runs: Sequence[Run], votes: Sequence[Doubles]) -> "PooledRuns":
        """Pool runs, given a vote for each of their entries."""
        queries, rows = _shared([run.queries for run in runs])
        items, codes = _shared([run.items for run in runs])
        starts, lengths = np.zeros((2, len(queries), len(runs)), np.int64)
        before = offsets_of(np.array([len(run.item) for run in runs]))
        for column, (run, row) in enumerate(zip(runs, rows, strict=True)):
            starts[row, column] = run.offsets[:-1] + before[column]
            lengths[row, column] = run.lengths
        item = np.concatenate([code[run.item] for run, code in zip(runs, codes, strict=True)])
        return PooledRuns(
            queries, items, starts, lengths, item, np.concatenate(votes, dtype=np.float64)
        )

    def of_queries(self, rows: Array) -> "PooledRuns":
        """Return the pool for the queries at these positions."""
        starts, lengths = self.starts[rows], self.lengths[rows]
        return replace(self, queries=self.queries.take(rows), starts=starts, lengths=lengths)

    def of_runs(self, runs: Array) -> "PooledRuns":
        """Return the pool of the runs at these positions."""
        starts, lengths = self.starts.take(runs, axis=1), self.lengths.take(runs, axis=1)
        return replace(self, starts=starts, lengths=lengths)

    def ranked(self, weights: Doubles, n: int | None, threads: int | None) -> Run:
        """Rank each query's items by their weighted votes, and keep the best n, or all."""
        weights = for_kernel(weights, np.float64)
        most = len(self.items) if n is None else n

        def work(start: int, stop: int) -> tuple[Offsets, Codes, Doubles]:
            lists = self.starts[start:stop], self.lengths[start:stop]
            return _rank(*lists, self.item, self.vote, weights, len(self.items), most)

        spans = weighted_spans(offsets_of(self.lengths.sum(axis=1)), _SPAN_ENTRIES) or [(0, 0)]
        parts = map_spans(work, spans, threads)
        lengths, item, score = (np.concatenate(part) for part in zip(*parts, strict=True))
        if not np.isfinite(score).all():
            raise InputError("The fused scores overflow. Use smaller weights, or --method rrf.")
        return Run(self.queries, self.items, offsets_of(lengths), item, score)


def _shared(each: list[Ids]) -> tuple[Ids, list[Codes]]:
    """Return the ids of all the runs, and what each run's codes become."""
    ids, codes = Ids.encode(concat_ids([own.values for own in each]))
    return ids, np.split(codes, np.cumsum([len(own) for own in each[:-1]]))


@kernel
def _rank(
    starts: Offsets,
    lengths: Offsets,
    item: Codes,
    vote: Doubles,
    weights: Doubles,
    item_count: int,
    most: int,
) -> tuple[Offsets, Codes, Doubles]:
    """Items that tie stay in the order in which the runs, taken in turn, first list them."""
    widest = room = 0
    for query in range(len(lengths)):
        listed = 0
        for run in range(len(weights)):
            listed += lengths[query, run]
        widest, room = max(widest, listed), room + min(listed, most)
    counts, best, score = np.empty(len(lengths), np.int64), np.empty(room, np.int32), np.empty(room)
    slot_of, member = np.full(item_count, -1, np.int32), np.empty(widest, np.int32)
    total, order, spare = np.empty(widest), np.empty(widest, np.int32), np.empty(widest, np.int32)
    written = 0
    for query in range(len(lengths)):
        members = 0
        for run in range(len(weights)):
            for entry in range(starts[query, run], starts[query, run] + lengths[query, run]):
                if slot_of[item[entry]] < 0:
                    slot_of[item[entry]], member[members], total[members] = members, item[entry], 0
                    members += 1
                total[slot_of[item[entry]]] += weights[run] * vote[entry]
        counts[query] = min(members, most)
        if counts[query] <= _FEW:
            ranked = _insert_best(total, members, counts[query], order)
        else:
            ranked = _merge_sort(total, members, order, spare)
        for place in range(counts[query]):
            best[written], score[written] = member[ranked[place]], total[ranked[place]]
            written += 1
        for slot in range(members):
            slot_of[member[slot]] = -1
    return counts, best[:written], score[:written]


@kernel
def _insert_best(total: Doubles, members: int, wanted: int, order: Codes) -> Codes:
    for slot in range(members):
        at = min(slot, wanted)
        while at > 0 and total[order[at - 1]] < total[slot]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = slot
    return order


@kernel
def _merge_sort(total: Doubles, members: int, order: Codes, spare: Codes) -> Codes:
    """A stable sort that allocates nothing, and compiles in a fraction of the time of Numba's."""
    for slot in range(members):
        order[slot] = slot
    width = 1
    while width < members:
        for start in range(0, members, 2 * width):
            middle, stop = min(start + width, members), min(start + 2 * width, members)
            left, right = start, middle
            for at in range(start, stop):
                if right == stop or (left < middle and total[order[left]] >= total[order[right]]):
                    spare[at] = order[left]
                    left += 1
                else:
                    spare[at] = order[right]
                    right += 1
        order, spare, width = spare, order, 2 * width
    return order
