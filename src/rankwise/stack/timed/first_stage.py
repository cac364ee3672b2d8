"""Fitting every source on the events before a cut, and pooling their candidates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import offsets_of
from rankwise.core.stored import Stored, require
from rankwise.core.threads import even_spans, map_spans, serial_blas
from rankwise.core.types import Codes, Doubles, Offsets, Positions, Singles
from rankwise.data.catalogue.distances import unit_rows
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.inner_product import VectorIndex
from rankwise.pipeline.recency import Decays
from rankwise.pipeline.selection import Exclusions, keep_best, key_of, offer_rows, select
from rankwise.pipeline.source import FittedScorer
from rankwise.sources.content_scorer import content_of
from rankwise.sources.ease import among
from rankwise.sources.neighbours import Neighbours, Transitions
from rankwise.sources.precision import item_precision
from rankwise.sources.scorer_model import ScorerModel
from rankwise.sources.sequence import fading
from rankwise.stack.timed.demand import DemandSource
from rankwise.stack.timed.habits import HabitSource
from rankwise.stack.timed.new_items import ContentSource
from rankwise.stack.timed.related import EmbeddingSource, NeighbourSource
from rankwise.stack.timed.source import (
    VIEWS,
    Columns,
    ScorerSource,
    SignalSource,
    WeighedUsers,
)
from rankwise.stack.timed.tags import TagSource, terms_of
from rankwise.tasks.training import TrainingSet

S = TypeVar("S", bound=SignalSource)

_NEIGHBOURS = 200
_RANK = 128
_MOST_EASE_ITEMS = 4096  # 64 MiB, and a second to invert
_VISIT_PAUSE_SECONDS = 1800
_FUSION = 10.0  # as in reciprocal rank fusion; small, so that each source's best get in


class SignalMatrix(NamedTuple):
    """`values` is [names, candidates]. `score_rows` has each ranking source's own score.

    `source` is the place among the sources of each row's.
    """

    names: list[str]
    values: Singles
    score_rows: list[int]
    source: list[int]

    def scores(self) -> Doubles:
        """Return [candidates, ranking sources]."""
        return self.values[self.score_rows].T.astype(np.float64)


@dataclass(frozen=True, eq=False)
class FirstStage(Stored, kind="first-stage"):
    """The sources, and how they weigh a history."""

    decays: Decays
    sources: list[SignalSource]

    @staticmethod
    def of(
        training: TrainingSet,
        scale: float,
        others: Mapping[str, ScorerModel],
        starts: Mapping[str, FittedScorer] | None = None,
    ) -> "FirstStage":
        """Fit the sources. `scale` is the length of time, in ticks, that decays are relative to.

        `starts` has the previous fits that some of the `others` go on from.
        """
        histories, items, threads = training.histories, training.items, training.threads
        transitions, nothing = Transitions(histories, threads), np.zeros(0)
        following = transitions.neighbours(fading(0.5), nothing, (0.5, 0.1), _NEIGHBOURS)
        preceding = transitions.neighbours(nothing, fading(0.5), (0.5, 0.1), _NEIGHBOURS // 2)
        nearby = transitions.neighbours(fading(0.9), fading(0.9), (0.5, 0.3), _NEIGHBOURS)
        demand = DemandSource.of(histories, scale)
        pause = _VISIT_PAUSE_SECONDS * (training.timeline.clock.per_second or 0)
        repeats = training.task.repeats or training.reading.hide is not None
        sources: list[SignalSource] = [
            HabitSource(scale, pause, repeats, demand.log_popularity),
            NeighbourSource("nearby", nearby),
            NeighbourSource("following", following),
            NeighbourSource("preceding", preceding, nominates=False),
            NeighbourSource("ease", _sparse_ease(histories, demand.trending.scores, threads)),
            EmbeddingSource("low rank", histories.items, _low_rank(nearby, training)),
            demand,
        ]
        for name, terms in ({} if items is None else terms_of(items)).items():
            sources.append(TagSource.of(name, *terms, demand.trending.scores))
        if items is not None and items.vectors is not None:
            unit = unit_rows(items.vectors)
            sources.append(EmbeddingSource("vectors", histories.items, unit, given=True))
        if training.new_items:
            sources.append(ContentSource.of(content_of(training), demand.values[0]))
        for name, model in others.items():
            start = (starts or {}).get(name)
            sources.append(ScorerSource(name, model.train_scorer(training.starting_from(start))))
        return FirstStage(decays_for(training, scale), sources)

    def block(self, histories: Histories) -> WeighedUsers:
        return WeighedUsers(histories, self.decays.applied(histories))

    def candidates(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        """Return each user's n items that the most sources rank the highest."""
        runs = [source.nominate(block, n, exclusions) for source in self.sources if source.ranks]
        starts = offsets_of(np.array([len(run.item) for run in runs]))
        offsets = np.array([run.offsets for run in runs]) + starts[:-1, None]
        item = np.concatenate([run.item for run in runs])

        def fill(start: int, stop: int, best: Positions) -> None:
            _fuse(offsets, item, len(block.histories.items), start, best)

        return select(block.histories.users, block.histories.items, n, fill, 1)

    def all_in_order(self, block: WeighedUsers, n: int, exclusions: Exclusions) -> Run:
        """Return n items in an order that n does not change: that of the trend."""
        return self._only(DemandSource).nominate(block, n, exclusions)

    def signals(self, block: WeighedUsers, offsets: Offsets, item: Codes) -> SignalMatrix:
        """Return every source's signals of these candidates."""
        found: Columns = {}
        score_rows: list[int] = []
        owner: list[int] = []
        for at, source in enumerate(self.sources):
            score_rows += [len(found)] if source.ranks else []
            found |= source.signals(block, offsets, item)
            owner += [at] * (len(found) - len(owner))
        return SignalMatrix(
            list(found), np.array(list(found.values()), np.float32), score_rows, owner
        )

    def extended(self, added: AddedItems) -> "FirstStage":
        """Return the sources for a longer catalogue."""
        items = added.appended_to(self._only(ContentSource).scorer.items)
        return replace(self, sources=[source.extended(added, items) for source in self.sources])

    @property
    def trend(self) -> Singles:
        return self._only(DemandSource).trending.scores

    @cached_property
    def likeness(self) -> VectorIndex:
        """The vectors behind similar items. A new item's is the one that its features predict."""
        learned = self._only(EmbeddingSource)
        for source in self.sources:
            if isinstance(source, ContentSource):
                vectors = source.scorer.filled(learned.unit, source.scorer.new)
                return VectorIndex(learned.catalogue, unit_rows(vectors))
        return learned.index

    def _only(self, kind: type[S]) -> S:
        found = [source for source in self.sources if isinstance(source, kind)]
        require(found, "The stack has lost a source.")
        return found[0]

    @property
    def scorers(self) -> dict[str, FittedScorer]:
        """The sources that are models of their own, by name."""
        return {each.name: each.scorer for each in self.sources if isinstance(each, ScorerSource)}

    def require_fits(self, training: Histories) -> None:
        require(isinstance(self.decays, Decays) and len(self.decays) == len(VIEWS), "no decays")
        for source in self.sources:
            require(isinstance(source, SignalSource), "a source is missing")
            source.require_fits(training)


