"""Every item that any run lists for each query, ready to be ranked under any weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of, place_in_row
from rankwise.core.threads import Span, map_spans, weighted_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, for_kernel
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.run import Run

_SPAN_ENTRIES = 2**17
_SHALLOW = 100  # lists up to this long are cheap to hold for every run at once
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

    def ranked(self, weights: Doubles, n: int | None, threads: int | None) -> Run:
        """Rank each query's items by their weighted votes, and keep the best n, or all."""
        weights = for_kernel(weights, np.float64)
        most = len(self.items) if n is None else n

        def work(start: int, stop: int) -> tuple[Offsets, Codes, Doubles]:
            lists = self.starts[start:stop], self.lengths[start:stop]
            return _rank(*lists, self.item, self.vote, weights, len(self.items), most)

        parts = map_spans(work, self._spans, threads)
        lengths, item, score = (np.concatenate(part) for part in zip(*parts, strict=True))
        if not np.isfinite(score).all():
            raise InputError("The fused scores overflow. Use smaller weights, or --method rrf.")
        return Run(self.queries, self.items, offsets_of(lengths), item, score)

    def each_raised(self, weights: Doubles, n: int | None, threads: int | None) -> Iterator[Run]:
        """Yield for each run the best n when its weight is 1 more. Ties may fall otherwise."""
        if n is None or n > _SHALLOW:
            yield from (self.ranked(step, n, threads) for step in weights + np.eye(len(weights)))
            return
        shape = len(weights), len(self.queries)
        counts, best = np.empty(shape, np.int64), np.empty((*shape, n), np.int32)
        voting = self.lengths * (weights != 0)  # a run with no weight lists nothing until raised

        def work(start: int, stop: int) -> None:
            pool = self.starts, self.lengths, voting, self.item, self.vote, len(self.items)
            _rank_each_raised(*pool, weights, self._has_negative_votes, start, stop, counts, best)

        map_spans(work, self._spans, threads)
        for lengths, item in zip(counts, best, strict=True):
            offsets = offsets_of(lengths)
            listed = item[np.arange(n) < lengths[:, None]]
            score = -place_in_row(offsets).astype(np.float64)
            yield Run(self.queries, self.items, offsets, listed, score)

    @cached_property
    def _spans(self) -> list[Span]:
        return weighted_spans(offsets_of(self.lengths.sum(axis=1)), _SPAN_ENTRIES) or [(0, 0)]

    @cached_property
    def _has_negative_votes(self) -> bool:
        return bool((self.vote < 0).any())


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
        members = _tally(query, starts, lengths, item, vote, weights, slot_of, member, total)
        counts[query] = min(members, most)
        ranked = _best_first(total, members, counts[query], order, spare)
        for place in range(counts[query]):
            best[written], score[written] = member[ranked[place]], total[ranked[place]]
            written += 1
        for slot in range(members):
            slot_of[member[slot]] = -1
    return counts, best[:written], score[:written]


@kernel
def _rank_each_raised(
    starts: Offsets,
    lengths: Offsets,
    voting: Offsets,
    item: Codes,
    vote: Doubles,
    item_count: int,
    weights: Doubles,
    may_fall: bool,
    start: int,
    stop: int,
    counts: Offsets,
    best: Codes,
) -> None:
    """The totals are summed once. Only their best, and the raised run's items, can then lead."""
    most, widest = best.shape[2], 0
    for query in range(start, stop):
        widest = max(widest, lengths[query].sum() + 1)
    slot_of, raised = np.full(item_count, -1, np.int32), np.zeros(widest, np.bool_)
    member, rival = np.empty(widest, np.int32), np.empty(widest, np.int32)
    total, score = np.empty(widest), np.empty(widest)
    order, spare = np.empty((2, widest), np.int32), np.empty((2, widest), np.int32)
    for query in range(start, stop):
        members = _tally(query, starts, voting, item, vote, weights, slot_of, member, total)
        leaders = members if may_fall else min(members, most)
        ranked = _best_first(total, members, leaders, order[0], spare[0])
        total[members] = 0  # that of an item with no vote so far
        floor = total[ranked[most - 1]] if members >= most and not may_fall else -np.inf
        for run in range(len(weights)):
            rivals = 0
            for entry in range(starts[query, run], starts[query, run] + lengths[query, run]):
                slot = slot_of[item[entry]] if slot_of[item[entry]] >= 0 else members
                rival[rivals], score[rivals] = item[entry], total[slot] + vote[entry]
                raised[slot] = True
                rivals += score[rivals] >= floor
            enough = rivals + most
            for slot in ranked[:leaders]:
                if not raised[slot] and rivals < enough:
                    rival[rivals], score[rivals] = member[slot], total[slot]
                    rivals += 1
            raised[: members + 1] = False
            counts[run, query] = min(rivals, most)
            places = _best_first(score, rivals, counts[run, query], order[1], spare[1])
            for place in range(counts[run, query]):
                best[run, query, place] = rival[places[place]]
        for slot in range(members):
            slot_of[member[slot]] = -1


@kernel
def _tally(
    query: int,
    starts: Offsets,
    lengths: Offsets,
    item: Codes,
    vote: Doubles,
    weights: Doubles,
    slot_of: Codes,
    member: Codes,
    total: Doubles,
) -> int:
    """Give each item of one query's lists a slot with its total, and return how many there are."""
    members = 0
    for run in range(len(weights)):
        for entry in range(starts[query, run], starts[query, run] + lengths[query, run]):
            if slot_of[item[entry]] < 0:
                slot_of[item[entry]], member[members], total[members] = members, item[entry], 0
                members += 1
            total[slot_of[item[entry]]] += weights[run] * vote[entry]
    return members


@kernel
def _best_first(total: Doubles, members: int, wanted: int, order: Codes, spare: Codes) -> Codes:
    if wanted > _FEW:
        return _merge_sort(total, members, order, spare)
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
