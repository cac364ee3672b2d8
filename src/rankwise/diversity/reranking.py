"""What re-rankers share: their record, and the stage that runs one over many lists."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from rankwise.core.ragged import keep_entries, offsets_of, place_in_row
from rankwise.core.stored import Stored, require
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Mask, Offsets, Positions, for_kernel
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories
from rankwise.data.run import PINNED, VARIETY, Run
from rankwise.diversity.batch import Batch, Tastes
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.method import DiversityMethod, Variants
from rankwise.diversity.scores import run_scale
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.pipeline import Pipeline
from rankwise.tasks.training import TrainingSet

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

    def stage(self, items: Items, goal: DiversityGoal, candidates: Run | None) -> "RerankStage":
        """Return this method as a stage. A strength that is searched for gets the run's scale."""
        scale = goal.scale
        if scale is None and goal.strength is None and self.has_scale and candidates is not None:
            scale = run_scale(candidates, goal.n)
        return RerankStage(
            self, items, goal.strength or 0.0, goal.n, goal.depth, scale, goal.gain_of
        )

    def variants(
        self,
        plain: Pipeline,
        training: TrainingSet,
        items: Items,
        goal: DiversityGoal,
        users: Histories,
    ) -> Variants:
        candidates = plain.lists(users, goal.depth, None, training.threads)
        stage = self.stage(items, goal, candidates.take(np.flatnonzero(~users.cold)))

        def pipeline_at(strength: float) -> Pipeline:
            return replace(plain, reranker=stage.at(strength, stage.scale))

        def lists_at(strength: float) -> Run:
            return stage.at(strength, stage.scale).apply(
                candidates, users, goal.n, training.threads
            )

        return Variants(pipeline_at, lists_at, candidates.top(goal.n), self.usual, stage.scale)

    def adjusted(self, pipeline: Pipeline, strength: float, scale: float | None) -> Pipeline:
        assert isinstance(pipeline.reranker, RerankStage)
        return replace(pipeline, reranker=pipeline.reranker.at(strength, scale))


@dataclass(frozen=True, eq=False)
class RerankStage(Stored, kind="rerank-stage"):
    """Picks lists of n from so many `candidates`. A longer list gets as many more.

    Attributes:
        items: Those of the lists' catalogue, in its order.
        scale, gain_of: As for `Diversified`.
        varies_similar: Whether a pipeline's lists of similar items are picked too.
    """

    method: GreedyReranker
    items: Items
    strength: float
    n: int
    candidates: int
    scale: float | None = None
    gain_of: str | None = None
    varies_similar: bool = True

    @cached_property
    def space(self) -> Space:
        return space_of(self.items)

    @cached_property
    def goal(self) -> DiversityGoal:
        return DiversityGoal(self.n, self.strength, gain_of=self.gain_of, scale=self.scale)

    def at(self, strength: float, scale: float | None) -> "RerankStage":
        """Return this stage at another strength and scale, with its distances ready."""
        other = replace(self, strength=strength, scale=scale)
        vars(other)["space"] = self.space
        return other

    def extended(self, added: AddedItems) -> "RerankStage":
        return replace(self, items=added.appended_to(self.items))

    def depth(self, n: int) -> int:
        return self.candidates + max(n - self.n, 0)

    def apply(
        self, candidates: Run, histories: Histories | None, n: int, threads: int | None
    ) -> Run:
        """Re-rank a pipeline's lists.

        The scale is that of the model's scores for users. Similar items and users with no history
        are scored in other ways, so each such list is scaled by itself.
        """
        if histories is None:
            return self.rerank(candidates, n, None, threads, np.ones(len(candidates), np.bool_))
        tastes = Tastes(self.space, histories.likes.offsets, histories.likes.item)
        return self.rerank(candidates, n, tastes, threads, histories.cold)

    def rerank(
        self,
        run: Run,
        n: int,
        tastes: Tastes | None = None,
        threads: int | None = None,
        own_scale: Mask | None = None,
    ) -> Run:
        """Return n of each list's candidates, whose scores must fall.

        The new scores count down from n, and `model_score` has the old ones.
        """
        require(len(self.items) == len(run.items), "The re-ranker has another catalogue.")
        lengths = np.minimum(run.lengths, n)
        kept = offsets_of(lengths)
        picks = np.empty(kept[-1], np.int64) if self.strength else place_in_row(kept)
        if self.strength:
            self._pick(self._batch(run, kept, picks, own_scale), tastes, threads)
        picked = run.gather(kept, picks + np.repeat(run.offsets[:-1], lengths))
        return picked.marked(picks >= n, VARIETY).counting_down(n)

    def _batch(self, run: Run, kept: Offsets, picks: Positions, own_scale: Mask | None) -> Batch:
        pinned, scale = np.zeros(len(kept) - 1, np.int64), np.zeros(len(kept) - 1)
        if run.placed_by is not None:
            pinned = np.diff(keep_entries(run.offsets, (run.placed_by & PINNED) > 0))
        if self.scale is not None:
            scale[slice(None) if own_scale is None else ~own_scale] = self.scale
        lists = (
            for_kernel(run.offsets, "i8"),
            for_kernel(run.item, "i4"),
            for_kernel(run.score, "f8"),
        )
        return Batch(self.space, *lists, pinned, scale, kept, picks)

    def _pick(self, batch: Batch, tastes: Tastes | None, threads: int | None) -> None:
        liked = tastes or Tastes.unknown(self.space, len(batch.pinned))

        def block(start: int, stop: int) -> None:
            own = liked._replace(offsets=liked.offsets[start : stop + 1])
            self.method.pick(batch.part(start, stop), float(self.strength), self.goal, own)

        map_spans(block, weighted_spans(batch.offsets, _BLOCK_ENTRIES), threads)

    def verify(self) -> None:
        require(isinstance(self.method, GreedyReranker), "there is no such re-ranker")
        require(isinstance(self.items, Items) and 0 < self.n <= self.candidates, "nothing to pick")
        self.method.check(self.goal)
