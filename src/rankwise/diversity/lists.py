"""Diversifying a run from any source."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.progress import note
from rankwise.core.types import Array, Frame
from rankwise.data.catalogue.distances import Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items, as_judgments, as_run
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.diversity.batch import Tastes
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.methods import reranker_named
from rankwise.diversity.reranking import RerankStage
from rankwise.diversity.scores import with_falling_scores
from rankwise.diversity.search import (
    LISTS_FOR_A_BUDGET,
    LISTS_FOR_A_GAIN,
    SearchResult,
    StrengthSearch,
)


def diversify(
    run: Run | Frame,
    items: Items | Frame,
    n: int = 20,
    *,
    method: str = "msd",
    strength: float | None = None,
    gain: float | None = None,
    budget: float | None = None,
    gain_of: str | None = None,
    scale: float | None = None,
    truth: Judgments | Interactions | Frame | None = None,
    history: Interactions | Frame | None = None,
    threads: int | None = None,
) -> Run:
    """Re-rank each list's candidates into a more diverse top n.

    Args:
        run: The candidates, from any tool.
        items: Their tags, vectors or distances.
        n: The length of the new lists, whose scores count down from n.
        method: The name of a re-ranker.
        strength, gain, budget, gain_of, scale: As for `Diversified`. Give one of the first three.
        truth: The held-out data on which a budget is spent.
        history: Each user's likes, from which xquad and calibrated take their tastes.
        threads: The most threads to use.

    >>> run = {"query": [1, 1, 1], "item": ["a", "b", "c"], "score": [0.9, 0.8, 0.7]}
    >>> tags = {"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]}
    >>> diversify(run, tags, n=2, strength=0.5)[1]
    ['a', 'c']
    """
    aim: dict[str, Any] = {"strength": strength, "gain": gain, "budget": budget}
    aim |= {"gain_of": gain_of, "scale": scale, "truth": truth}
    job = RerankJob.of(run, items, n, method, history=history, threads=threads, **aim)
    return job.apply(threads)


@dataclass(frozen=True, eq=False)
class RerankJob:
    """A run, and all that re-ranks it."""

    run: Run
    stage: RerankStage
    tastes: Tastes | None = None

    @staticmethod
    def of(
        run: Run | Frame,
        items: Items | Frame,
        n: int = 20,
        method: str = "msd",
        *,
        truth: Judgments | Interactions | Frame | None = None,
        history: Interactions | Frame | None = None,
        threads: int | None = None,
        **aim: Any,
    ) -> "RerankJob":
        """Check the arguments of `diversify`, and settle the strength."""
        reranker, goal = reranker_named(method), DiversityGoal(require_list_length(n), **aim)
        reranker.check(goal)
        if (goal.budget is None) != (truth is None):
            raise SettingError("--budget and --truth go together: it is spent on held-out data.")
        run, items = with_falling_scores(as_run(run)), as_items(items)
        used = history is not None and reranker.uses_tastes
        tastes = _tastes(as_interactions(history), items, run) if used else None
        job = RerankJob(run, reranker.stage(items.aligned(run.items), goal, run), tastes)
        space = job.stage.space
        if not len(run.item):
            return job
        require_some_tagged(space)
        if run.lengths.max() <= n:
            warn(
                f"No list is longer than {n}, so only the order can change. Rank with a larger -n."
            )
        if goal.strength is not None:
            return job
        found = job.search(goal, None if truth is None else as_judgments(truth), threads)
        note(found.describe(method, goal, job.stage.scale))
        return job.at(found.strength)

    def at(self, strength: float) -> "RerankJob":
        return replace(self, stage=self.stage.at(strength, self.stage.scale))

    def take(self, rows: Array) -> "RerankJob":
        return RerankJob(self.run.take(rows), self.stage, self.tastes and self.tastes.take(rows))

    def apply(self, threads: int | None = None) -> Run:
        return self.stage.rerank(self.run, self.stage.n, self.tastes, threads)

    def search(
        self, goal: DiversityGoal, truth: Judgments | None, threads: int | None
    ) -> SearchResult:
        """Meet the goal on a sample of the lists."""
        rows, most = np.arange(len(self.run)), LISTS_FOR_A_GAIN
        if truth is not None:
            rows, most = rows[truth.queries.find(self.run.queries) >= 0], LISTS_FOR_A_BUDGET
        if not len(rows):
            raise InputError("--truth judges none of the run's queries. Check that the ids match.")
        some, method = self.take(sample_rows(rows, most, 0)), self.stage.method

        def lists_at(strength: float) -> Run:
            return some.at(strength).apply(threads)

        plain, space = some.run.top(goal.n), self.stage.space
        return StrengthSearch(method, goal, plain, lists_at, space, method.usual, threads).solve(
            truth
        )


def require_some_tagged(space: Space) -> None:
    """Refuse items of which none has distances."""
    if not space.tagged.any():
        raise InputError(
            "None of the listed items has tags or a vector in --items. Check that the ids match."
        )


def _tastes(history: Interactions, items: Items, run: Run) -> Tastes:
    rows = history.users.find(run.queries)
    if (rows < 0).all():
        warn("--history has none of the run's users, so their candidates stand for their tastes.")
    likes = Histories.of(history, history.items).take(rows, run.queries).likes
    return Tastes(space_of(items, history.items), likes.offsets, likes.item)
