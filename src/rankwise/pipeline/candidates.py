"""A recommender's scores as the sources that rules draw their candidates from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankwise.core.ragged import take_rows
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Offsets
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.rules.sources import Bans, ListedSource, contained, items_at, united

_SCORES_AT_ONCE = 2**22


def exclusions_of(histories: Histories, *, repeats: bool) -> Exclusions:
    """Return what these users' lists leave out where no rule is given: what they have seen."""
    return Exclusions(*histories.seen(repeats=repeats), np.ones(len(histories.items), np.bool_))


@dataclass(frozen=True, eq=False)
class UserSource:
    """Some users, with a pipeline's two ways to score for them, and what each has seen."""

    histories: Histories
    seen: tuple[Offsets, Codes]
    top_of: Callable[[Histories, int, Exclusions], Run]
    score_pairs: Callable[[Histories, Offsets, Codes], Doubles]

    @property
    def queries(self) -> Ids:
        return self.histories.users

    def top(self, rows: Array, depth: int, bans: Bans) -> Run:
        own = united(*self._seen(rows), bans.offsets, bans.item)
        return self.top_of(self.histories.take(rows), depth, Exclusions(*own, bans.allowed))

    def scores(self, rows: Array, offsets: Offsets, item: Codes) -> Doubles:
        if not len(item):
            return np.zeros(0)
        scores = self.score_pairs(self.histories.take(rows), offsets, item)
        hidden = contained(offsets, item, *self._seen(rows)) | np.isneginf(scores)
        return np.where(hidden, np.nan, scores)

    def _seen(self, rows: Array) -> tuple[Offsets, Codes]:
        return self.seen if len(rows) == len(self.histories) else items_at(*self.seen, rows)


@dataclass(frozen=True, eq=False)
class SimilarSource:
    """Some items as queries, each with the others in order of their likeness to it."""

    scorer: FittedScorer
    training: Histories
    queries: Ids
    codes: Codes
    threads: int | None

    def top(self, rows: Array, depth: int, bans: Bans) -> Run:
        codes = self.codes[rows]
        own = united(np.arange(len(rows) + 1), codes, bans.offsets, bans.item)
        exclusions = Exclusions(*own, bans.allowed)
        return self.scorer.similar(self.training, codes, depth, exclusions, self.threads)

    def scores(self, rows: Array, offsets: Offsets, item: Codes) -> Doubles:
        """A scorer gives likeness only as a top N, so take that among just the wanted items."""
        wanted, scores = np.zeros(len(self.training.items), np.bool_), np.empty(len(item))
        wanted[item] = True
        depth, asking = int(wanted.sum()), np.flatnonzero(np.diff(offsets))
        for start, stop in even_spans(len(asking), max(_SCORES_AT_ONCE // max(depth, 1), 1)):
            some = asking[start:stop]
            bans = Bans(np.zeros(len(some) + 1, np.int64), item[:0], wanted)
            listed, (own, at) = self.top(rows[some], depth, bans), take_rows(offsets, some)
            scores[at] = ListedSource(listed).scores(np.arange(len(some)), own, item[at])
        return scores
