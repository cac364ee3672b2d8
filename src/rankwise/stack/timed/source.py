"""What the second stage asks of each source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Codes, Offsets
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.recency import Recent
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer

Columns: TypeAlias = dict[str, Array]

# The ways in which every source weighs a history. See `decays_for`.
VIEWS = ["latest", "recent", "longer", "whole"]


class WeighedUsers(NamedTuple):
    """A few users, with their histories weighed in each of the `VIEWS`."""

    histories: Histories
    recent: Recent


@dataclass(frozen=True, eq=False)
class SignalSource(Stored):
    """Puts candidates forward, and describes anyone's. No rule may change a signal."""

    goes_by_other_likes: ClassVar[bool] = True

    @property
    def ranks(self) -> bool:
        """Whether it has a score of its own, and puts candidates forward by that."""
        return True

    def nominate(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        """Return up to n items for each user, best first."""
        raise NotImplementedError

    def signals(self, block: WeighedUsers, offsets: Offsets, item: Codes) -> Columns:
        """Return a value for each candidate, by name. The first is this source's own score."""
        raise NotImplementedError

    def contributions(
        self, block: WeighedUsers, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """Yield for each user what its signals come from. Only the proportions matter."""
        raise NotImplementedError

    def extended(self, added: AddedItems, items: Items) -> "SignalSource":
        """Return this source for a longer catalogue, which `items` describes."""
        raise NotImplementedError

    def require_fits(self, training: Histories) -> None:
        """Raise `InputError` unless a loaded source belongs with these histories."""
        raise NotImplementedError

    def without_users(self) -> "SignalSource":
        return self


@dataclass(frozen=True, eq=False)
class ScorerSource(SignalSource, kind="scorer-source"):
    """Any scorer, such as iALS or the user's own."""

    name: str
    scorer: FittedScorer

    def nominate(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        return self.scorer.top(block.histories, n, exclusions, 1)

    def signals(self, block: WeighedUsers, offsets: Offsets, item: Codes) -> Columns:
        return {
            self.name: self.scorer.score_pairs(block.histories, offsets, item).astype(np.float32)
        }

    def contributions(
        self, block: WeighedUsers, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        return self.scorer.contributions(block.histories, offsets, item)

    def extended(self, added: AddedItems, items: Items) -> "ScorerSource":
        return ScorerSource(self.name, self.scorer.extended(added))

    def require_fits(self, training: Histories) -> None:
        require(isinstance(self.scorer, FittedScorer), "a source has no scorer")
        self.scorer.require_fits(training)

    def without_users(self) -> SignalSource:
        return ScorerSource(self.name, self.scorer.without_users())


def by_recent_likes(
    between: Callable[[Codes, Codes], Array], block: WeighedUsers, offsets: Offsets, item: Codes
) -> Iterator[Contributions]:
    """Yield what each like adds over all the `VIEWS`. `between` gives [items, liked] weights."""
    recent = block.recent
    for user, (listed, liked, _) in enumerate(each_user(block.histories.likes, offsets, item)):
        own = slice(recent.offsets[user], recent.offsets[user + 1])
        amounts = np.zeros((len(listed), len(liked)))
        votes = between(listed, recent.item[own]) * recent.weight[own].sum(axis=1)
        amounts[:, np.searchsorted(liked, recent.item[own])] = votes
        yield Contributions(amounts)


def by_view(name: str, rows: Array) -> Columns:
    """Name one row of signals for each of the `VIEWS`, with the longer view first."""
    return {f"{name}, {VIEWS[view]}": rows[view] for view in (2, 0, 1, 3)}