def decays_for(training: TrainingSet, scale: float) -> Decays:
    """Return the `VIEWS` of a history: by events for the next one, mostly by time for a span."""
    never = math.inf
    if training.task.span(training.timeline) is None:
        return Decays.of((0.0, never), (0.5, never), (0.8, never), (0.98, never))
    return Decays.of((0.9, never), (1.0, scale), (1.0, 4 * scale), (1.0, never))


def _sparse_ease(histories: Histories, trend: Singles, threads: int | None) -> Neighbours:
    """Return the largest weights of EASE among the items that are most in demand."""
    head = np.sort(np.argsort(-trend, kind="stable")[:_MOST_EASE_ITEMS]).astype(np.int32)
    likes = among(histories, head)
    likes, ids = replace(likes, weight=np.ones_like(likes.weight)), likes.items
    weights = item_precision(likes, 15 * likes.noise_level, threads)
    weights /= -weights.diagonal().copy()
    weights[weights <= 0] = np.nan
    nothing = Exclusions(np.zeros(len(head) + 1, np.int64), head[:0], np.ones(len(head), np.bool_))

    def fill(start: int, stop: int, best: Positions) -> None:
        offer_rows(weights[start:stop], nothing, start, best)

    run = select(ids, ids, _NEIGHBOURS, fill, threads)
    lengths = np.zeros(len(trend), np.int64)
    lengths[head] = run.lengths
    return Neighbours(offsets_of(lengths), head[run.item], run.score.astype(np.float32))


def _low_rank(neighbours: Neighbours, training: TrainingSet) -> Singles:
    """Return unit vectors from the leading eigenvectors of the neighbours, made symmetric."""
    from scipy.sparse import csr_array

    size = len(neighbours)
    matrix = csr_array((neighbours.weight, neighbours.item, neighbours.offsets), (size, size))
    matrix = matrix + matrix.T
    spans = even_spans(size, 2048)
    blocks = {start: matrix[start:stop] for start, stop in spans}

    def times(basis: Singles) -> Singles:
        return np.vstack(map_spans(lambda start, _: blocks[start] @ basis, spans, training.threads))

    shape = size, min(_RANK + 16, size)
    basis = np.random.default_rng(training.seed).standard_normal(shape, np.float32)
    with serial_blas():
        for _ in range(4):
            basis = np.linalg.qr(times(basis))[0]
        values, rotation = np.linalg.eigh(basis.T @ times(basis))
        vectors = basis @ (rotation * np.sqrt(np.maximum(values, 0)))[:, -_RANK:]
    return unit_rows(vectors)


@kernel
def _fuse(offsets: Offsets, item: Codes, items: int, start: int, best: Positions) -> None:
    """Offer each item the sum over lists of 1 / (constant + its place)."""
    votes, keys = np.zeros(items, np.float32), np.empty(items + 1, np.int64)
    for row in range(len(best)):
        for own in offsets:
            for entry in range(own[start + row], own[start + row + 1]):
                votes[item[entry]] += 1 / (_FUSION + entry - own[start + row])
        count = 0
        for own in offsets:
            for listed in item[own[start + row] : own[start + row + 1]]:
                keys[count] = key_of(votes[listed], listed)
                count += votes[listed] > 0
                votes[listed] = 0
        keep_best(keys, count, best[row])
