"""Items as queries, each with the others in order of their likeness to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.ragged import take_rows
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Doubles, Mask, Offsets
from rankwise.data.catalogue.distances import Space
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.rules.described import distances_of
from rankwise.rules.sources import Bans, ListedSource, united

_SCORES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class SimilarCandidates:
    """The items with these `codes`, and a scorer's idea of what is like them. See `Candidates`."""

    scorer: FittedScorer
    training: Histories
    items: Items | None
    dormant: Mask | None
    codes: Codes
    threads: int | None

    @cached_property
    def queries(self) -> Ids:
        return self.catalogue.take(self.codes)

    @property
    def catalogue(self) -> Ids:
        return self.training.items

    @property
    def space(self) -> Space:
        return distances_of(self.items)

    @property
    def known(self) -> Sequence[Ids]:
        return [self.catalogue]

    @property
    def longest(self) -> int:
        return len(self.catalogue)

    @property
    def histories(self) -> None:
        return None

    @property
    def off_scale(self) -> Mask:
        return np.ones(len(self.codes), np.bool_)

    def best(self, depth: int) -> Run:
        everything = np.ones(len(self.catalogue), np.bool_)
        return self._top_among(np.arange(len(self.codes)), depth, everything)

    def top(self, rows: Array, depth: int, bans: Bans) -> Run:
        codes = self.codes[rows]
        own = united(np.arange(len(rows) + 1), codes, bans.offsets, bans.item)
        allowed = bans.allowed if self.dormant is None else bans.allowed & ~self.dormant
        exclusions = Exclusions(*own, allowed)
        return self.scorer.similar(self.training, codes, depth, exclusions, self.threads)

    def scores(self, rows: Array, offsets: Offsets, item: Codes) -> Doubles:
        """A scorer gives likeness only as a top N, so take that among just the wanted items."""
        wanted, scores = np.zeros(len(self.catalogue), np.bool_), np.empty(len(item))
        wanted[item] = True
        depth, asking = int(wanted.sum()), np.flatnonzero(np.diff(offsets))
        for start, stop in even_spans(len(asking), max(_SCORES_AT_ONCE // max(depth, 1), 1)):
            some = asking[start:stop]
            listed, (own, at) = self._top_among(rows[some], depth, wanted), take_rows(offsets, some)
            scores[at] = ListedSource(listed).scores(np.arange(len(some)), own, item[at])
        return scores

    def chances(self, rows: Array, run: Run) -> None:
        return None

    def take(self, rows: Array) -> "SimilarCandidates":
        return replace(self, codes=self.codes[rows])

    def reasons(self, run: Run) -> list[str]:
        raise SettingError("Similar items have no reasons. Leave out explain.")

    def _top_among(self, rows: Array, depth: int, allowed: Mask) -> Run:
        bans = Bans(np.zeros(len(rows) + 1, np.int64), self.codes[:0], allowed)
        return self.top(rows, depth, bans)
