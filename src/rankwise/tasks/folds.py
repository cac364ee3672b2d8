"""A fold: what a model may know, who is asked, and the truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from rankwise.core.ragged import offsets_of, row_of_each
from rankwise.core.types import Codes, Doubles, Mask, Offsets
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import among, distinct_keys, pair_keys
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows


class Log(Protocol):
    """What a task divides. It is a `TrainingSet`."""

    @property
    def histories(self) -> Histories: ...

    @property
    def seed(self) -> int: ...

    @property
    def adds(self) -> bool: ...

    def less(self, histories: Histories) -> Self: ...

    def before(self, events: Mask, also: Codes | None = None) -> Self: ...


Known = TypeVar("Known")
Asked = TypeVar("Asked")
L = TypeVar("L", bound=Log)


@dataclass(frozen=True, eq=False)
class Fold(Generic[Known, Asked]):
    """A model is trained on `known`, ranks for `asked`, and is judged by `truth`."""

    known: Known
    asked: Asked
    truth: Judgments

    def __len__(self) -> int:
        return len(self.truth)

    def measured(self, run: Run, measure: str) -> Doubles:
        """Return the measure of each of the run's lists."""
        from rankwise.measures.accuracy import per_query  # a command that only ranks needs none
        from rankwise.measures.measure import Measure

        return np.asarray(per_query([Measure.parse(measure)], run, self.truth)[:, 0])


@dataclass(frozen=True, eq=False)
class UserFold(Fold[L, Histories]):
    """A fold of a log. Each of the `asked` users has a history, and a like in the `truth`.

    Attributes:
        whole: The histories with nothing held out, in whose codes `truth` is.
        repeats: Whether the truth may hold what a user already has.
        allowed: Marks the known catalogue's items that the truth may hold.
    """

    whole: Histories
    repeats: bool
    allowed: Mask

    @staticmethod
    def judging(
        log: L,
        known: L,
        held: tuple[Codes, Codes],
        most: int,
        *,
        repeats: bool = False,
        askable: Histories | None = None,
        allowed: Mask | None = None,
    ) -> "UserFold[L]":
        """Ask a sample of the users who have a history, and `held` likes that a list may hold.

        Args:
            log, known: With nothing held out, and with some likes held out.
            held: Those likes' users and items, in the codes of `log`.
            most: The size of the sample.
            askable: The histories to rank from, where they have more events than `known`.
        """
        whole, earlier = log.histories, known.histories if askable is None else askable
        row = earlier.users.find(whole.users)[held[0]]
        pairs = distinct_keys(pair_keys(row, held[1])[row >= 0])
        counts = np.bincount(pairs >> 32, minlength=len(earlier))
        offsets, seen = earlier.seen(repeats=repeats)
        owner, seen = row_of_each(offsets), whole.items.find(earlier.items)[seen]
        pairs = pairs[~among(pairs, pair_keys(owner, seen)[counts[owner] > 0])]

        row, item = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
        counts = np.bincount(row, minlength=len(earlier))
        rows = sample_rows(np.flatnonzero((counts > 0) & ~earlier.cold), most, log.seed)
        users, item = earlier.users.take(rows), item[np.isin(row, rows)]
        truth = Judgments(users, whole.items, offsets_of(counts[rows]), item, np.ones(len(item)))
        allowed = np.ones(len(earlier.items), np.bool_) if allowed is None else allowed
        return UserFold(known, earlier.take(rows, users), truth, whole, repeats, allowed)

    @cached_property
    def seen(self) -> tuple[Offsets, Codes]:
        """What each asked user's list must leave out."""
        return self.asked.seen(repeats=self.repeats)

    @cached_property
    def whole_rows(self) -> Codes:
        """Each asked user's row in the whole log, which is the same in every fold."""
        return self.whole.users.find(self.truth.queries)

    def hits(self, offsets: Offsets, item: Codes, first: int = 0) -> Mask:
        """Mark which of some items were held out, for the asked users from `first` on."""
        truth, last = self.truth, first + len(offsets) - 1
        own = truth.offsets[first : last + 1]
        wanted = pair_keys(row_of_each(own - own[0]), truth.item[own[0] : own[-1]])
        return among(pair_keys(row_of_each(offsets), self._whole_code[item]), wanted)

    @cached_property
    def _whole_code(self) -> Codes:
        return self.truth.items.find(self.asked.items)
