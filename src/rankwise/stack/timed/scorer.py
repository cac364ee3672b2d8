"""The fitted stack for a horizon."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.core.ragged import offsets_of
from rankwise.core.stored import Stored, require
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer
from rankwise.rankers.trees import Trees
from rankwise.stack.candidates import best_first, continued
from rankwise.stack.timed.credit import shared_credit
from rankwise.stack.timed.first_stage import FirstStage, SignalMatrix

USERS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Weigher(Stored, kind="signal-weigher"):
    """Turns signals into scores: the chance that `trees` give, or else one `signal` as it is.

    `offset` is added to the trees' log-odds, since they learned from a sample of the misses.
    """

    names: list[str]
    signal: str
    trees: Trees | None = None
    offset: float = 0.0

    def scores(self, signals: SignalMatrix) -> Doubles:
        strength = self.strength(signals)
        return strength if self.trees is None else np.asarray(1 / (1 + np.exp(-strength)))

    def strength(self, signals: SignalMatrix) -> Doubles:
        """Return the trees' log-odds, or else the signal."""
        if self.trees is None:
            require(self.signal in signals.names, "The stack's signal is missing.")
            return np.asarray(signals.values[signals.names.index(self.signal)], np.float64)
        require(signals.names == self.names, "The stack's second stage does not fit its first.")
        return self.trees.predict(signals.values.T, 1) + self.offset

    def describe(self) -> str:
        if self.trees is None:
            return f"the one signal '{self.signal}'"
        return f"{len(self.trees)} trees on {len(self.names)} signals"


@dataclass(frozen=True, eq=False)
class TimedStack(FittedScorer, kind="timed-stack"):
    """Orders each user's pool of `candidates`. A longer list goes on in the sources' order."""

    first: FirstStage
    weigher: Weigher
    candidates: int

    @property
    def chosen(self) -> dict[str, Any]:
        return {"second stage": self.weigher.describe()}

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        def some(start: int, stop: int) -> Run:
            rows = np.arange(start, stop)
            block, own = self.first.block(histories.take(rows)), exclusions.take(rows)
            pool = self.first.candidates(block, self.candidates, own)
            signals = self.first.signals(block, pool.offsets, pool.item)
            run = replace(pool, score=self.weigher.scores(signals), source_scores=signals.scores())
            if n <= self.candidates:
                return best_first(run).top(n)
            return continued(best_first(run), self.first.all_in_order(block, n, own)).top(n)

        spans = even_spans(len(histories), USERS_AT_ONCE) or [(0, 0)]
        return Run.concat(map_spans(some, spans, threads))

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        scores = np.empty(len(item))
        for rows in histories.blocks(USERS_AT_ONCE) if len(item) else []:
            own = offsets[rows[0] : rows[-1] + 2]
            block, at = self.first.block(histories.take(rows)), slice(own[0], own[-1])
            scores[at] = self.weigher.scores(self.first.signals(block, own - own[0], item[at]))
        return scores

    def score_all(self, histories: Histories) -> Singles:
        users, items = len(histories), len(self.catalogue)
        every = np.tile(np.arange(items, dtype=np.int32), users)
        scores = self.score_pairs(histories, offsets_of(np.full(users, items)), every)
        return scores.reshape(users, items).astype(np.float32)

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        index = self.first.likeness
        return index.top(self.catalogue.take(items), index.vectors[items], n, exclusions, threads)

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        for rows in histories.blocks(USERS_AT_ONCE) if len(histories) else []:
            own = offsets[rows[0] : rows[-1] + 2]
            block, listed = self.first.block(histories.take(rows)), item[own[0] : own[-1]]
            yield from shared_credit(self.first, self.weigher.strength, block, own - own[0], listed)

    def extended(self, added: AddedItems) -> "TimedStack":
        return replace(self, catalogue=added.catalogue, first=self.first.extended(added))

    def without_users(self) -> "TimedStack":
        sources = [source.without_users() for source in self.first.sources]
        return replace(self, first=replace(self.first, sources=sources))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        stages = isinstance(self.first, FirstStage) and isinstance(self.weigher, Weigher)
        require(stages and training.timeline is not None, "a stage is missing")
        require(type(self.candidates) is int and self.candidates > 0, "there are no candidates")
        self.first.require_fits(training)
