"""Fusing runs under given weights."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from rankwise.core.errors import SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.types import Doubles, Frame
from rankwise.data.coerce import as_run
from rankwise.data.run import Run
from rankwise.fusion.pool import PooledRuns
from rankwise.fusion.votes import Voting
from rankwise.measures.evaluation import named_runs

Runs: TypeAlias = Sequence[Run | Frame] | Mapping[str, Run | Frame]


def fuse(
    runs: Runs,
    method: str | None = None,
    *,
    weights: Sequence[float] | Mapping[str, float] | None = None,
    k: float | None = None,
    norm: str | None = None,
    n: int | None = None,
    threads: int | None = None,
) -> Run:
    """Make one run from several, by adding up their votes for each item.

        rrf:   score = Σ weight / (k + rank)
        wsum:  score = Σ weight · norm(the run's score)

    The sums are over the runs that list the item. Every query that is in any run gets a list.

    Args:
        runs: Two or more, as a list or as a dict by name.
        method: "rrf", reciprocal rank fusion, or "wsum". Default: rrf, or wsum with `norm`.
        weights: One for each run, in order or by name. The default is 1 each.
        k: For rrf. The default is 60, and a smaller one favours the top ranks more.
        norm: For wsum, how each list's scores are scaled: "min-max" (the default), "z-score",
            "max", "sum", "rank" or "none".
        n: Keep the best n items of each list. The default is all.
        threads: The most threads to use.

    >>> words = {"query": [1, 1], "item": ["a", "b"], "score": [9.0, 4.0]}
    >>> vectors = {"query": [1, 1], "item": ["c", "b"], "score": [0.8, 0.7]}
    >>> fuse([words, vectors])[1]
    ['b', 'a', 'c']
    >>> fuse([words, vectors], "wsum", weights=[0.3, 0.7])[1]
    ['c', 'a', 'b']
    """
    voting, named = Voting.of(method, k, norm, usual="rrf"), runs_to_fuse(runs)
    each = _weights(weights, list(named))
    n = None if n is None else require_list_length(n)
    return pool_of(named, voting).ranked(each, n, threads)


def runs_to_fuse(runs: Runs) -> dict[str, Run]:
    """Return the runs by name, if there are enough of them."""
    named = named_runs(runs) if not isinstance(runs, Sequence) or runs else {}
    if len(named) < 2:
        raise SettingError("Fusion needs at least two different runs.")
    return {name: as_run(run) for name, run in named.items()}


def pool_of(runs: dict[str, Run], voting: Voting) -> PooledRuns:
    """Pool the runs' votes, with a warning for a run whose ids meet no other's."""
    pool = PooledRuns.of(
        list(runs.values()), [voting.votes(name, run) for name, run in runs.items()]
    )
    listed = pool.lengths > 0
    shares_query = (listed & (listed.sum(axis=1, keepdims=True) > 1)).any(axis=0)
    for (name, run), shares in zip(runs.items(), shares_query, strict=True):
        if not shares:
            examples = ", ".join(repr(query) for query in run.queries.text.head(3))
            warn(
                f"{name} shares no query with another run, so nothing is fused with it. Its "
                f"queries are such as {examples or 'none'}. Check which columns hold the ids."
            )
    if len(pool.items) == sum(len(run.items) for run in runs.values()):
        warn("No item is in two of the runs. Check that they spell their ids alike.")
    return pool


def _weights(given: Any, names: list[str]) -> Doubles:
    if given is None:
        return np.ones(len(names))
    if isinstance(given, Mapping):
        by_name = {str(name): weight for name, weight in given.items()}
        given = [by_name[name] for name in names] if by_name.keys() == set(names) else []
    try:
        weights = np.array(given, np.float64)
    except (TypeError, ValueError):
        weights = np.zeros(0)
    if weights.shape != (len(names),):
        raise SettingError(f"--weights needs one number for each run: {', '.join(names)}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise SettingError("Each of --weights must be 0 or more, and one must be above 0.")
    return weights
