"""Learning each run's weight from judgments, and measuring that on queries it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from rankwise.core.errors import InputError, SettingError
from rankwise.core.limits import require_list_length
from rankwise.core.types import Doubles, Frame, Mask, Positions
from rankwise.data.coerce import as_judgments
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.splits import fold_of_each
from rankwise.data.tables.table import counted
from rankwise.fusion.fusing import Runs, pool_of, runs_to_fuse
from rankwise.fusion.pool import PooledRuns
from rankwise.fusion.votes import Voting
from rankwise.measures.accuracy import per_query
from rankwise.measures.comparison import Comparison
from rankwise.measures.evaluation import evaluate
from rankwise.measures.measure import Measure, MeasureLike

FOLDS = 5
FEWEST_QUERIES = 2 * FOLDS
LEARNED, EQUAL = "fused, cross-validated", "fused, equal weights"
_SHARES = 10  # reaches steps of a tenth, the usual grid for a run's weight


@dataclass(frozen=True, eq=False, repr=False)
class LearnedFusion:
    """What `learn_fusion` found. It prints as its summary.

    Attributes:
        run: Every query's list. A judged query's is fused with weights that were learned without
            it, so that the run measures as the summary says. Any other's is fused with `weights`.
        weights: By run, summing to 1. Pass them to `fuse` for later runs of the same systems.
        comparison: Each run, equal weights, and the cross-validated lists, against the best run.
    """

    run: Run
    weights: dict[str, float]
    comparison: Comparison

    def summary(self) -> str:
        """Return the weights, and the cross-validated figure beside the best single run's."""
        comparison, best = self.comparison, self.comparison.baseline
        measure = comparison.measures[0]
        weights = ", ".join(f"{name} {weight:.4g}" for name, weight in self.weights.items())
        change = comparison.significance().filter(run=LEARNED).row(0, named=True)
        learned, single, equal = (comparison[run, measure.text] for run in (LEARNED, best, EQUAL))
        queries = len(comparison.queries) - comparison.runs[LEARNED].unlisted
        lines = [
            f"Weights: {weights}.",
            f"{measure}, cross-validated in {FOLDS} folds over {queries:,} queries: "
            f"{learned:.4f}. Best single run, {best}: {single:.4f}. Equal weights: {equal:.4f}.",
            f"Change from {best}: {change['difference']:+.4f} "
            f"(95% interval {change['low']:+.4f} to {change['high']:+.4f}).",
        ]
        if change["low"] <= 0 <= change["high"]:
            lines.append(f"These queries do not show that fusion differs from {best} alone.")
        if unlisted := comparison.runs[LEARNED].unlisted:
            lines.append(f"Each figure counts {counted(unlisted, 'judged query')} in no run as 0.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def learn_fusion(
    runs: Runs,
    truth: Judgments | Interactions | Frame,
    measure: MeasureLike = "ndcg@10",
    *,
    method: str | None = None,
    k: float | None = None,
    norm: str | None = None,
    n: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> LearnedFusion:
    """Fuse runs with the weights that measure best on the judged queries.

    Shares of weight go one at a time to the run that helps most (Caruana et al. 2004). Each judged
    query is fused, and measured, with weights that were learned on the other four fifths.

    Args:
        runs: Two or more, as a list or as a dict by name.
        truth: Judgments or held-out interactions, for at least 10 of the runs' queries.
        measure: The measure of accuracy to raise.
        method, k, norm, n, threads: As for `fuse`, but the default method is "wsum".
        seed: Fixes the folds.

    >>> queries, items = sorted([*range(10)] * 2), ["a", "b"] * 10
    >>> right = {"query": queries, "item": items, "score": [2.0, 1.0] * 10}
    >>> wrong = {"query": queries, "item": items, "score": [1.0, 2.0] * 10}
    >>> truth = {"query": queries, "item": items, "grade": [1, 0] * 10}
    >>> learn_fusion({"wrong": wrong, "right": right}, truth, "rr").weights
    {'wrong': 0.0, 'right': 1.0}
    """
    voting, target = Voting.of(method, k, norm, usual="wsum"), Measure.parse(measure)
    require_learnable(target)
    n = None if n is None else require_list_length(n)
    named = runs_to_fuse(runs)
    if taken := {LEARNED, EQUAL} & named.keys():
        raise SettingError(f"The summary uses the name {min(taken)!r} itself. Rename that run.")
    pool = pool_of(named, voting)
    given = as_judgments(truth)
    rows = _judged_rows(pool, given)
    judged, truth = _with_shared_items(pool.of_queries(rows), given)
    depth = min(filter(None, [n, target.cutoff]), default=None)

    def lists(part: PooledRuns, shares: Sequence[int], length: int | None) -> Run:
        return part.ranked(np.array(shares) / sum(shares), length, threads)

    def merits(run: Run) -> Doubles:
        return target.sign * per_query(target, run, truth, threads=threads)[:, 0]

    @cache
    def of_next_share(shares: tuple[int, ...]) -> list[Doubles]:
        """Return each query's merit when each run in turn has one share more than these."""
        return list(map(merits, judged.each_raised(np.array(shares, np.float64), depth, threads)))

    equal = lists(judged, (1,) * len(named), depth)
    of_equal = merits(equal)

    def search(training: Mask) -> tuple[int, ...]:
        """Return the best, on these queries, of equal weights and each step of a greedy search."""
        shares, tried = [0] * len(named), {(1,) * len(named): np.nanmean(of_equal[training])}
        for _ in range(_SHARES):
            merit = np.nanmean(np.array(of_next_share(tuple(shares)))[:, training], axis=1)
            shares[merit.argmax()] += 1
            tried[tuple(shares)] = merit.max()
        return max(tried, key=lambda each: round(tried[each], 12))  # the simplest of any that tie

    fold = fold_of_each(len(rows), FOLDS, seed)
    shares = search(np.ones(len(rows), np.bool_))
    groups = [rows[fold == at] for at in range(FOLDS)]
    groups.append(np.setdiff1d(np.arange(len(pool.queries)), rows))
    each = [*(search(fold != at) for at in range(FOLDS)), shares]
    parts = [lists(pool.of_queries(group), own, n) for group, own in zip(groups, each, strict=True)]
    fused = Run.concat(parts).take(np.argsort(np.concatenate(groups)))

    singles = {name: run.top(depth) if depth else run for name, run in named.items()}
    compared = singles | {EQUAL: equal, LEARNED: fused.take(rows)}
    comparison = evaluate(truth, compared, target, threads=threads)
    means = np.array([comparison[name, target.text] for name in named])
    best = list(named)[np.nanargmax(target.sign * means)]

    weights = {name: share / sum(shares) for name, share in zip(named, shares, strict=True)}
    return LearnedFusion(fused, weights, replace(comparison, baseline=best))


def require_learnable(measure: Measure) -> None:
    """Refuse a measure that judgments alone cannot give."""
    if not measure.is_accuracy:
        raise SettingError(f"Weights are learned for accuracy, such as ndcg@10, not {measure}.")


def _judged_rows(pool: PooledRuns, truth: Judgments) -> Positions:
    """Return the queries that are both listed and judged."""
    rows = np.flatnonzero((truth.queries.find(pool.queries) >= 0) & pool.lengths.any(axis=1))
    if len(rows) < FEWEST_QUERIES:
        raise InputError(
            f"Weights are learned from at least {FEWEST_QUERIES} queries that are both judged and "
            f"in a run, and there are {len(rows)}. Check the ids, or fuse without the truth."
        )
    # In order of their ids, so that the folds do not depend on the order of a file's rows.
    return np.asarray(rows[pool.queries.text.gather(rows).arg_sort().to_numpy()])


def _with_shared_items(pool: PooledRuns, truth: Judgments) -> tuple[PooledRuns, Judgments]:
    # The pool's items come first, so its codes hold in the joint table.
    items = Ids.of(concat_ids([pool.items.text, truth.items.text]))
    item = items.find(truth.items)[truth.item]
    return replace(pool, items=items), replace(truth, items=items, item=item)
