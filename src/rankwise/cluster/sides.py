"""The two steps of alternating least squares, spread over workers.

The user step runs on each shard, against all the items' vectors. For the item step the likes are
dealt once more, into blocks of items, and a block is sent only the vectors of its own users.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add, getitem
from typing import NamedTuple

import numpy as np

from rankwise.cluster.connection import Remote, Workers
from rankwise.cluster.shards import balanced_spans
from rankwise.cluster.spill import joined_on_disk
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.simd import aligned_zeros
from rankwise.core.threads import Span, serial_blas
from rankwise.core.types import Codes, Doubles, PathLike, Positions, Singles
from rankwise.data.log.histories import Histories, transposed
from rankwise.sources.als.alternation import UserSide, UserSums, solver_for
from rankwise.sources.als.losses import Loss, UserStep
from rankwise.sources.als.systems import Systems


class ClusterSides:
    def __init__(
        self, workers: Workers, parts: list[Remote], loss: Loss, scratch: PathLike | None
    ) -> None:
        self.workers, self.parts, self.scratch = workers, parts, scratch
        self.loss, submit = workers.send(loss), workers.submit
        likes = reduce(add, workers.each(_item_counts, self.parts))
        self.spans = balanced_spans(likes, workers)
        spans = workers.send(self.spans)
        dealt = [submit(_deal, part, self.loss, spans) for part in self.parts]
        blocks = range(len(self.spans))
        self.needed = [[submit(_users_of, pieces, at) for pieces in dealt] for at in blocks]
        self.systems = [
            submit(_assemble, self.loss, *span, *(submit(getitem, pieces, at) for pieces in dealt))
            for at, span in enumerate(self.spans)
        ]
        self.factors, self.vectors = 0, [None] * len(self.parts)

    def restarted(self, factors: int) -> "ClusterSides":
        """Begin a fit. The search for a regulariser's strength makes many on the same blocks."""
        self.factors, self.vectors = factors, [None] * len(self.parts)
        return self

    def solve_users(self, step: UserStep, pull: Doubles | None) -> UserSums:
        submit, sent = self.workers.submit, self.workers.send((step, pull))
        solved = [
            submit(_solve_users, part, self.loss, sent, last)
            for part, last in zip(self.parts, self.vectors, strict=True)
        ]
        self.vectors = [submit(getitem, both, 0) for both in solved]
        sums = list(self.workers.each(getitem, solved, 1))
        gram = None if pull is None else reduce(add, (part.gram for part in sums))
        return UserSums(reduce(add, (part.of_loss for part in sums)), gram)

    def solve_items(self, shared: Doubles, extra: Singles | None, start: Singles) -> Singles:
        def solve(block: int) -> Remote:
            own, submit = slice(*self.spans[block]), self.workers.submit
            given = self.workers.send((shared, None if extra is None else extra[own], start[own]))
            needed = zip(self.vectors, self.needed[block], strict=True)
            users = [submit(getitem, vectors, rows) for vectors, rows in needed]
            return submit(_solve_items, self.systems[block], given, *users)

        solved = self.workers.in_order(map(solve, range(len(self.spans))))
        for span, vectors in zip(self.spans, solved, strict=True):
            start[slice(*span)] = vectors
        return start

    def fold_in(self, step: UserStep, pull: Doubles | None) -> Singles:
        sent = self.workers.send((step, pull))
        tasks = (self.workers.submit(_fold_in, part, self.loss, sent) for part in self.parts)
        parts = ([vectors[:, : self.factors]] for vectors in self.workers.in_order(tasks))
        return joined_on_disk(parts, self.scratch)[0]


class _Piece(NamedTuple):
    """One shard's likes of one block's items, grouped by user."""

    users: Codes
    lengths: Positions
    item: Codes
    weight: Singles
    target: Singles


def _item_counts(part: Histories) -> Positions:
    return np.bincount(part.likes.item, minlength=len(part.items))


def _deal(part: Histories, loss: Loss, spans: Sequence[Span]) -> list[_Piece]:
    likes = part.likes
    weight, target = loss.item_entries(likes, loss.user_systems(likes))
    block = np.searchsorted([stop for _, stop in spans], likes.item, side="right")
    offsets, order = (
        offsets_of(np.bincount(block, minlength=len(spans))),
        block.argsort(kind="stable"),
    )
    user, pieces = row_of_each(likes.offsets), []
    for at, (start, _) in enumerate(spans):
        own = order[offsets[at] : offsets[at + 1]]
        users, lengths = np.unique(user[own], return_counts=True)
        pieces.append(_Piece(users, lengths, likes.item[own] - start, weight[own], target[own]))
    return pieces


def _users_of(pieces: Sequence[_Piece], block: int) -> Codes:
    return pieces[block].users


def _assemble(loss: Loss, start: int, stop: int, *pieces: _Piece) -> Systems:
    _, lengths, item, weight, target = map(np.concatenate, zip(*pieces, strict=True))
    by_item = transposed(offsets_of(lengths), item, stop - start, weight, target)
    scale, ridge = loss.item_terms()
    return Systems(*by_item, scale[start:stop].copy(), ridge[start:stop].copy())


def _stacked(*parts: Singles) -> Singles:
    """Join rows in a new array, aligned as the solvers like it."""
    rows = aligned_zeros(sum(map(len, parts)), parts[0].shape[1])
    return np.concatenate(parts, out=rows)


def _user_side(part: Histories, loss: Loss, step: UserStep) -> tuple[UserSide, UserStep]:
    side = UserSide(loss.user_systems(part.likes), loss, step.fixed.shape[1], 1)
    return side, UserStep(_stacked(step.fixed), step.shared)


def _solve_users(
    part: Histories, loss: Loss, sent: tuple[UserStep, Doubles | None], last: Singles | None
) -> tuple[Singles, UserSums]:
    side, step = _user_side(part, loss, sent[0])
    vectors = aligned_zeros(len(part), step.fixed.shape[1]) if last is None else _stacked(last)
    with serial_blas(), np.errstate(all="ignore"):
        return vectors, side.solve(step, sent[1], vectors)


def _fold_in(part: Histories, loss: Loss, sent: tuple[UserStep, Doubles | None]) -> Singles:
    side, step = _user_side(part, loss, sent[0])
    return side.fold_in(step, sent[1])


def _solve_items(
    systems: Systems, given: tuple[Doubles, Singles | None, Singles], *users: Singles
) -> Singles:
    shared, extra, start = given
    items = _stacked(start)
    with serial_blas(), np.errstate(all="ignore"):
        solver_for(systems, items.shape[1], 1).solve(_stacked(*users), shared, extra, items)
    return items
