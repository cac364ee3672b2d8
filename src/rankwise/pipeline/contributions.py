"""The parts that a score is made of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets, Singles
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories, Likes

_MOST_LEFT_OUT = 256  # of one user's likes, since each costs a scoring of all the others
_COPIES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Contributions:
    """What makes up one user's scores of some items. For a linear model, they add up to them.

    Attributes:
        likes: [items, likes]: what each like adds, in the order of `Histories.likes`.
        causes: What anything else adds to each item, under the words that a person should read.

    >>> Contributions(np.array([[0.25, 0.5]]), {"trending": np.array([1.0])}).total.tolist()
    [1.75]
    """

    likes: Doubles
    causes: Mapping[str, Doubles] = field(default_factory=dict)

    @property
    def total(self) -> Doubles:
        return np.asarray(self.likes.sum(axis=1) + sum(self.causes.values()))

    def times(self, factor: Doubles | float) -> "Contributions":
        """Scale each item's parts."""
        causes = {name: amount * factor for name, amount in self.causes.items()}
        return Contributions(self.likes * np.reshape(factor, (-1, 1)), causes)

    def sharing(self, credit: Doubles) -> "Contributions":
        """Share each item's credit, where it has any, among the parts that raise its score."""
        causes = {name: np.maximum(amount, 0) for name, amount in self.causes.items()}
        raising = Contributions(np.maximum(self.likes, 0), causes)
        total = raising.total
        return raising.times(np.maximum(credit, 0) / np.where(total > 0, total, np.inf))


def combined(parts: Sequence[Contributions]) -> Contributions:
    """Add up several sources' contributions to the same items."""
    causes: dict[str, Doubles] = {}
    for part in parts:
        for name, amount in part.causes.items():
            causes[name] = causes.get(name, 0) + amount
    return Contributions(np.sum([part.likes for part in parts], axis=0), causes)


def each_user(
    likes: Likes, offsets: Offsets, item: Codes
) -> Iterator[tuple[Codes, Codes, Singles]]:
    """Yield each user's part of `item`, their liked items, and the weights of those."""
    for user in range(len(offsets) - 1):
        own = slice(likes.offsets[user], likes.offsets[user + 1])
        yield item[offsets[user] : offsets[user + 1]], likes.item[own], likes.weight[own]


def from_one_cause(
    cause: str, likes: Likes, offsets: Offsets, scores: Array
) -> Iterator[Contributions]:
    """Yield each user's contributions to scores that owe nothing to their likes."""
    for user, count in enumerate(np.diff(likes.offsets)):
        own = scores[offsets[user] : offsets[user + 1]].astype(np.float64)
        yield Contributions(np.zeros((len(own), count)), {cause: own})


def by_leaving_out(
    score_pairs: Callable[[Histories, Offsets, Codes], Doubles],
    histories: Histories,
    offsets: Offsets,
    item: Codes,
) -> Iterator[Contributions]:
    """Yield how far each score falls when each like is left out. It suits any model.

    In a long history only the heaviest likes are tried, or the latest if there are times.
    """
    scores = score_pairs(histories, offsets, item)
    for user, (listed, liked, weight) in enumerate(each_user(histories.likes, offsets, item)):
        priority = weight.astype(np.float64)
        if histories.timeline is not None:
            events = histories.timeline.take(np.array([user])).likes
            priority[:] = -np.inf
            np.maximum.at(priority, np.searchsorted(liked, events.item), events.time)
        tried = np.argsort(-priority, kind="stable")[: _MOST_LEFT_OUT if len(listed) else 0]
        falls = np.zeros((len(listed), len(liked)))
        for start, stop in even_spans(len(tried), _COPIES_AT_ONCE):
            some = tried[start:stop]
            fewer = _each_without(histories, user, liked[some])
            ends = np.arange(len(some) + 1) * len(listed)
            without = score_pairs(fewer, ends, np.tile(listed, len(some))).reshape(len(some), -1)
            falls[:, some] = (scores[offsets[user] : offsets[user + 1]] - without).T
        yield Contributions(np.nan_to_num(falls))


def _each_without(histories: Histories, user: int, items: Codes) -> Histories:
    """Return copies of one user as strangers, each of which lacks one of these items."""
    copies = histories.take(np.full(len(items), user), Ids.of(np.arange(len(items))))
    fewer = copies.keep(copies.item != items.repeat(np.diff(copies.offsets)))
    return replace(fewer, trained=np.full(len(items), -1, np.int32))
