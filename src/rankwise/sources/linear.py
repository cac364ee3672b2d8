"""Sources whose scores are xB, for a user's weighted likes x and an items × items matrix B."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rankwise.core.types import Array, Codes, Doubles, Offsets, Positions, Singles, for_kernel
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories, Likes
from rankwise.data.run import Run
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.selection import Exclusions, offer_rows, select
from rankwise.pipeline.source import FittedScorer, Source

_SCORES_AT_ONCE = 2**17  # so that they stay in the processor's cache


class LinearSource(Source):
    """A subclass gives parts of B, and gets exact explanations."""

    def weighted_likes(self, histories: Histories) -> Likes:
        """Return x. It may hold only some of a user's likes, in any order."""
        return histories.likes

    def between(self, items: Codes, liked: Codes) -> Array:
        """Return [items, liked]: what a like of weight 1 adds to each item's score."""
        raise NotImplementedError

    def causes(self, items: Codes) -> dict[str, Doubles]:
        """Return what these items' scores owe to anything but the user's likes."""
        return {}

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        both = histories.likes, self.weighted_likes(histories)
        users = zip(*(each_user(likes, offsets, item) for likes in both), strict=True)
        for (listed, liked, _), (_, counted, weight) in users:
            amounts = np.zeros((len(listed), len(liked)))
            amounts[:, np.searchsorted(liked, counted)] = self.between(listed, counted) * weight
            yield Contributions(amounts, self.causes(listed))


class LinearScorer(LinearSource, FittedScorer):
    """A subclass gives rows of xB too. The items most like one are those that its like lifts."""

    def rows(self, likes: Likes, start: int, stop: int) -> Singles:
        """Return [users, catalogue] scores for a span of these users, in a new array."""
        raise NotImplementedError

    def score_all(self, histories: Histories) -> Singles:
        return self.rows(self.weighted_likes(histories), 0, len(histories))

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        rows = partial(self.rows, self.weighted_likes(histories))
        return top_of_rows(histories.users, self.catalogue, rows, n, exclusions, threads)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        rows = partial(self.rows, one_like_each(items))
        return top_of_rows(self.catalogue.take(items), self.catalogue, rows, n, exclusions, threads)


def one_like_each(items: Array) -> Likes:
    """Return a user for each of these items, who likes only that."""
    return Likes(np.arange(len(items) + 1), for_kernel(items, np.int32), np.ones(len(items), "f4"))


def top_of_rows(
    queries: Ids,
    items: Ids,
    rows: Callable[[int, int], Singles],
    n: int,
    exclusions: Exclusions,
    threads: int | None,
) -> Run:
    """Return each query's n best items. `rows(start, stop)` gives scores, which this changes."""
    size = _SCORES_AT_ONCE // len(items) + 1

    def fill(start: int, stop: int, best: Positions) -> None:
        for first in range(start, stop, size):
            scores = rows(first, min(first + size, stop))
            offer_rows(scores, exclusions, first, best[first - start :])

    return select(queries, items, n, fill, threads)
