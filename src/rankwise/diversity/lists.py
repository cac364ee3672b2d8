"""Diversifying a run from any source."""

from dataclasses import replace
from typing import Any

from rankwise.core.errors import SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.types import Frame
from rankwise.data.catalogue.distances import space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_items, as_judgments, as_run
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.method import Setup
from rankwise.diversity.methods import reranker_named
from rankwise.diversity.scores import run_scale, with_falling_scores
from rankwise.diversity.search import StrengthSearch, require_some_tagged
from rankwise.pipeline.listed import RunStage
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request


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
    pipeline, request = diverse_run(run, items, n, method, history=history, threads=threads, **aim)
    return pipeline.answer(request, threads).run


def diverse_run(
    run: Run | Frame,
    items: Items | Frame,
    n: int = 20,
    method: str = "msd",
    *,
    truth: Judgments | Interactions | Frame | None = None,
    history: Interactions | Frame | None = None,
    threads: int | None = None,
    **aim: Any,
) -> tuple[Pipeline[RunStage], Request]:
    """Check the arguments of `diversify` and find the strength. The pipeline is yet to answer."""
    reranker, goal = reranker_named(method), DiversityGoal(require_list_length(n), **aim)
    reranker.check(goal)
    if (goal.budget is None) != (truth is None):
        raise SettingError("--budget and --truth go together: it is spent on held-out data.")
    run, items = with_falling_scores(as_run(run)), as_items(items)
    likes = as_interactions(history) if history is not None and reranker.uses_tastes else None
    plain, request = Pipeline(RunStage(items=items, history=likes), n), Request(run)
    goal = replace(goal, candidates=max(int(run.lengths.max(initial=0)), n))
    if len(run.item):
        require_some_tagged(space_of(items, run.items))
    if 0 < run.lengths.max(initial=0) <= n:
        warn(f"No list is longer than {n}, so only the order can change. Rank with a larger -n.")
    if goal.strength is not None or not len(run.item):
        return replace(plain, reranker=reranker.stage(goal, best=run)), request
    if reranker.has_scale and goal.scale is None:  # of the whole run, as with a strength
        goal = replace(goal, scale=run_scale(run, n))
    setup = Setup(plain, plain.stage.candidates(request, threads), goal, threads=threads)
    search = StrengthSearch(reranker, setup, None if truth is None else as_judgments(truth))
    return search.adopt(search.solve()), request
