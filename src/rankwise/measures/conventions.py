"""The ways in which other tools compute the same measures."""

from typing import Literal, NamedTuple

import numpy as np

from rankwise.core.errors import require_choice
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Array, Positions
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.ties import with_ties_by


class Convention(NamedTuple):
    """Where one tool departs from the default."""

    exponential_gain: bool = False  # nDCG's gain is 2^grade − 1, not the grade
    nothing_relevant_is_perfect: bool = False  # for nDCG and MAP
    precision_over_length: bool = False  # P@k divides by min(k, length)
    map_over_cutoff: bool = False  # MAP@k divides by min(k, relevant)
    second_rank_undiscounted: bool = False  # nDCG's discount is 1/log₂(max(rank, 2))
    short_list_is_zero: bool = False  # for nDCG@k
    ties: Literal["run", "item", "truth"] = "run"  # by its order, by falling id, or by its rows
    listed_queries_only: bool = False
    negative_is_unjudged: bool = False  # for judged@k
    graded_rbp: bool = False  # RBP's gain is the grade over the query's highest, not 0 or 1
    rbp_persistence: float = 0.8  # ir_measures' default


CONVENTIONS = {
    "default": Convention(),
    "trec": Convention(
        ties="item",
        listed_queries_only=True,
        negative_is_unjudged=True,
        graded_rbp=True,
        rbp_persistence=0.9,
    ),
    "ranklib": Convention(exponential_gain=True, precision_over_length=True, ties="truth"),
    "lightgbm": Convention(
        exponential_gain=True, nothing_relevant_is_perfect=True, map_over_cutoff=True, ties="truth"
    ),
    "letor": Convention(
        exponential_gain=True, second_rank_undiscounted=True, short_list_is_zero=True, ties="truth"
    ),
}


def convention_named(name: str) -> Convention:
    """Return a tool's rules.

    >>> convention_named("ranklib").exponential_gain
    True
    """
    require_choice("convention", name, CONVENTIONS)
    return CONVENTIONS[name]


def in_order_of(convention: Convention, run: Run, truth: Judgments | None) -> Run:
    """Return the run with its ties as the tool would order them."""
    if convention.ties == "run":
        return run
    row, score = row_of_each(run.offsets), run.score
    if convention.ties == "item":
        with np.errstate(over="ignore"):
            score = score.astype(np.float32)  # as trec_eval 9 holds it

    def key(at: Positions) -> Array:
        if convention.ties == "item":
            return run.items.text.rank("ordinal", descending=True).to_numpy()[run.item[at]]
        # Unsigned, so that what nobody judged comes last.
        return at if truth is None else truth.entries_of(run)[at].astype(np.uint64)

    follows_tie = (score[1:] == score[:-1]) & (row[1:] == row[:-1])
    if not follows_tie.any():
        return run
    item = run.item[with_ties_by(key, follows_tie)]
    return Run(run.queries, run.items, run.offsets, item, run.score)
