"""What rules cost in accuracy on held-out data."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.ragged import take_rows
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.measures.evaluation import evaluate

PLAIN, ALL = "no rules", "all the rules"


def of_ranked_queries(truth: Judgments, run: Run) -> Judgments:
    """Keep the queries that the run has, since no rule is to blame for the others."""
    rows = np.flatnonzero(run.queries.find(truth.queries) >= 0)
    offsets, at = take_rows(truth.offsets, rows)
    return Judgments(
        truth.queries.take(rows), truth.items, offsets, truth.item[at], truth.grade[at]
    )


def cost_of_rules(
    rank: Callable[..., Run], rules: Mapping[str, Any], ruled: Run, truth: Judgments, measure: str
) -> pl.DataFrame:
    """Compare the lists under each rule alone, and under all of them, with the plain lists.

    Args:
        rank: Makes the lists, given any of the rules as arguments.
        rules: The rules that were given, by argument.
        ruled: The lists under all of them.
        truth: Held-out likes or judgments.
        measure: Such as "ndcg@20".

    Returns:
        The rows of `evaluate`, in which `run` is `PLAIN`, an argument or `ALL`.
    """
    alone = {name: rank(**{name: rule}) for name, rule in rules.items()} if len(rules) > 1 else {}
    runs = {PLAIN: rank()} | alone | {ALL: ruled}
    return evaluate(truth, runs, measure).to_frame()
