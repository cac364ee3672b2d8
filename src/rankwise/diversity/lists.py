"""Diversifying a run from any source."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.progress import note
from rankwise.core.types import Array, Frame
from rankwise.data.coerce import as_interactions, as_items, as_judgments, as_run
from rankwise.data.distances import Space, space_of
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.diversity.aspects import Past
from rankwise.diversity.methods import check_aim, reranker_named
from rankwise.diversity.reranking import BY_ASPECT, rerank
from rankwise.diversity.scores import with_falling_scores
from rankwise.diversity.search import MOST_LISTS, Dial, Found
from rankwise.recommenders.histories import Histories
from rankwise.recommenders.holdout import sample_rows


def diversify(
    run: Run | Frame,
    items: Items | Frame,
    n: int = 20,
    *,
    method: str = "msd",
    strength: float | None = None,
    gain: float | None = None,
    budget: float | None = None,
    truth: Judgments | Interactions | Frame | None = None,
    history: Interactions | Frame | None = None,
    threads: int | None = None,
) -> Run:
    """Re-rank each list's candidates into a more diverse top n.

    Give one of `gain`, the rise in mean ILD@n to reach; `budget`, the share of nDCG@n on `truth`
    to spend; and `strength`, the method's own λ. `history` gives xquad and calibrated each user's
    tastes. The new scores count down from n.

    >>> run = {"query": [1, 1, 1], "item": ["a", "b", "c"], "score": [0.9, 0.8, 0.7]}
    >>> tags = {"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]}
    >>> diversify(run, tags, n=2, strength=0.5)[1]
    ['a', 'c']
    """
    aim = {"strength": strength, "gain": gain, "budget": budget}
    job = Reranking.of(run, items, n, method, truth=truth, history=history, threads=threads, **aim)
    return job.apply(threads)


@dataclass(frozen=True, eq=False)
class Reranking:
    """A run and all that re-ranks it, with the strength settled."""

    run: Run
    space: Space
    method: str
    strength: float
    n: int
    past: Past | None

    @staticmethod
    def of(
        run: Run | Frame,
        items: Items | Frame,
        n: int = 20,
        method: str = "msd",
        *,
        strength: float | None = None,
        gain: float | None = None,
        budget: float | None = None,
        truth: Judgments | Interactions | Frame | None = None,
        history: Interactions | Frame | None = None,
        threads: int | None = None,
    ) -> "Reranking":
        check_aim(reranker_named(method), strength, gain, budget)
        if (budget is None) != (truth is None):
            raise SettingError("--budget and --truth go together: it is spent on held-out data.")
        run, items, n = with_falling_scores(as_run(run)), as_items(items), require_list_length(n)
        used = history is not None and method in BY_ASPECT
        past = _past(as_interactions(history), items, run) if used else None
        job = Reranking(run, space_of(items, run.items), method, strength or 0.0, n, past)
        if not len(run.item):
            return job
        require_some_tagged(job.space)
        if run.lengths.max() <= n:
            warn(
                f"No list is longer than {n}, so only the order can change. Rank with a larger -n."
            )
        if strength is not None:
            return job
        found = job._search(gain, budget, None if truth is None else as_judgments(truth), threads)
        note(found.describe(method, n))
        return replace(job, strength=found.strength)

    def take(self, rows: Array) -> "Reranking":
        return replace(self, run=self.run.take(rows), past=self.past and self.past.take(rows))

    def apply(self, threads: int | None = None) -> Run:
        return rerank(self.run, self.space, self.method, self.strength, self.n, self.past, threads)

    def _search(
        self, gain: float | None, budget: float | None, truth: Judgments | None, threads: int | None
    ) -> Found:
        rows = np.arange(len(self.run))
        rows = rows if truth is None else rows[truth.queries.find(self.run.queries) >= 0]
        if not len(rows):
            raise InputError("--truth judges none of the run's queries. Check that the ids match.")
        some, method = self.take(sample_rows(rows, MOST_LISTS, 0)), reranker_named(self.method)

        def lists_at(strength: float) -> Run:
            return replace(some, strength=strength).apply(threads)

        plain = some.run.top(self.n)
        dial = Dial(method, plain, lists_at, self.space, self.n, method.usual, threads)
        return dial.for_budget(budget, truth) if budget and truth else dial.for_gain(gain or 0)


def require_some_tagged(space: Space) -> None:
    if not space.tagged.any():
        raise InputError(
            "None of the listed items has tags or a vector in --items. Check that the ids match."
        )


def _past(history: Interactions, items: Items, run: Run) -> Past:
    rows = history.users.find(run.queries)
    if (rows < 0).all():
        warn("--history has none of the run's users, so their candidates stand for their tastes.")
    likes = Histories.of(history, history.items).take(rows, run.queries).likes
    return Past(space_of(items, history.items), likes.offsets, likes.item)
