"""A source gives candidates, and describes anyone's by named signals.

Ids, histories, rules and the top N belong to the pipeline around it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.ragged import row_of_each
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets, Positions, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.activity import Activity
from rankwise.data.log.clock import Clock
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, by_leaving_out, from_one_cause
from rankwise.pipeline.selection import Exclusions, offer_rows, select

_SCORES_AT_ONCE = 2**20


@runtime_checkable
class Scorer(Protocol):
    """A model of your own. `CustomRecommender` gives it lists, rules, diversity and forecasts.

    Two more methods are optional. With `item_vectors()` and `user_vectors(histories)`, whose
    inner products are the scores, it gets a faster top N and can be exported. Set the attribute
    `uses_time` to be given `histories.timeline`.
    """

    def fit(self, histories: Histories, items: Items | None) -> object:
        """Learn from the histories. `items` describes the catalogue, in the order of its codes."""

    def score(self, histories: Histories, items: Codes) -> Array:
        """Return [users, items] scores for these item codes. Higher is better; NaN is never listed.

        The users may be new, or have new events, so score from their histories.
        """


Signals: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Pool:
    """Some users' candidates. User u's are item[offsets[u] : offsets[u + 1]], with none twice.

    Attributes:
        unit_of: Gives the mean of each user's top scores from a source, which no rule changes.
        signals: Those that earlier sources gave.
    """

    histories: Histories
    offsets: Offsets
    item: Codes
    unit_of: Callable[["Source"], Doubles]
    signals: Signals = field(default_factory=dict)

    @cached_property
    def user(self) -> Codes:
        return row_of_each(self.offsets)


@dataclass(frozen=True, eq=False)
class Source(Stored):
    """A part of `stack`. What a fit leaves never changes, and no rule may change a signal."""

    # Such sources say much the same, so an explanation credits them together.
    goes_by_other_likes: ClassVar[bool] = True

    @property
    def ranks(self) -> bool:
        """Whether it has a score of its own, and gives candidates by that."""
        return True

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that the fit arrived at."""
        return {}

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        """Return up to n of each user's best items that are not excluded."""
        raise NotImplementedError

    def signals(self, name: str, pool: Pool) -> Signals:
        """Return a value for each candidate, by name. If it `ranks`, its own score is first."""
        raise NotImplementedError

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """Yield for each user what its signals come from. Only the proportions matter."""
        return from_one_cause("", histories.likes, offsets, np.zeros(len(item)))

    def extended(self, added: AddedItems) -> Self:
        """Return this for a longer catalogue, in which the earlier items fare as before."""
        return self

    def half_lives(self, clock: Clock) -> list[float]:
        """Return in ticks those of the trends that `as_of` reads."""
        return []

    def as_of(self, activity: Activity, clock: Clock) -> Self:
        """Return this as it stands after everyone's likes since training."""
        return self

    def without_users(self) -> Self:
        """Return a small copy that serves only users who bring their histories."""
        return self

    def require_fits(self, training: Histories) -> None:
        """Raise `InputError` unless a loaded source belongs with these histories."""


@dataclass(frozen=True, eq=False)
class FittedScorer(Source):
    """A source that scores every item, and so is also a model by itself.

    A subclass gives `score_all`. The other methods follow from it, and are overridden for speed.
    """

    ranks_cold_users: ClassVar[bool] = False  # or else the pipeline's fallback does
    needs_users: ClassVar[bool] = False  # whether a known user is more than their history

    catalogue: Ids

    @property
    def gives_chances(self) -> bool:
        """Whether a score is the chance of a like within the task."""
        return False

    def score_all(self, histories: Histories) -> Singles:
        """Return [users, catalogue] scores for a few users, in a new array."""
        raise NotImplementedError

    def signals(self, name: str, pool: Pool) -> Signals:
        return self.scaled(name, pool, self.score_pairs(pool.histories, pool.offsets, pool.item))

    def scaled(self, name: str, pool: Pool, scores: Doubles) -> Signals:
        """Return the signals of a score: on one scale for all users, as it is, and that scale."""
        unit = pool.unit_of(self)
        return {
            f"scaled {name}": scores / unit[pool.user],
            name: scores,
            f"log top {name}": np.log(unit)[pool.user],
        }

    def cold(self, histories: Histories) -> Mask:
        """Mark the users of whom this scorer knows nothing."""
        return histories.cold

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        """Score given items. User u's are item[offsets[u] : offsets[u + 1]], with none twice."""
        scores, user = np.empty(len(item)), row_of_each(offsets)
        for rows in histories.blocks(self._users_at_once) if len(item) else []:
            own = slice(offsets[rows[0]], offsets[rows[-1] + 1])
            scores[own] = self.score_all(histories.take(rows))[user[own] - rows[0], item[own]]
        return scores

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        """Return each user's n best items that are not excluded."""

        def fill(start: int, stop: int, best: Positions) -> None:
            for first in range(start, stop, self._users_at_once):
                rows = np.arange(first, min(first + self._users_at_once, stop))
                scores = self.score_all(histories.take(rows))
                offer_rows(scores, exclusions, first, best[first - start :])

        return select(histories.users, self.catalogue, n, fill, threads)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        """Return the n items most like each: by default, by the cosine of their sets of users."""
        by_user, by_item = training.unit_columns

        def fill(start: int, stop: int, best: Positions) -> None:
            for row, item in enumerate(items[start:stop]):
                cosines = (by_item[item : item + 1] @ by_user).toarray()
                offer_rows(cosines, exclusions, start + row, best[row : row + 1])

        return select(self.catalogue.take(items), self.catalogue, n, fill, threads)

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """Yield for each user what makes up their scores of given items, as in `score_pairs`.

        By default a like adds as much as the score falls without it.
        """
        return by_leaving_out(self.score_pairs, histories, offsets, item)

    def extended(self, added: AddedItems) -> Self:
        """Return a scorer for a longer catalogue, which scores the earlier items as this does."""
        raise SettingError(
            "A scorer of your own knows only the items that it was fitted with. "
            "Fit it again with these among them."
        )

    def require_fits(self, training: Histories) -> None:
        """Raise `InputError` unless a loaded scorer belongs with these histories."""
        require(self.catalogue is training.items, "the scorer has another catalogue")

    @property
    def _users_at_once(self) -> int:
        return max(_SCORES_AT_ONCE // len(self.catalogue), 1)
