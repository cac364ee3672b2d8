"""The ways in which other tools compute the same measures."""

from typing import NamedTuple

import numpy as np

from rankwise.core.errors import require_choice
from rankwise.core.ragged import row_of_each
from rankwise.data.run import Run


class Convention(NamedTuple):
    """Where one tool departs from the default."""

    exponential_gain: bool = False  # nDCG's gain is 2^grade − 1, not the grade
    nothing_relevant_is_perfect: bool = False  # for nDCG and MAP
    precision_over_length: bool = False  # P@k divides by min(k, length)
    map_over_cutoff: bool = False  # MAP@k divides by min(k, relevant)
    second_rank_undiscounted: bool = False  # nDCG's discount is 1/log₂(max(rank, 2))
    short_list_is_zero: bool = False  # for nDCG@k
    ties_by_item: bool = False
    listed_queries_only: bool = False
    negative_is_unjudged: bool = False  # for judged@k
    graded_rbp: bool = False  # RBP's gain is the grade over the query's highest, not 0 or 1
    rbp_persistence: float = 0.8  # ir_measures' default


CONVENTIONS = {
    "default": Convention(),
    "trec": Convention(
        ties_by_item=True,
        listed_queries_only=True,
        negative_is_unjudged=True,
        graded_rbp=True,
        rbp_persistence=0.9,
    ),
    "ranklib": Convention(exponential_gain=True, precision_over_length=True),
    "lightgbm": Convention(
        exponential_gain=True, nothing_relevant_is_perfect=True, map_over_cutoff=True
    ),
    "letor": Convention(
        exponential_gain=True, second_rank_undiscounted=True, short_list_is_zero=True
    ),
}


def convention_named(name: str) -> Convention:
    """Return a tool's rules.

    >>> convention_named("ranklib").exponential_gain
    True
    """
    require_choice("convention", name, CONVENTIONS)
    return CONVENTIONS[name]


def in_order_of(convention: Convention, run: Run) -> Run:
    """Return the run as the tool would order it. trec_eval puts tied items in falling id order."""
    if not convention.ties_by_item:
        return run
    row = row_of_each(run.offsets)
    follows_tie = (run.score[1:] == run.score[:-1]) & (row[1:] == row[:-1])
    if not follows_tie.any():
        return run
    tied = np.flatnonzero(np.r_[follows_tie, False] | np.r_[False, follows_tie])
    tie = np.cumsum(np.r_[True, ~follows_tie])[tied]
    falling = run.items.text.rank("ordinal", descending=True).to_numpy()
    item = run.item.copy()
    item[tied] = item[tied][np.lexsort((falling[item[tied]], tie))]
    return Run(run.queries, run.items, run.offsets, item, run.score)
