"""What re-rankers share: their record, and the stage that runs one over many lists."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.ragged import keep_entries
from rankwise.core.stored import Stored, require
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Bytes, Doubles, Mask, Offsets, Positions, for_kernel
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.run import PINNED, VARIETY, Run
from rankwise.diversity.batch import Batch, Tastes
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.method import DiversityMethod, Setup, Variants
from rankwise.diversity.scores import run_scale, with_falling_scores
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import Candidates
from rankwise.pipeline.pipeline import Pipeline

_BLOCK_ENTRIES = 50_000


@dataclass(frozen=True, eq=False)
class GreedyReranker(DiversityMethod, Stored):
    """Picks each list from its candidates, one place at a time.

    A subclass names itself with `kind=`, says what it does in its docstring's first line, and
    gives `pick`. Ties go to the higher candidate. An untagged item is at distance 0 from all
    others, so it never looks diverse.
    """

    works_in: ClassVar[str] = "re-ranking"
    is_bounded: ClassVar[bool] = True
    uses_tastes: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.kind

    def pick(self, batch: Batch, strength: float, goal: DiversityGoal, tastes: Tastes) -> None:
        """Fill `batch.picks`, at a strength above 0."""
        raise NotImplementedError

    def stage(
        self, goal: DiversityGoal, items: Items | None = None, best: Run | None = None
    ) -> "RerankStage":
        """Return this method as a stage. `best` is some usual candidates, which set the scale."""
        scale = goal.scale
        if scale is None and self.has_scale and best is not None:
            scale = run_scale(best, goal.n)
        return RerankStage(
            self, items, goal.strength or 0.0, goal.n, goal.depth, scale, goal.gain_of
        )

    def variants(self, setup: Setup) -> Variants:
        plain, sample, goal, training, threads = setup
        best = with_falling_scores(sample.best(goal.depth))
        usual = best if sample.off_scale is None else best.take(np.flatnonzero(~sample.off_scale))
        stage = self.stage(goal, None if training is None else training.items, usual)

        def pipeline_at(strength: float) -> Pipeline[Any]:
            return replace(plain, reranker=stage.at(strength))

        def lists_at(strength: float) -> Run:
            return stage.at(strength).apply(best, sample, goal.n, threads)

        return Variants(pipeline_at, lists_at, best.top(goal.n), self.usual, stage.scale)

    def adjusted(self, pipeline: Pipeline[Any], strength: float) -> Pipeline[Any]:
        if pipeline.reranker is None:
            goal = DiversityGoal(max(pipeline.n or MAX_LIST_LENGTH, 2), strength)
            return replace(pipeline, reranker=self.stage(goal))
        assert isinstance(pipeline.reranker, RerankStage)
        return replace(pipeline, reranker=pipeline.reranker.at(strength))


@dataclass(frozen=True, eq=False)
class RerankStage(Stored, kind="rerank-stage"):
    """Picks lists of n from so many `candidates`. A longer list gets as many more.

    Attributes:
        items: A recommender's catalogue, as its fit knew it. With None, the distances are those
            that come with the candidates.
        scale: What all usual scores are divided by, or None for each list's own unit.
        gain_of: As for `Diversified`.
    """

    method: GreedyReranker
    items: Items | None
    strength: float
    n: int
    candidates: int
    scale: float | None = None
    gain_of: str | None = None

    @cached_property
    def space(self) -> Space | None:
        return None if self.items is None else space_of(self.items)

    @cached_property
    def goal(self) -> DiversityGoal:
        return DiversityGoal(self.n, self.strength, gain_of=self.gain_of, scale=self.scale)

    def at(self, strength: float) -> "RerankStage":
        """Return this stage at another strength, with its distances ready."""
        other = replace(self, strength=strength)
        vars(other)["space"] = self.space
        return other

    def scaled_by(self, scale: float | None) -> "RerankStage":
        return self if scale == self.scale else replace(self, scale=scale)

    def extended(self, added: AddedItems) -> "RerankStage":
        if self.items is None or len(self.items) == len(added.catalogue):
            return self
        return replace(self, items=added.appended_to(self.items))

    def depth(self, n: int) -> int:
        return self.candidates + max(n - self.n, 0)

    def apply(self, best: Run, candidates: Candidates, n: int, threads: int | None) -> Run:
        """Return n of each list. The new scores count down from n; `model_score` has the old."""
        run, space = with_falling_scores(best), self.space or candidates.space
        require(len(space.tagged) == len(run.items), "The re-ranker has another catalogue.")
        batch = self._batch(run, space, n, candidates.off_scale)
        if self.strength:
            self._pick(batch, self._tastes(space, candidates), threads)
        entries, marks, falling = _picked(batch.offsets, batch.kept, batch.picks, n)
        picked = run.gather(batch.kept, entries)
        marks = marks if picked.placed_by is None else marks | picked.placed_by
        return replace(picked, score=falling, model_score=picked.own_score, placed_by=marks)

    def _tastes(self, space: Space, candidates: Candidates) -> Tastes:
        histories = candidates.histories
        if histories is None or not self.method.uses_tastes:
            return Tastes.unknown(space, len(candidates.queries))
        if histories.items is not candidates.catalogue and candidates.items is not None:
            space = space_of(candidates.items, histories.items)
        return Tastes(space, histories.likes.offsets, histories.likes.item)

    def _batch(self, run: Run, space: Space, n: int, off_scale: Mask | None) -> Batch:
        offsets = for_kernel(run.offsets, "i8")
        pinned, scale = np.zeros(len(offsets) - 1, np.int64), np.zeros(len(offsets) - 1)
        if run.placed_by is not None:
            pinned = np.diff(keep_entries(offsets, (run.placed_by & PINNED) > 0))
        if self.scale is not None:
            scale[slice(None) if off_scale is None else ~off_scale] = self.scale
        item, score = for_kernel(run.item, "i4"), for_kernel(run.score, "f8")
        return Batch(space, offsets, item, score, pinned, scale, *_plain_picks(offsets, n))

    def _pick(self, batch: Batch, liked: Tastes, threads: int | None) -> None:
        if len(batch.item) <= _BLOCK_ENTRIES:
            self.method.pick(batch, float(self.strength), self.goal, liked)
            return

        def block(start: int, stop: int) -> None:
            own = liked._replace(offsets=liked.offsets[start : stop + 1])
            self.method.pick(batch.part(start, stop), float(self.strength), self.goal, own)

        map_spans(block, weighted_spans(batch.offsets, _BLOCK_ENTRIES), threads)

    def verify(self) -> None:
        require(0 < self.n <= self.candidates, "nothing to pick")
        self.method.check(self.goal)


@kernel
def _plain_picks(offsets: Offsets, n: int) -> tuple[Offsets, Positions]:
    """Return where each list's picks start, and picks that take its first n."""
    kept = np.zeros(len(offsets), np.int64)
    for row in range(len(offsets) - 1):
        kept[row + 1] = kept[row] + min(offsets[row + 1] - offsets[row], n)
    picks = np.empty(kept[-1], np.int64)
    for row in range(len(offsets) - 1):
        for at in range(kept[row], kept[row + 1]):
            picks[at] = at - kept[row]
    return kept, picks


@kernel
def _picked(
    offsets: Offsets, kept: Offsets, picks: Positions, n: int
) -> tuple[Positions, Bytes, Doubles]:
    """Return each pick's entry, its mark if the plain list lacks it, and a score from n down."""
    count = len(picks)
    entries, marks, falling = np.empty(count, np.int64), np.empty(count, np.uint8), np.empty(count)
    for row in range(len(offsets) - 1):
        for at in range(kept[row], kept[row + 1]):
            entries[at] = offsets[row] + picks[at]
            marks[at] = VARIETY * (picks[at] >= n)
            falling[at] = n - (at - kept[row])
    return entries, marks, falling
