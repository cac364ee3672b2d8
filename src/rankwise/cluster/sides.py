"""The two steps of alternating least squares, spread over workers.

The user step runs on each shard, against all the items' vectors. For the item step the likes are
dealt once more, into blocks of items, and a block is sent only the vectors of its own users.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add, getitem
from typing import NamedTuple

import numpy as np

from rankwise.cluster.connection import Remote, RemoteParts
from rankwise.cluster.shards import balanced_spans, dealt_by
from rankwise.cluster.spill import joined_on_disk
from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.simd import aligned_zeros
from rankwise.core.threads import Span, serial_blas
from rankwise.core.types import Codes, Doubles, PathLike, Positions, Singles
from rankwise.data.log.histories import Histories
from rankwise.sources.als.alternation import UserSide, UserSums, solver_for
from rankwise.sources.als.losses import Loss
from rankwise.sources.als.systems import Step, Systems, transposed


class ClusterSides:
    """The shards, and the blocks of items that `fans`, each item's number of likes, evens out."""

    def __init__(
        self, parts: RemoteParts, fans: Positions, loss: Loss, scratch: PathLike | None
    ) -> None:
        self.parts, self.workers, self.scratch = parts, parts.workers, scratch
        self.loss, self.spans = self.workers.send(loss), balanced_spans(fans, self.workers)
        dealt = parts.map(_deal, self.loss, self.workers.send(self.spans))
        self.needed = [dealt.map(_users_of, at).values for at in range(len(self.spans))]
        self.systems = [
            self.workers.submit(_assemble, self.loss, *span, *dealt.map(getitem, at).values)
            for at, span in enumerate(self.spans)
        ]

    def restarted(self, factors: int) -> "ClusterSides":
        """Begin a fit. The search for a regulariser's strength makes many on the same blocks."""
        self.factors, self.vectors = factors, [None] * len(self.parts.values)
        return self

    def solve_users(self, step: Step) -> UserSums:
        sent, shards = self.workers.send(step), zip(self.parts.values, self.vectors, strict=True)
        tasks = [self.workers.submit(_solve_users, *each, self.loss, sent) for each in shards]
        solved = RemoteParts(tasks, self.workers)
        self.vectors = solved.map(getitem, 0).values
        of_loss, grams = zip(*solved.each(getitem, 1), strict=True)
        return UserSums(reduce(add, of_loss), None if step.pull is None else reduce(add, grams))

    def solve_items(self, shared: Doubles, extra: Singles | None, items: Singles) -> None:
        def solve(block: int) -> Remote:
            own, submit = slice(*self.spans[block]), self.workers.submit
            given = self.workers.send((shared, None if extra is None else extra[own], items[own]))
            needed = zip(self.vectors, self.needed[block], strict=True)
            users = [submit(getitem, vectors, rows) for vectors, rows in needed]
            return submit(_solve_items, self.systems[block], given, *users)

        solved = self.workers.in_order(map(solve, range(len(self.spans))))
        for span, vectors in zip(self.spans, solved, strict=True):
            items[slice(*span)] = vectors

    def fold_in(self, step: Step) -> Singles:
        solved = self.parts.each(_fold_in, self.loss, self.workers.send(step))
        parts = ({"users": vectors[:, : self.factors]} for vectors in solved)
        return joined_on_disk(parts, self.scratch)["users"]


class _Piece(NamedTuple):
    """One shard's likes of one block's items, grouped by user."""

    users: Codes
    lengths: Positions
    item: Codes
    weight: Singles
    target: Singles


def _deal(part: Histories, loss: Loss, spans: Sequence[Span]) -> list[_Piece]:
    likes = part.likes
    weight, target = loss.item_entries(likes, loss.user_systems(likes))
    user, pieces = row_of_each(likes.offsets), []
    for own, (start, _) in zip(dealt_by(likes.item, spans), spans, strict=True):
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


def _solve_users(
    part: Histories, last: Singles | None, loss: Loss, step: Step
) -> tuple[Singles, UserSums]:
    width = step.fixed.shape[1]
    side = UserSide(loss.user_systems(part.likes), loss, width, 1)
    vectors = aligned_zeros(len(part), width) if last is None else _stacked(last)
    with serial_blas(), np.errstate(all="ignore"):
        return vectors, side.solve(step._replace(fixed=_stacked(step.fixed)), vectors)


def _fold_in(part: Histories, loss: Loss, step: Step) -> Singles:
    side = UserSide(loss.user_systems(part.likes), loss, step.fixed.shape[1], 1)
    return side.fold_in(step._replace(fixed=_stacked(step.fixed)))


def _solve_items(
    systems: Systems, given: tuple[Doubles, Singles | None, Singles], *users: Singles
) -> Singles:
    shared, extra, start = given
    items = _stacked(start)
    with serial_blas(), np.errstate(all="ignore"):
        solver_for(systems, items.shape[1], 1).solve(Step(_stacked(*users), shared, extra), items)
    return items
