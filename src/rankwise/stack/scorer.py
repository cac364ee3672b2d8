"""A fitted stack: its sources' candidates, in the combiner's order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.core.ragged import falling_order, offsets_of, place_in_row, row_of_each
from rankwise.core.stored import require, require_finite
from rankwise.core.threads import even_spans, map_spans
from rankwise.core.types import Codes, Doubles, Offsets, Singles
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.log.activity import Activity
from rankwise.data.log.clock import Clock
from rankwise.data.log.histories import Histories
from rankwise.data.log.pairs import among, pair_keys
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, combined
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import FittedScorer, Signals
from rankwise.pipeline.vectors import VectorScorer
from rankwise.stack.combiner import Combiner
from rankwise.stack.first_stage import USERS_AT_ONCE, FirstStage, block_of, joined
from rankwise.stack.signals.likes import typical_items
from rankwise.stack.signals.new_items import ContentSource
from rankwise.stack.signals.related import EmbeddingSource

_TYPICAL_ITEMS = 31
_TINY = 1e-6  # of credit, so that an item below the typical still has its likes named


@dataclass(frozen=True, eq=False)
class StackScorer(FittedScorer, kind="combined-sources"):
    """Orders each user's pool. A longer list goes on with what is in demand, or else with iALS.

    Attributes:
        own_scores: The signals that are the sources' own scores, which a run carries.
        prior: How well liked each item is, which says what a typical one is.
        half_life: That of the sources' trend, in ticks.
    """

    first: FirstStage
    combiner: Combiner
    own_scores: list[str]
    prior: Singles
    half_life: float | None = None

    @property
    def gives_chances(self) -> bool:
        return self.combiner.gives_chances

    @property
    def chosen(self) -> dict[str, Any]:
        sources = self.first.sources
        ridge = sources["ease"].chosen.get("regularisation") if "ease" in sources else None
        ridge = ridge or ("left out" if "mean" in sources else None)
        ease = {} if ridge is None else {"ease_regularisation": ridge}
        return sources["ials"].chosen | ease | {"second stage": self.combiner.describe()}

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        def some(start: int, stop: int) -> Run:
            block, is_all = block_of(histories, start, stop), stop - start == len(histories)
            own = exclusions if is_all else exclusions.take(np.arange(start, stop))
            pool = self.first.candidates(block, own)
            signals = self.first.signals(block, pool.offsets, pool.item)
            score, offsets = self.combiner.scores(signals), offsets_of(np.minimum(pool.lengths, n))
            best = falling_order(pool.offsets, score)[place_in_row(pool.offsets) < n]
            by_source = np.array([signals[name][best] for name in self.own_scores], np.float64).T
            lists = offsets, pool.item[best], score[best]
            run = Run(pool.queries, pool.items, *lists, source_scores=by_source)
            if n <= self.first.depth:
                return run
            filler = self.first.sources.get("demand") or self.first.sources["ials"]
            return _continued(run, filler.top(block, n, own, 1)).top(n)

        spans = even_spans(len(histories), USERS_AT_ONCE) or [(0, 0)]
        return Run.concat(map_spans(some, spans, threads))

    def score_pairs(self, histories: Histories, offsets: Offsets, item: Codes) -> Doubles:
        blocks = _in_blocks(histories, offsets, item) if len(item) else []
        scores = [self.combiner.scores(self.first.signals(*block)) for block in blocks]
        return np.concatenate([np.zeros(0), *scores])

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        for block in _in_blocks(histories, offsets, item):
            yield from self._credit(*block)

    def _credit(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """Share each score among the sources, and each one's share as that source would.

        A source's credit is how far the score falls when its signals are swapped for those that
        the same user has for a typical item. Sources that say much the same are swapped together,
        since otherwise each would seem needless beside the others.
        """
        sources, by_source = self.first.sources, self.first.by_source(histories, offsets, item)
        signals, typical = joined(by_source), self._typical_signals(histories)
        whole, user = self.combiner.strength(signals), row_of_each(offsets)

        def fall_without(names: Iterable[str]) -> Doubles:
            swapped = {each: typical[each][user] for name in names for each in by_source[name]}
            return np.asarray(np.fmax(whole - self.combiner.strength(signals | swapped), 0))

        alike = [name for name, source in sources.items() if source.goes_by_other_likes]
        named = {name: each for name, each in sources.items() if each.ranks or name not in alike}
        credit = np.array([fall_without([name]) + _TINY for name in named])
        shares = np.isin(list(named), alike)
        credit[shares] *= (fall_without(alike) + 2 * _TINY) / credit[shares].sum(axis=0)

        made_of = [source.contributions(histories, offsets, item) for source in named.values()]
        for row, parts in enumerate(zip(*made_of, strict=True)):
            own = credit[:, offsets[row] : offsets[row + 1]]
            yield combined([part.sharing(share) for part, share in zip(parts, own, strict=True)])

    def _typical_signals(self, histories: Histories) -> Signals:
        """Return each user's median of each signal, over an even sample of what everyone likes."""
        sample, users = np.unique(typical_items(self.prior, _TYPICAL_ITEMS)), len(histories)
        pairs = np.arange(users + 1) * len(sample), np.tile(sample, users)
        # Sorting puts NaN last, so a signal that most items lack stays missing.
        return {
            name: np.sort(values.reshape(users, len(sample)))[:, len(sample) // 2]
            for name, values in self.first.signals(histories, *pairs).items()
        }

    def similar(
        self, training: Histories, items: Codes, n: int, exclusions: Exclusions, threads: int | None
    ) -> Run:
        index = self._likeness
        return index.top(self.catalogue.take(items), index.vectors[items], n, exclusions, threads)

    @cached_property
    def _likeness(self) -> VectorIndex:
        """The vectors behind similar items. A new item's is the one that its features predict."""
        learned, content, ials = map(self.first.sources.get, ["low rank", "content", "ials"])
        if not isinstance(learned, EmbeddingSource):
            assert isinstance(ials, VectorScorer)
            return VectorIndex(self.catalogue, unit_rows(ials.embeddings()))
        if not isinstance(content, ContentSource):
            return learned.index
        vectors = content.scorer.filled(learned.unit, content.scorer.new)
        return VectorIndex(self.catalogue, unit_rows(vectors))

    def extended(self, added: AddedItems) -> "StackScorer":
        first, prior = self.first.extended(added), added.padded(self.prior)
        return replace(self, catalogue=added.catalogue, first=first, prior=prior)

    def half_lives(self, clock: Clock) -> list[float]:
        return [each for source in self.first.sources.values() for each in source.half_lives(clock)]

    def as_of(self, activity: Activity, clock: Clock) -> "StackScorer":
        sources = {name: each.as_of(activity, clock) for name, each in self.first.sources.items()}
        later = replace(self, first=replace(self.first, sources=sources))
        vars(later)["_likeness"] = self._likeness
        return later

    def without_users(self) -> "StackScorer":
        return replace(self, first=self.first.without_users())

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require(isinstance(self.first.sources["ials"], VectorScorer), "a stage is missing")
        require_finite("the prior", self.prior, np.float32, len(self.catalogue))
        require(self.half_life is None or self.half_life > 0, "there is no half-life")
        self.first.require_fits(training)


def _in_blocks(
    histories: Histories, offsets: Offsets, item: Codes
) -> Iterator[tuple[Histories, Offsets, Codes]]:
    for start, stop in even_spans(len(histories), USERS_AT_ONCE):
        own = offsets[start : stop + 1]
        yield block_of(histories, start, stop), own - own[0], item[own[0] : own[-1]]


def _continued(run: Run, longer: Run) -> Run:
    """Add the items that only `longer` has, with scores that go on falling."""
    own, others = (pair_keys(row_of_each(each.offsets), each.item) for each in (run, longer))
    tail = longer.keep(~among(others, own))
    user = row_of_each(tail.offsets)
    last, place = run.score[run.offsets[1:][user] - 1], place_in_row(tail.offsets) + 1
    score = last - np.abs(last) * place / (place + run.lengths[user])
    sources = run.source_scores
    if sources is not None:
        sources = np.vstack([sources, np.full((len(user), sources.shape[1]), np.nan)])
    item, score = np.r_[run.item, tail.item], np.r_[run.score, score]
    order = np.argsort(np.r_[row_of_each(run.offsets), user], kind="stable")
    both = replace(run, item=item, score=score, source_scores=sources)
    return both.gather(run.offsets + tail.offsets, order)
